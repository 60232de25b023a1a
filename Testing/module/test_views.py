"""What the slice views draw for a result that is known by construction."""

import numpy as np
import pytest
import slicer

from AttGANRegistrationLib.views import heatmap
from module.helpers import pixels
from module.view_checks import check_all_four, check_grid, grid_pixels, legend_corner


def test_the_console_call_shows_all_four_parts(ui, logic, pair):
    # The known field changes the volume from left to right, which a sagittal slice would not show.
    slicer.app.layoutManager().sliceWidget("Yellow").mrmlSliceNode().SetOrientationToAxial()
    check_all_four(ui, logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels))


def test_every_slice_view_is_brought_to_the_result(logic, pair):
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByCentering(1000, 1000, 1000)
    logic.show(logic.register(pair.fixed, pair.moving), grid=False, jacobian=False)
    for view in ("Red", "Green", "Yellow"):
        assert (pixels(view) > 60).mean() > 0.05


def overlays_by_view():
    shown = {}
    for name in ("Red", "Green", "Yellow"):
        layers = slicer.app.layoutManager().sliceWidget(name).mrmlSliceCompositeNode()
        found = (layers.GetLabelVolumeID(), grid_pixels(pixels(name)).any(), layers.GetForegroundVolumeID())
        shown[name] = [part for part, there in zip(("labels", "grid", "jacobian"), found, strict=True) if there]
    return shown


def test_overlays_get_a_view_each_unless_wanted_everywhere(ui, logic, pair):
    logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    assert overlays_by_view() == {"Red": ["labels"], "Green": ["grid"], "Yellow": ["jacobian"]}
    ui.everywhereCheckBox.click()
    assert list(overlays_by_view().values()) == 3 * [["labels", "grid", "jacobian"]]


def test_a_short_stack_shows_all_overlays_in_its_own_plane(logic, pair):
    slicer.util.updateVolumeFromArray(pair.fixed, slicer.util.arrayFromVolume(pair.fixed)[:10].copy())
    logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    assert overlays_by_view()["Red"] == ["labels", "grid", "jacobian"]


def test_a_layout_with_one_slice_view_shows_all_overlays_there(logic, pair):
    for name in ("Red", "Yellow"):
        slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode().SetMappedInLayout(False)
    logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    assert overlays_by_view() == {"Red": [], "Green": ["labels", "grid", "jacobian"], "Yellow": []}


def test_the_grid_follows_its_slice_and_ends_with_the_volume(ui, logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    view = slicer.app.layoutManager().sliceWidget("Green").mrmlSliceNode()
    view.SetOrientationToAxial()
    view.JumpSliceByCentering(5, -3, 4)
    followed = pixels("Green")
    check_grid(ui, result, "Green")
    np.testing.assert_array_equal(pixels("Green"), followed)
    view.JumpSliceByCentering(0, 0, 200)
    assert not pixels("Green").any()


def test_the_grid_goes_with_its_transform_and_gives_way_to_a_newer_result(logic, pair):
    slicer.mrmlScene.RemoveNode(logic.register(pair.fixed, pair.moving).transform)
    assert not grid_pixels(pixels("Green")).any()
    logic.register(pair.fixed, pair.moving)
    assert grid_pixels(pixels("Green")).any()
    logic.register(pair.fixed, pair.moving, method="affine")
    assert not grid_pixels(pixels("Green")).any()


@pytest.mark.parametrize("determinant", heatmap.LEGEND)
def test_a_determinant_is_drawn_in_the_colour_that_the_legend_names(logic, pair, determinant):
    result = logic.register(pair.fixed, pair.moving)
    slicer.util.arrayFromVolume(result.jacobian)[:] = determinant
    slicer.util.arrayFromVolumeModified(result.jacobian)
    logic.show(result, grid=False, everywhere=True)
    slicer.util.setSliceViewerLayers(foregroundOpacity=1.0)
    picture = pixels()

    key = slicer.modules.colors.logic().GetColorLegendDisplayNode(result.jacobian.GetNthDisplayNode(1))
    table = key.GetPrimaryDisplayNode().GetColorNode()
    factor, image = (determinant, "moving") if determinant > 1 else (1 / determinant, "fixed")
    words = "same size" if determinant == 1 else f"{factor:g}x larger in {image}"
    named = 255 * np.array(table.GetLookupTable().GetTableValue(table.GetColorIndexByName(words))[:3])
    np.testing.assert_allclose(picture[len(picture) // 2, picture.shape[1] // 2], named, atol=6)
    assert (abs(picture[legend_corner(picture)] - named) < 2).all(-1).sum() > 200
