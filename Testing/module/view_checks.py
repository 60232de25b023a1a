"""Checks on the rendered pixels of a result's four parts, each switched on alone from the panel."""

import numpy as np
import slicer
from scipy import ndimage, spatial

from module.helpers import pixels, through, values_under_pixels

PARTS = ("warped", "grid", "jacobian", "labels")


def show_only(ui, view, *parts):
    for part in PARTS:
        getattr(ui, f"{part}CheckBox").checked = part in parts
    return pixels(view)


def correlation(first, second):
    known = np.isfinite(first) & np.isfinite(second)
    return np.corrcoef(first[known], second[known])[0, 1]


def legend_corner(picture):
    height, width = picture.shape[:2]
    corner = np.zeros((height, width), bool)
    corner[round(0.65 * height) :, round(0.7 * width) :] = True
    return corner


def check_warped(ui, result, view):
    picture, fixed_picture = show_only(ui, view, "warped"), show_only(ui, view)
    assert not np.ptp(picture, axis=-1).any(), "it should be grey"
    for shown, node, other in ((picture, result.warped, result.fixed), (fixed_picture, result.fixed, result.warped)):
        match = correlation(shown[..., 0], values_under_pixels(node, view))
        assert match > max(0.97, correlation(shown[..., 0], values_under_pixels(other, view)))


def check_jacobian(ui, result, view):
    picture = show_only(ui, view, "warped", "jacobian")
    corner = legend_corner(picture)
    redness = np.where(corner, np.nan, picture[..., 0] - picture[..., 2])
    jacobian = np.where(corner, np.nan, values_under_pixels(result.jacobian, view))
    assert correlation(redness, np.log(np.clip(jacobian, 0.5, 2))) > 0.9
    assert np.median(redness[jacobian > 1.15]) > 10
    assert np.median(redness[jacobian < 1 / 1.15]) < -10
    assert abs(np.median(redness[abs(jacobian - 1) < 0.02])) < 4

    red, blue = (np.argwhere(corner & (abs(picture - it) < 3).all(-1)) for it in ((255, 26, 13), (0, 77, 255)))
    assert min(len(red), len(blue)) > 200, "the legend should be drawn"
    assert red[:, 0].max() < blue[:, 0].min()
    beside_the_swatches = picture[red[:, 0].min() : blue[:, 0].max(), red[:, 1].min() - 110 : red[:, 1].min()]
    assert (beside_the_swatches.min(-1) > 180).sum() > 100, "the legend should have words"


def check_labels(ui, result, view):
    picture, plain = show_only(ui, view, "warped", "labels"), show_only(ui, view, "warped")
    drawn = (picture != plain).any(-1)
    labels = np.nan_to_num(values_under_pixels(result.labels, view)).astype(int)
    borders = ndimage.maximum_filter(labels, 3) != ndimage.minimum_filter(labels, 3)
    assert drawn.sum() > 100
    assert borders[drawn].mean() > 0.99, "only outlines should be drawn"
    table = result.labels.GetDisplayNode().GetColorNode().GetLookupTable()
    in_table = drawn & (labels < table.GetNumberOfTableValues())
    expected = np.array([table.GetTableValue(label)[:3] for label in labels[in_table]]) * 255
    assert (abs(picture[in_table] - expected) < 2).all(-1).mean() > 0.99


def check_grid(ui, result, view):
    """Each drawn pixel must lie on a straight line of the fixed image, moved by the result's field."""
    picture = show_only(ui, view, "warped", "grid")
    rows, columns = np.nonzero(picture[..., 1] > picture[..., 0] + 20)
    drawn = np.stack([columns, len(picture) - 1 - rows], -1)
    assert len(drawn) > 5000

    slice_node = slicer.app.layoutManager().sliceWidget(view).mrmlSliceNode()
    to_world = slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS())
    straight = _straight_lines(slice_node, result.grid.GetDisplayNode().GetGridSpacingMm())
    world = straight @ to_world[:3, :2].T + to_world[:3, 3]
    field = result.transform.GetTransformFromParent().GetConcatenatedTransform(0)
    moved = ((through(field, world) - to_world[:3, 3]) @ np.linalg.inv(to_world[:3, :3]).T)[:, :2]
    off_moved, off_straight = (spatial.KDTree(lines).query(drawn + 0.5)[0] for lines in (moved, straight))
    assert (off_moved < 2).mean() > 0.99
    assert (off_straight > 2).mean() > 0.02, "the grid should be visibly deformed"


def _straight_lines(slice_node, cell_mm):
    """Points a pixel apart, in pixels, on the lines of a grid that is centred in the view."""
    size = np.array(slice_node.GetDimensions()[:2])
    field_of_view = np.array(slice_node.GetFieldOfView()[:2])
    cells, cell = np.floor(field_of_view / cell_mm), cell_mm * size / field_of_view
    xs, ys = (size[axis] / 2 + cell[axis] * (np.arange(cells[axis] + 1) - cells[axis] / 2) for axis in (0, 1))
    upright = [(x, y) for x in xs for y in np.arange(ys[0], ys[-1])]
    level = [(x, y) for y in ys for x in np.arange(xs[0], xs[-1])]
    return np.array(upright + level)


def check_all_four(ui, result, view="Red"):
    after_apply = pixels(view)
    for check in (check_warped, check_jacobian, check_labels, check_grid):
        check(ui, result, view)
    np.testing.assert_array_equal(show_only(ui, view, *PARTS), after_apply)
