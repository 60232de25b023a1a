"""The nodes that `register` returns, checked against a mapping known by construction."""

import numpy as np
import pytest
import slicer
import vtk

from attgan.errors import InputError
from AttGANRegistrationLib.jobs import review
from AttGANRegistrationLib.results import OUTPUTS
from module import scene_samples as samples
from module.fake_worker import LINEAR, true_mapping
from module.helpers import (
    folder_names,
    grid_of,
    job_folders,
    names_in_folder,
    pixels,
    resampled_by_slicer,
    scene_state,
    through,
)

POINTS = np.random.default_rng(0).uniform(-22, 22, (60, 3))
FIELD_SAMPLING_MM = 0.08  # what is lost by storing the known field on voxels of 2.6 mm


def links(node):
    found = vtk.vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(found, node.GetTransformFromParent())
    return list(found)


def put_under(node, to_parent):
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    parent.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(to_parent))
    node.SetAndObserveTransformNodeID(parent.GetID())
    return parent


def turn(degrees, shift):
    transform = vtk.vtkTransform()
    transform.Translate(shift)
    transform.RotateWXYZ(degrees, 1, 2, 3)
    return slicer.util.arrayFromVTKMatrix(transform.GetMatrix())


def test_the_transform_is_one_node_with_the_field_and_the_linear_part_as_links(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    field, linear = links(result.transform)
    assert field.GetInterpolationModeAsString() == "Linear"
    np.testing.assert_allclose(slicer.util.arrayFromVTKMatrix(linear.GetMatrix()), LINEAR)
    assert result.transform.GetParentTransformNode() is None
    mapped = through(result.transform.GetTransformFromParent(), POINTS)
    np.testing.assert_allclose(mapped, true_mapping(POINTS), atol=FIELD_SAMPLING_MM)
    assert result.labels is None


def test_a_point_far_outside_the_volume_follows_the_linear_part(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    far = np.array([[0.0, 120, 0]])
    np.testing.assert_allclose(through(result.transform.GetTransformFromParent(), far), true_mapping(far), atol=0.01)


@pytest.mark.parametrize("method", ["attgan", "affine"])
def test_linear_parents_give_the_result_of_hardened_volumes(logic, pair, method):
    outer = put_under(put_under(pair.moving, turn(12, (4, 0, -3))), turn(-5, (0, 2, 0)) @ np.diag([1.1, 1, 1, 1]))
    pair.moving_labels.SetAndObserveTransformNodeID(pair.moving.GetTransformNodeID())
    put_under(pair.fixed, turn(20, (-2, 3, 1)))
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, method=method)
    assert pair.moving.GetParentTransformNode().GetParentTransformNode() is outer

    there = through(result.transform.GetTransformFromParent(), POINTS)
    back = through(result.inverse.GetTransformFromParent(), there)
    np.testing.assert_allclose(back, POINTS, atol=2 * FIELD_SAMPLING_MM)
    original_parent = pair.moving.GetTransformNodeID()
    aligned = resampled_by_slicer(pair.moving, result.transform, result.warped)
    np.testing.assert_allclose(aligned, slicer.util.arrayFromVolume(result.warped), atol=0.01)

    pair.moving.SetAndObserveTransformNodeID(original_parent)
    for node in (pair.fixed, pair.moving, pair.moving_labels):
        node.HardenTransform()
    hardened = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, method=method)
    np.testing.assert_allclose(grid_of(result.warped).index_to_world, grid_of(pair.fixed).index_to_world, atol=1e-6)
    for part in ("warped", "labels"):
        ours, expected = (slicer.util.arrayFromVolume(getattr(it, part)) for it in (result, hardened))
        np.testing.assert_allclose(ours, expected, atol=0.01)


def test_a_linear_result_is_a_linear_transform_node(logic, pair):
    result = logic.register(pair.fixed, pair.moving, method="rigid")
    assert result.transform.GetClassName() == result.inverse.GetClassName() == "vtkMRMLLinearTransformNode"
    np.testing.assert_allclose(slicer.util.arrayFromTransformMatrix(result.inverse), LINEAR, atol=1e-9)


def test_labels_keep_their_values_colours_and_names(logic, pair):
    table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode")
    table.SetTypeToUser()
    table.SetNumberOfColors(2036)
    table.SetColor(2035, "insula", 1.0, 0.0, 1.0)
    pair.moving_labels.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    labels = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels).labels
    assert labels.GetClassName() == "vtkMRMLLabelMapVolumeNode"
    assert np.unique(slicer.util.arrayFromVolume(labels)).tolist() == [0, 3, 17, 2035]
    assert labels.GetDisplayNode().GetColorNode().GetColorName(2035) == "insula"
    assert (pixels() == (255, 0, 255)).all(-1).sum() > 50


def test_the_warped_volume_is_shown_with_the_window_of_the_moving_one(logic, pair):
    pair.moving.GetDisplayNode().AutoWindowLevelOff()
    pair.moving.GetDisplayNode().SetWindowLevel(70, 90)
    display = logic.register(pair.fixed, pair.moving).warped.GetDisplayNode()
    assert (display.GetWindow(), display.GetLevel()) == (70, 90)


def test_inputs_and_an_earlier_result_are_left_alone(logic, pair):
    first = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    kept = [pair.fixed, pair.moving, pair.moving_labels, first.warped, first.jacobian, first.labels]

    def content():
        return [
            (slicer.util.arrayFromVolume(node).tobytes(), grid_of(node).ijk_to_ras.tobytes(), node.GetTransformNodeID())
            for node in kept
        ]

    before = content()
    second = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, method="affine")
    assert content() == before
    for part in ("transform", "inverse", "warped", "jacobian", "labels"):
        assert getattr(first, part).GetName() != getattr(second, part).GetName()


def test_show_false_leaves_the_views_alone(logic, pair):
    slicer.util.setSliceViewerLayers(background=pair.moving, fit=True)
    segments = samples.add_segmentation(grid_of(pair.moving))
    before = pixels()
    for labels in (pair.moving_labels, segments):
        assert logic.register(pair.fixed, pair.moving, movingLabels=labels, show=False).labels
    np.testing.assert_array_equal(pixels(), before)


def test_settings_reach_the_worker_in_either_spelling(logic, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").touch()
    result = logic.register(pair.fixed, pair.moving, preset="brain", fieldSigma=0.9, gradient_sigma=2, model="mine")
    expected = {"preset": "brain", "field_sigma": 0.9, "gradient_sigma": 2, "model": str(tmp_path / "mine")}
    assert expected.items() <= result.report["settings"].items()


def test_unusable_input_is_refused_in_words(logic, pair):
    empty = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "empty")
    colour = slicer.util.addVolumeFromArray(np.ones((4, 4, 4, 3), "u1"), None, "rgb", "vtkMRMLVectorVolumeNode")
    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    for moving, options, words in (
        (None, {}, "choose a moving volume"),
        (pair.fixed, {}, "two different volumes"),
        ("moving", {}, "not a str"),
        (empty, {}, '"empty" has no voxels'),
        (colour, {}, '"rgb" has several values'),
        (pair.moving, {"movingLabels": segmentation}, "is empty"),
        (pair.moving, {"movingLabels": samples.add_model()}, "not a vtkMRMLModelNode"),
        (pair.moving, {"tolerances": {"dice": 80}}, "the tolerance dice must be from 0 to 1"),
        (pair.moving, {"fixedPoints": samples.add_markups()}, "choose both"),
        (
            pair.moving,
            {"fixedPoints": samples.add_markups(), "movingPoints": samples.add_markups(POINTS)},
            "4 fixed and 60",
        ),
        (pair.moving, {"initial": pair.fixed}, "initial must be a vtkMRMLTransformNode"),
        (pair.moving, {"model": "absent.safetensors"}, "there is no model file"),
        (pair.moving, {"outputs": "warped"}, "outputs must be a list"),
        (pair.moving, {"preset": "knee"}, "preset must be one of"),
        (pair.moving, {"speed": 3}, "no setting 'speed'"),
    ):
        with pytest.raises(InputError, match=words):
            logic.register(pair.fixed, moving, **options)
    assert job_folders() == []


def test_a_failure_while_adding_nodes_leaves_none_of_them(logic, pair, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(review, "_add_labels", fail)  # the last node to be made
    before = scene_state()
    with pytest.raises(MemoryError):
        logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    assert scene_state() == before
    assert folder_names() == []


def test_a_result_is_one_folder_of_ordinary_nodes_that_refer_to_the_inputs(logic, pair):
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, fixedLabels=pair.fixed_labels)
    logic.register(pair.fixed, pair.moving)
    assert folder_names() == ["moving to fixed", "moving to fixed_1"]
    parts = (result.transform, result.inverse, result.warped, result.jacobian, result.labels, result.inverseError)
    assert {node.GetName() for node in (*parts, *result.tables.values(), *result.plots.values())} <= names_in_folder(
        result
    )
    assert (set(result.tables), set(result.plots)) == (
        {"summary", "pass_fail", "volume_change", "structures", "worst_places", "histogram"},
        {"structures", "histogram"},
    )
    for node, fixed, moving in ((result.transform, pair.fixed, pair.moving), (result.inverse, pair.moving, pair.fixed)):
        assert node.GetNodeReference(node.GetFixedNodeReferenceRole()) is fixed
        assert node.GetNodeReference(node.GetMovingNodeReferenceRole()) is moving


@pytest.mark.parametrize("outputs", [(), *([name] for name in OUTPUTS)])
def test_any_subset_of_outputs_works_and_keeps_the_verdict(logic, pair, ui, outputs, tmp_path):
    result = logic.register(pair.fixed, pair.moving, outputs=outputs)
    assert [name for name in OUTPUTS if getattr(result, name)] == list(outputs)
    assert ui.verdictLabel.text == result.figures["verdict"]["headline"]
    assert ui.verdictLabel.text in logic.exportHtml(result, tmp_path / "report.html").read_text()
    carried = logic.carry(result, samples.add_markups(true_mapping(POINTS)))
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(carried), POINTS, atol=2 * FIELD_SAMPLING_MM)


def test_replacing_a_result_leaves_one_with_the_same_names_and_keeps_what_the_user_added(logic, pair):
    old = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    follower = samples.put_under(samples.add_markups(), old.transform)
    carried = logic.carry(old, samples.add_model())
    names, old_transform = names_in_folder(old), old.transform
    new = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, replace=old)
    assert not slicer.mrmlScene.IsNodePresent(old_transform)
    assert (logic.results(), folder_names(), names_in_folder(new)) == ([new], ["moving to fixed"], names)
    assert follower.GetParentTransformNode() is new.transform
    assert slicer.mrmlScene.IsNodePresent(carried)
    count = slicer.mrmlScene.GetNumberOfNodes()
    logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, replace=new)
    assert slicer.mrmlScene.GetNumberOfNodes() == count, "nothing should pile up"


def test_a_result_that_was_built_on_a_replaced_one_carries_its_nodes_as_before(logic, pair):
    old = logic.register(pair.fixed, pair.moving, show=False)
    marks, _ = (samples.put_under(node, old.transform) for node in (samples.add_markups(), pair.moving))
    later = logic.register(pair.fixed, pair.moving, method="rigid", show=False)
    expected = slicer.util.arrayFromMarkupsControlPoints(logic.carry(later, marks))
    pair.moving.SetAndObserveTransformNodeID(None)
    logic.register(pair.fixed, pair.moving, method="rigid", replace=old, show=False)
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(logic.carry(later, marks)), expected)


def test_a_result_is_not_replaced_by_a_run_that_fails_or_that_builds_on_it(logic, pair):
    old = logic.register(pair.fixed, pair.moving)
    before = scene_state()
    for moving, options in ((old.warped, {}), (pair.moving, {"initial": old.transform})):
        with pytest.raises(InputError, match="part of the result to be replaced"):
            logic.register(pair.fixed, moving, replace=old, **options)
    pair.moving.SetName("refused")
    with pytest.raises(InputError, match="is constant"):
        logic.register(pair.fixed, pair.moving, replace=old)
    assert scene_state() == before


def test_an_overlapping_segmentation_is_carried_and_scored_by_name(logic, pair):
    moving = samples.add_segmentation(grid_of(pair.moving))
    reordered = dict(reversed(samples.SEGMENTS.items()))
    fixed = samples.add_segmentation(grid_of(pair.fixed), "truth", reordered)
    result = logic.register(pair.fixed, pair.moving, movingLabels=moving, fixedLabels=fixed)
    rows = {row["name"]: row for row in result.figures["structures"]}
    for key in ("liver", "tumour", "cyst"):
        name, color, centre, radius = samples.SEGMENTS[key]
        segment = result.labels.GetSegmentation().GetSegment(key)
        assert (segment.GetName(), segment.GetColor()) == (name, color)
        assert segment.GetTerminology() == samples.TERMINOLOGY
        warped = np.linalg.norm(true_mapping(grid_of(pair.fixed).points()) - centre, axis=-1) < radius
        target = samples.ball(grid_of(pair.fixed), centre, radius)
        assert rows[name]["dice"] == pytest.approx(
            2 * (warped & target).sum() / (warped.sum() + target.sum()), abs=0.05
        )
