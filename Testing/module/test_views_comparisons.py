"""The views that compare the fixed and the warped volume, and their labels."""

import numpy as np
import pytest
import slicer

from AttGANRegistrationLib.views import comparisons, flicker, layers
from AttGANRegistrationLib.views.side_by_side import AFTER, BEFORE, FIXED
from module import scene_samples as samples
from module.helpers import pixels, values_under_pixels, wait_until
from module.view_checks import correlation
from module.view_scenes import (
    GRID,
    SLICE_VIEWS,
    add_result,
    color_at,
    drawn_in,
    has_color,
    look_at,
    names_on_screen,
    show_only,
    slice_node,
    textured_ball,
    world_under_pixels,
)

ONLY_FIXED, ONLY_WARPED, BOTH = (-16, 0, 0), (16, 0, 0), (0, 16, 0)


@pytest.fixture
def result():
    """Each image has a bright spot that the other lacks. The warped one has other units, and a hot voxel."""
    fixed, warped = (np.where(samples.ball(GRID, spot, 8), 200, textured_ball()) for spot in (ONLY_FIXED, ONLY_WARPED))
    warped = 7 * warped - 1024
    warped[30, 20, 20] = 1e6
    volumes = [samples.add_volume(array, GRID) for array in (fixed, 7 * textured_ball() - 1024, warped)]
    for volume, window in zip(volumes, ((0, 200), (-1024, 376), (-1024, 376)), strict=True):
        volume.GetDisplayNode().AutoWindowLevelOff()
        volume.GetDisplayNode().SetWindowLevelMinMax(*window)
    look_at()
    return add_result(samples.add_linear(), *volumes[:2], warped=volumes[2])


def away_from_spots():
    world = world_under_pixels()
    return np.all([np.linalg.norm(world - spot, axis=-1) > 12 for spot in (ONLY_FIXED, ONLY_WARPED)], 0)


def test_the_overlay_is_green_for_fixed_magenta_for_warped_and_grey_where_they_agree(result):
    show_only(result, compare="overlay")
    np.testing.assert_allclose(color_at(ONLY_FIXED), (130, 255, 130), atol=12)
    np.testing.assert_allclose(color_at(ONLY_WARPED), (255, 125, 255), atol=12)
    np.testing.assert_allclose(color_at(BOTH), 128, atol=4)
    assert np.ptp(pixels(), axis=-1)[away_from_spots()].max() < 8


def test_the_checkerboard_takes_its_squares_from_each_image_in_turn(result):
    show_only(result, compare="checkerboard")
    darker = comparisons.WARPED_SHADE
    along = np.array([color_at((0, y, 0))[0] for y in (-21, -13, -5, 3, 11, 19)])
    np.testing.assert_allclose(along / 127.5, 3 * [1, darker], atol=0.04)
    assert color_at((-13, 3, 0))[0] < 160 < 250 < color_at((-13, -3, 0))[0]
    assert color_at((19, -3, 0))[0] < 160 < 210 < color_at((19, 3, 0))[0]


def test_the_difference_is_dark_where_they_agree_and_elsewhere_has_the_legends_colours(result):
    show_only(result, compare="difference")
    picture, legend = pixels(), np.zeros((480, 600), bool)
    legend[:200, :170] = True
    assert picture[away_from_spots() & ~legend].max() < 25
    for spot, words, (weak, strong) in ((ONLY_FIXED, "fixed", (0, 2)), (ONLY_WARPED, "warped", (2, 0))):
        table = slicer.util.getNode("Difference legend")
        named = table.GetLookupTable().GetTableValue(table.GetColorIndexByName(f"{words} is brighter"))
        assert has_color(picture, named)[legend].sum() > 200
        assert named[strong] > named[weak] + 0.3
        assert color_at(spot)[strong] > color_at(spot)[weak] + 80


def test_images_on_unlike_grids_are_compared_where_the_views_show_them(result):
    shift = samples.affine((0, 0, 0), (-32, 0, 0))
    samples.put_under(result.fixed, samples.add_linear(shift))  # brings its spot onto the warped one's
    show_only(result, compare="overlay")
    assert color_at(ONLY_WARPED).min() > 220
    assert color_at(ONLY_FIXED)[1] < 10


def test_flicker_swaps_the_two_until_one_is_deleted(result):
    show_only(result, compare="flicker")
    layer = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode()
    for bright, plain in 2 * [(ONLY_WARPED, ONLY_FIXED), (ONLY_FIXED, ONLY_WARPED)]:
        assert color_at(plain)[0] < 160 < 250 < color_at(bright)[0]
        assert flicker.timer().active
        shown = layer.GetBackgroundVolumeID()
        wait_until(lambda shown=shown: layer.GetBackgroundVolumeID() != shown or not flicker.timer().active)
    slicer.mrmlScene.RemoveNode(result.warped)
    assert not flicker.timer().active


@pytest.mark.parametrize(
    "end", [show_only, layers.forget, lambda _: layers.restore(), lambda _: slicer.mrmlScene.Clear()]
)
def test_flicker_stops_with_whatever_ends_it(result, end):
    show_only(result, compare="flicker")
    assert flicker.timer().active
    end(result)
    assert not flicker.timer().active


def test_before_and_after_lie_side_by_side_even_once_the_moving_volume_is_aligned(result):
    frame = samples.add_linear(samples.affine((0, 0, 40), (5, 0, 0)))
    result.refer("movingFrame", frame)
    samples.put_under(result.moving, frame)
    slicer.util.setSliceViewerLayers(background=result.moving)
    unregistered = pixels()
    samples.put_under(result.moving, result.transform)
    show_only(result, compare="sideBySide")
    assert names_on_screen() == [BEFORE, AFTER, FIXED]
    np.testing.assert_allclose(pixels(BEFORE), unregistered, atol=1)
    for view, volume in ((AFTER, result.warped), (FIXED, result.fixed)):
        assert correlation(pixels(view)[..., 0], values_under_pixels(volume, view)) > 0.99
    show_only(result)
    assert names_on_screen() == list(SLICE_VIEWS)


def test_side_by_side_views_move_together_and_leave_the_users_alone(result):
    show_only(result, compare="sideBySide")
    own, node = world_under_pixels(), slice_node(BEFORE)
    logic = slicer.app.layoutManager().sliceWidget(BEFORE).sliceLogic()
    logic.StartSliceNodeInteraction(node.SliceToRASFlag | node.FieldOfViewFlag)
    look_at((3, 4, 12), 50, BEFORE)
    logic.EndSliceNodeInteraction()
    for view in (AFTER, FIXED):
        np.testing.assert_allclose(world_under_pixels(view)[240, 300], (3, 4, 12), atol=0.2)
        np.testing.assert_allclose(world_under_pixels(view), world_under_pixels(BEFORE), atol=1e-6)
    np.testing.assert_array_equal(world_under_pixels(), own)


def add_structure(kind, centre):
    """A ball of radius 12, and its colour."""
    if kind == "segmentation":
        node = samples.add_segmentation(GRID, segments={"ball": ("Ball", (0.2, 0.4, 0.8), centre, 12)})
        node.SetDisplayVisibility(False)
        return node, (0.2, 0.4, 0.8)
    node = samples.add_volume(3 * samples.ball(GRID, centre, 12).astype("u1"), GRID, labels=True)
    node.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeFileGenericColors.txt")
    return node, node.GetDisplayNode().GetColorNode().GetLookupTable().GetTableValue(3)[:3]


@pytest.mark.parametrize("fixed_kind", ["label map", "segmentation"])
@pytest.mark.parametrize("warped_kind", ["label map", "segmentation"])
def test_warped_labels_are_outlined_over_the_filled_fixed_ones(result, warped_kind, fixed_kind):
    (warped, outline), (fixed, fill) = add_structure(warped_kind, (6, 0, 0)), add_structure(fixed_kind, (-6, 0, 0))
    result.refer("labels", warped)
    result.refer("fixedLabels", fixed)
    untouched = fixed.GetNumberOfDisplayNodes(), fixed.GetDisplayNode().GetMTime()
    show_only(result)
    plain, under_fill, inside_outline = pixels(), color_at((-12, 0, 0)), color_at((12, 0, 0))
    show_only(result, labels=True)
    radii = np.linalg.norm(drawn_in(outline) - (6, 0, 0), axis=-1)
    assert len(radii) > 200
    assert abs(radii - 12).max() < 2
    np.testing.assert_allclose(color_at((-12, 0, 0)), 0.75 * under_fill + 0.25 * 255 * np.array(fill), atol=3)
    np.testing.assert_array_equal(color_at((12, 0, 0)), inside_outline)
    show_only(result)
    np.testing.assert_array_equal(pixels(), plain)
    assert (fixed.GetNumberOfDisplayNodes(), fixed.GetDisplayNode().GetMTime()) == untouched
