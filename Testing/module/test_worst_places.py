"""The map of likely error, going to its worst places, and mending one."""

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from attgan.report.drawing import ERROR_RAMP, UNTOLD_COLOUR
from module import scene_samples as samples
from module.fake_worker import UNTOLD_CENTRE, WORST_PLACES, true_mapping
from module.helpers import grid_of, pixels, scene_state
from module.view_scenes import SLICE_VIEWS, color_at, look_at, show_only, slice_node

WORST = WORST_PLACES[0]["ras"]


def add_points(positions):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    slicer.util.updateMarkupsControlPointsFromArray(node, np.array(positions, float))
    return node


def test_a_large_error_is_red_an_untold_one_blue_and_a_small_one_clear(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    look_at()
    show_only(result)
    plain = color_at((-6, 18, 0))
    show_only(result, likelyError=True)
    slicer.util.setSliceViewerLayers(foregroundOpacity=1.0)
    np.testing.assert_allclose(color_at(WORST), 255 * np.array(ERROR_RAMP[-1]), atol=60)
    np.testing.assert_allclose(color_at(UNTOLD_CENTRE), 255 * np.array(UNTOLD_COLOUR), atol=2)
    np.testing.assert_array_equal(color_at((-6, 18, 0)), plain)
    key = result.likelyError.GetNthDisplayNode(1).GetColorNode()
    assert list(map(key.GetColorName, range(4))) == ["cannot tell", "2 mm", "5 mm", "10 mm or more"]


def test_going_to_a_place_shows_its_error_in_the_middle_of_every_view(logic, pair):
    result = logic.register(pair.fixed, pair.moving, show=False)
    logic.goToPlace(result, 1)
    for view in SLICE_VIEWS:
        np.testing.assert_allclose(slicer.util.arrayFromVTKMatrix(slice_node(view).GetSliceToRAS())[:3, 3], WORST)
        picture = pixels(view)
        red, _green, blue = picture[len(picture) // 2, picture.shape[1] // 2]
        assert red - blue > 100
    for number in (0, 3, -1):
        with pytest.raises(InputError, match=f"no worst place number {number}"):
            logic.goToPlace(result, number)


def test_mending_starts_from_the_result_and_keeps_its_inputs_and_tolerances(logic, pair):
    positions = np.array([(10.0, 0, 0), (0, 10, 0), (0, 0, 10)])
    points = {"fixedPoints": add_points(positions), "movingPoints": add_points(true_mapping(positions))}
    guides = {"fixedGuides": add_points(positions[:1]), "movingGuides": add_points(true_mapping(positions[:1]))}
    others = {"movingLabels": pair.moving_labels, "fixedMask": pair.fixed_labels, "tolerances": {"dice": 0.6}}
    old = logic.register(pair.fixed, pair.moving, **points, **guides, **others, preset="same-patient", show=False)
    before = old.figures, old.owned_nodes()
    new = logic.mend(old, 1, show=False)
    region = new.report["quality"]["region"]
    np.testing.assert_allclose(region["centre"], WORST, atol=0.5)
    np.testing.assert_allclose(region["start"], true_mapping(np.array(region["centre"])), atol=0.1)
    assert (logic.results(), (old.figures, old.owned_nodes())) == ([old, new], before)
    assert new.inputs.by_role() == {role: node for role, node in old.inputs.by_role().items() if role not in guides}
    assert (new.report["settings"]["method"], new.figures["tolerances"]["dice"]) == ("auto", 0.6)
    assert (len(new.figures["landmarks"]), new.figures["landmarks_left_out"]) == (2, 1), "a guide cannot judge"


def test_the_region_may_be_an_roi_or_a_mask_and_anything_else_is_refused(logic, pair):
    old = logic.register(pair.fixed, pair.moving, preset="brain", outputs=[], show=False)
    roi = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    roi.SetCenter(5, -8, 3)
    roi.SetSize(20, 20, 20)
    grid = grid_of(pair.fixed)
    mask = samples.add_volume(samples.ball(grid, (5, -8, 3), 10).astype("u1"), grid, labels=True)
    for region in (roi, mask):
        report = logic.mend(old, region, outputs=[], show=False).report
        np.testing.assert_allclose(report["quality"]["region"]["centre"], (5, -8, 3), atol=0.5)
        assert report["settings"]["preset"] == "brain"
    before = scene_state()
    for region, words in ((3, "no worst place number 3"), (None, "region must be"), (old.transform, "region must be")):
        with pytest.raises(InputError, match=words):
            logic.mend(old, region)
    assert scene_state() == before


@pytest.mark.parametrize(("method", "claimed"), [("symmetric", True), ("refine", False)])
def test_a_claim_of_one_patient_holds_when_the_result_is_inspected_or_mended(logic, pair, method, claimed):
    result = logic.register(pair.fixed, pair.moving, method=method, show=False)
    later = logic.inspect(result.transform, pair.fixed, pair.moving, show=False), logic.mend(result, 1, show=False)
    assert [it.figures["registered_as_one_patient"] for it in later] == [claimed, claimed]
