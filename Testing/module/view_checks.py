"""Checks on the rendered pixels of a result's four parts, each switched on alone from the panel."""

import numpy as np
import slicer
from scipy import ndimage, spatial

from attgan.geometry import transform_points
from AttGANRegistrationLib.views import grid_lines
from module.helpers import grid_of, pixels, through, values_under_pixels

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
        assert match > max(0.99, correlation(shown[..., 0], values_under_pixels(other, view)))


def check_jacobian(ui, result, view):
    picture = show_only(ui, view, "warped", "jacobian")
    corner, fixed = legend_corner(picture), values_under_pixels(result.fixed, view)
    tissue = ~corner & (fixed > np.nanmax(fixed) / 4)  # the emptiness around it is not tinted
    redness = np.where(~tissue, np.nan, picture[..., 0] - picture[..., 2])
    jacobian = np.where(~tissue, np.nan, values_under_pixels(result.jacobian, view))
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


def grid_pixels(picture):
    return (abs(picture - 255 * np.array(grid_lines.GRID_COLOR)) < 3).all(-1)


def check_grid(ui, result, view):
    """Each drawn pixel must lie on a straight line of the fixed image, moved by the result's field."""
    picture = show_only(ui, view, "warped", "grid")
    rows, columns = np.nonzero(grid_pixels(picture))
    drawn = np.stack([columns, len(picture) - 1 - rows], -1)
    assert len(drawn) > 5000

    slice_node = slicer.app.layoutManager().sliceWidget(view).mrmlSliceNode()
    to_world = slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS())
    to_screen, fixed = np.linalg.inv(to_world), grid_of(result.warped)
    voxel = fixed.spacing.min() / np.linalg.norm(to_world[:3, 0])
    cell = next(voxel * 2**doublings for doublings in range(10) if voxel * 2**doublings >= 12)
    crossing = transform_points(to_screen @ fixed.index_to_world, np.array(fixed.shape) // 2)[:2]
    everywhere = np.stack([*np.indices(picture.shape[1::-1]), np.zeros(picture.shape[1::-1])], -1).reshape(-1, 3)
    straight = everywhere[(abs((everywhere[:, :2] - crossing + cell / 2) % cell - cell / 2) <= 0.5).any(-1)]
    field = result.transform.GetTransformFromParent().GetConcatenatedTransform(0)
    moved = transform_points(to_screen, through(field, transform_points(to_world, straight)))
    off_moved, off_straight = (spatial.KDTree(lines[:, :2]).query(drawn)[0] for lines in (moved, straight))
    assert (off_moved < 2).mean() > 0.99
    assert (off_straight > 2).mean() > 0.02, "the grid should be visibly deformed"


def check_all_four(ui, result):
    """Each overlay is checked in the view that shows it after Apply."""
    after_apply = {view: pixels(view) for view in ("Red", "Green", "Yellow")}
    check_warped(ui, result, "Red")
    for check, part, view in (
        (check_labels, "labels", "Red"),
        (check_grid, "grid", "Green"),
        (check_jacobian, "jacobian", "Yellow"),
    ):
        check(ui, result, view)
        np.testing.assert_array_equal(show_only(ui, view, "warped", part), after_apply[view])
