"""The nodes that `register` returns, checked against a mapping known by construction."""

import numpy as np
import pytest
import slicer
import vtk

from attgan.errors import InputError
from AttGANRegistrationLib.writing import registration as results
from module.fake_worker import LINEAR, true_mapping
from module.helpers import grid_of, job_folders, pixels, resampled_by_slicer, scene_state, through
from module.view_checks import grid_pixels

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


def save_and_reload(folder):
    folder.mkdir(parents=True, exist_ok=True)
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(folder / "scene.mrb"))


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


@pytest.mark.parametrize("role", ["fixed", "moving", "moving_labels"])
def test_a_non_linear_parent_is_refused_by_name(logic, pair, role):
    node = getattr(pair, role)
    put_under(node, np.eye(4)).SetAndObserveTransformNodeID(logic.register(pair.fixed, pair.moving).transform.GetID())
    with pytest.raises(InputError, match=f'"{node.GetName()}" is under a non-linear transform'):
        logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)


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
    before = pixels()
    assert logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels, show=False).warped
    np.testing.assert_array_equal(pixels(), before)


def test_settings_reach_the_worker_in_either_spelling(logic, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
        (pair.moving, {"movingLabels": segmentation}, "not a vtkMRMLSegmentationNode"),
        (pair.moving, {"preset": "knee"}, "preset must be one of"),
        (pair.moving, {"speed": 3}, "no setting 'speed'"),
    ):
        with pytest.raises(InputError, match=words):
            logic.register(pair.fixed, moving, **options)
    assert job_folders() == []


def test_a_failure_while_adding_nodes_leaves_none_of_them(logic, pair, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(results, "_add_labels", fail)  # the last node to be made
    before = scene_state()
    with pytest.raises(MemoryError):
        logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    assert scene_state() == before


def test_a_saved_scene_reopens_with_result_views_and_choices(logic, pair, ui, tmp_path):
    pair.moving.SetName("a/b <i>")
    put_under(pair.moving, turn(3, (1, 0, 0)))
    ui.movingSelector.setCurrentNode(pair.moving)
    ui.presetComboBox.currentText = "brain"
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    result.warped.GetDisplayNode().SetWindowLevel(140, 70)  # round numbers: a scene file keeps only six digits
    view.SetFieldOfView(150, 120, 2)
    view.JumpSliceByCentering(0.125, 0.125, 1)
    ui.everywhereCheckBox.click()
    report, picture, summary = result.report, pixels(), ui.summaryLabel.text
    mapped = [through(node.GetTransformFromParent(), POINTS) for node in (result.transform, result.inverse)]

    save_and_reload(tmp_path / "Pintér 数据" / "a b")
    result = results.RegistrationResult(slicer.mrmlScene.GetFirstNodeByName("a/b <i> to fixed transform"))
    for node, expected in zip((result.transform, result.inverse), mapped, strict=True):
        np.testing.assert_allclose(through(node.GetTransformFromParent(), POINTS), expected, atol=1e-5)
    assert [link.GetInterpolationModeAsString() for link in links(result.transform)[:1]] == ["Linear"]
    assert result.report == report
    assert result.transform.GetAttribute("AttGANRegistration.formatVersion") == "1"
    assert logic.getParameterNode().GetParameter("formatVersion") == "1"
    np.testing.assert_array_equal(pixels(), picture)
    assert (ui.movingSelector.currentNode(), ui.presetComboBox.currentText) == (result.moving, "brain")
    assert ui.summaryLabel.text == summary
    view.JumpSliceByCentering(0.125, 0.125, 9)
    assert (grid_pixels(pixels()) != grid_pixels(picture)).sum() > 1000, "the grid should follow the slice"
    ui.gridCheckBox.click()
    assert not grid_pixels(pixels()).any()
