"""Guide landmarks reach the engine as landmarks do, and never score the result that they guided."""

from types import SimpleNamespace

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from module import scene_samples as samples
from module.fake_worker import true_mapping
from module.helpers import apply_and_wait, choose, figures_in, scene_state
from module.scene_samples import POINTS, put_under, to_world

PARTNERS = true_mapping(POINTS)
MISSES = np.outer([1, 0, 2, 0], (0, 0, 1))  # of the landmarks, of which rows 1 and 3 are guides too
NOTE = "2 landmarks are guides, so they are left out of the landmark error."


@pytest.fixture
def marks():
    return SimpleNamespace(
        points={
            "fixedPoints": samples.add_markups(POINTS, "fixed points"),
            "movingPoints": samples.add_markups(PARTNERS + MISSES, "moving points"),
        },
        guides={
            "fixedGuides": samples.add_markups(POINTS[1::2], "fixed guides"),
            "movingGuides": samples.add_markups(PARTNERS[1::2], "moving guides"),
        },
    )


def select(ui, nodes):
    for role, node in nodes.items():
        getattr(ui, f"{role}Selector").setCurrentNode(node)


def assert_guides_left_out(result):
    rows = result.figures["landmarks"]
    assert ([row["name"] for row in rows], result.figures["landmarks_left_out"]) == (["P0", "P2"], 2)
    np.testing.assert_allclose([row["error_mm"] for row in rows], (1, 2), atol=0.15)
    assert result.tables["landmarks"].GetNumberOfRows() == 2
    assert result.node("page").GetText().count(NOTE) == 1


def test_guides_chosen_in_the_panel_reach_the_engine_and_come_back_with_the_scene(ui, logic, pair, marks, tmp_path):
    choose(ui, pair)
    assert (ui.scoringSection.text, ui.guidingCheckBox.enabled) == ("Labels and landmarks", False)
    select(ui, marks.points | marks.guides)
    assert (ui.scoringSection.text, ui.guidingCheckBox.enabled) == ("Labels and landmarks (with guides)", True)
    ui.guidingCheckBox.checked = False
    apply_and_wait(ui)
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))

    (result,) = logic.results()
    assert_guides_left_out(result)
    assert (result.report["settings"]["guiding"], ui.guidingCheckBox.checked) == (False, False)
    assert figures_in(ui.summaryLabel)["Landmarks left out"] == "2, being guides"
    assert figures_in(ui.summaryLabel)["Left at the guides"] == "0.00 mm"
    assert ui.movingGuidesSelector.currentNode() is result.inputs.movingGuides
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(result.inputs.movingGuides), PARTNERS[1::2])
    points = {role: getattr(result.inputs, role) for role in marks.points}
    assert_guides_left_out(logic.inspect(result.transform, result.fixed, show=False, **points))


@pytest.mark.parametrize("with_start", [False, True])
def test_guides_are_read_under_their_parents(logic, pair, with_start):
    """The engine works in the world, or with a start below the moving volume's parent."""
    parent, above_fixed = samples.add_linear(), samples.add_linear(samples.affine((0, 9, 0), (4, 0, 0)))
    own = PARTNERS if with_start else samples.from_world(parent, PARTNERS)
    fixed = put_under(samples.add_markups(samples.from_world(above_fixed, POINTS)), above_fixed)
    moving, start = samples.add_markups(to_world(parent, own)), samples.add_linear() if with_start else None
    put_under(pair.moving, parent)
    result = logic.register(pair.fixed, pair.moving, fixedGuides=fixed, movingGuides=moving, initial=start, show=False)
    assert result.report["quality"]["guide_error_mm"] < 1e-3
    assert (fixed.GetParentTransformNode(), moving.GetParentTransformNode()) == (above_fixed, None)
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(moving), to_world(parent, own))

    elsewhere = samples.add_markups(POINTS + 3)  # so that only the moving side tells that they are the guides
    figures = logic.inspect(
        result.transform, pair.fixed, pair.moving, fixedPoints=elsewhere, movingPoints=moving, show=False
    ).figures
    assert (figures["landmarks_left_out"], "landmark_error_mm" in figures) == (4, False)


def test_inspection_and_repair_leave_the_guides_out_even_once_they_are_deleted(logic, pair, marks):
    result = logic.register(pair.fixed, pair.moving, show=False, **marks.points, **marks.guides)
    for node in (pair.moving, marks.points["movingPoints"]):
        put_under(node, result.transform)
    with pytest.raises(InputError, match='but "moving guides" is not'):
        logic.register(pair.fixed, pair.moving, **marks.guides)
    slicer.mrmlScene.RemoveNode(marks.guides["fixedGuides"])
    repaired = logic.repairFolds(result, show=False)
    assert_guides_left_out(repaired)
    for node in (pair.moving, marks.points["movingPoints"]):
        put_under(node, None)
    slicer.mrmlScene.RemoveNode(marks.guides["movingGuides"])
    assert_guides_left_out(logic.inspect(repaired.transform, pair.fixed, show=False, **marks.points))
    swapped = dict(zip(marks.points, reversed(marks.points.values()), strict=True))
    assert logic.inspect(result.inverse, pair.moving, show=False, **swapped).figures["landmarks_left_out"] == 2


def test_another_tools_transform_is_scored_without_the_guides_that_are_given(logic, pair, marks):
    other = samples.add_grid_transform(true_mapping)
    assert len(logic.inspect(other, pair.fixed, show=False, **marks.points).figures["landmarks"]) == 4
    figures = logic.inspect(other, pair.fixed, show=False, **marks.points, **marks.guides).figures
    assert [row["name"] for row in figures["landmarks"]] == ["P0", "P2"]


def test_the_panel_swaps_guides_and_says_what_is_wrong_with_them(ui, pair, marks):
    choose(ui, pair)
    select(ui, marks.guides)
    fixed, moving = marks.guides.values()
    ui.swapButton.click()
    assert (ui.fixedGuidesSelector.currentNode(), ui.movingGuidesSelector.currentNode()) == (moving, fixed)
    ui.swapButton.click()
    fixed.AddControlPoint(1, 2, 3)
    words = "Guides are paired by row, but there are 3 fixed and 2 moving ones."
    assert (ui.applyButton.enabled, ui.obstacleLabel.text) == (False, words)
    slicer.mrmlScene.RemoveNode(fixed)
    assert (ui.fixedGuidesSelector.currentNode(), ui.applyButton.enabled) == (None, False)
    assert ui.obstacleLabel.text == "Guides come in pairs, so choose both the fixed and the moving ones."


def test_unusable_guides_are_refused_and_add_nothing(logic, pair, marks):
    marks.guides["movingGuides"].UnsetNthControlPointPosition(1)
    before = scene_state()
    for changes, words in (({}, "point 2 .* is not placed"), ({"fixedGuides": pair.fixed}, "fixedGuides must be a")):
        with pytest.raises(InputError, match=words):
            logic.register(pair.fixed, pair.moving, **marks.guides | changes)
    assert scene_state() == before
