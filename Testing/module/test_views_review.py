"""The review's six views, legends in views of any size, and the names under a plot's bars."""

import numpy as np
import pytest
import slicer
import vtk

from attgan.errors import InputError
from AttGANRegistrationLib.views import likely_error, stacking, structures
from AttGANRegistrationLib.views.grid_lines import GRID_COLOR
from AttGANRegistrationLib.views.side_by_side import REVIEW_VIEWS
from module.fake_worker import WORST_PLACES
from module.helpers import grid_of
from module.view_scenes import SLICE_VIEWS, drawn_in, names_on_screen, slice_node


def widget(view):
    return slicer.app.layoutManager().sliceWidget(view)


def titles():
    return [slice_node(view).GetLayoutLabel() for view in REVIEW_VIEWS if view in names_on_screen()]


def layer(role):
    return [widget(view).mrmlSliceCompositeNode().GetNodeReference(f"{role}Volume") for view in REVIEW_VIEWS]


def pose():
    """That of every view on screen."""
    first, *others = (slicer.util.arrayFromVTKMatrix(slice_node(view).GetSliceToRAS()) for view in names_on_screen())
    np.testing.assert_allclose(others, [first] * len(others), atol=1e-6)
    return first


def assert_whole_review(result):
    fixed, warped = result.fixed, result.warped
    assert titles() == ["Fixed", "Warped", "Grid", "Jacobian", "Labels", "Likely error"]
    assert layer("background") == [fixed, warped, warped, warped, fixed, fixed]
    assert layer("foreground") == [None, None, None, result.node("heatmap"), result.fixedLabels, result.likelyError]
    assert layer("label") == [None, None, None, None, result.labels, None]
    opacities = [widget(view).mrmlSliceCompositeNode().GetForegroundOpacity() for view in REVIEW_VIEWS[3:5]]
    assert opacities == [stacking.HEATMAP_OPACITY, structures.FILL_OPACITY]
    assert [len(drawn_in(GRID_COLOR, view)) > 1000 for view in REVIEW_VIEWS[1:3]] == [False, True]
    assert not any(node.IsMappedInLayout() for node in slicer.util.getNodesByClass("vtkMRMLViewNode"))
    assert not widget(REVIEW_VIEWS[0]).sliceController().sliceOffsetSlider().spinBoxVisible


def test_each_part_has_a_titled_view_also_in_a_reopened_scene_until_the_layout_is_restored(logic, pair, tmp_path):
    labels = {"movingLabels": pair.moving_labels, "fixedLabels": pair.fixed_labels}
    assert_whole_review(logic.register(pair.fixed, pair.moving, **labels, show="review"))
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    assert set(names_on_screen()) == set(SLICE_VIEWS)
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    (result,) = logic.results()
    assert_whole_review(result)
    logic.restoreLayout()
    assert set(names_on_screen()) == set(SLICE_VIEWS)
    assert widget("Red").mrmlSliceCompositeNode().GetNodeReference("backgroundVolume") is result.warped


def test_all_views_scroll_and_turn_together_and_stay_on_a_place_through_its_mending(logic, pair):
    result = logic.register(pair.fixed, pair.moving, show="review")
    assert titles() == ["Fixed", "Warped", "Grid", "Jacobian", "Arrows", "Likely error"]
    scrolled = widget(REVIEW_VIEWS[3]).sliceLogic()
    scrolled.StartSliceOffsetInteraction()
    scrolled.SetSliceOffset(7)
    scrolled.EndSliceOffsetInteraction()
    np.testing.assert_allclose(pose()[2, 2:], (1, 7))
    logic.goToPlace(result, 1)
    logic.showReview(result, "sagittal")
    place = WORST_PLACES[0]
    ring = np.linalg.norm(drawn_in(likely_error.RING_COLOR, REVIEW_VIEWS[0]) - place["ras"], axis=-1)
    assert len(ring) > 200
    np.testing.assert_allclose(ring, place["radius_mm"], atol=0.5)
    mended = logic.mend(result, 1)
    assert (layer("background")[1], abs(pose()[0, 2])) == (mended.warped, 1)
    np.testing.assert_allclose(pose()[:3, 3], place["ras"], atol=0.2)
    with pytest.raises(InputError, match="axial, coronal, sagittal"):
        logic.showReview(result, "oblique")


def test_a_short_stack_is_reviewed_in_its_own_plane_and_a_matrix_in_four_views(logic, pair):
    slicer.util.updateVolumeFromArray(pair.fixed, slicer.util.arrayFromVolume(pair.fixed)[:, 18:23].copy())
    logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, method="affine", show="review")
    assert titles() == ["Fixed", "Warped", "Labels", "Likely error"]
    grid = grid_of(pair.fixed)
    np.testing.assert_allclose(abs(pose()[:3, 2] @ grid.axes / grid.spacing), (0, 1, 0), atol=1e-6)
    assert grid.index_of(pose()[:3, 3])[1] == pytest.approx(2)


def test_a_legend_stays_large_enough_to_read_and_inside_its_view(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    legend = slicer.modules.colors.logic().GetColorLegendDisplayNode(result.node("heatmap").GetNthDisplayNode(1))
    usual = slice_node("Yellow").GetDimensions()[:2]
    for size, least, most in (
        ((300, 270), 110, 150),
        ((2400, 1600), 150, 220),
        ((100, 400), 70, 100),
        (usual, 110, 220),
    ):
        widget("Yellow").sliceLogic().ResizeSliceNode(*size)
        assert all(least < side < most for side in np.multiply(legend.GetSize(), size))


def test_bars_are_named_after_their_structures_and_another_chart_keeps_its_numbers(logic, pair):
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, fixedLabels=pair.fixed_labels)
    logic.showReview(result)
    logic.showPlot(result, "structures")
    assert set(names_on_screen()) == set(SLICE_VIEWS)
    axis = slicer.app.layoutManager().plotWidget(0).plotView().chart().GetAxis(vtk.vtkAxis.BOTTOM)

    def ticks():
        return list(map(axis.GetTickLabels().GetValue, range(axis.GetTickLabels().GetNumberOfValues())))

    names = [row["name"] for row in result.figures["structures"]]
    assert ticks() == names
    axis.SetRange(0.5, 2.5)
    assert ticks() == names[1:]
    logic.showPlot(result, "histogram")
    assert not set(ticks()) & set(names)
    logic.restoreLayout()
    assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
