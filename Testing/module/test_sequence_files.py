"""Slicer reads what `attgan sequence` writes."""

import pytest
import slicer
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from engine.commands import attgan
from engine.known_cine import AXIS, HEART, register_truly, save_heart
from module import scene_samples as samples


@pytest.fixture
def out(tmp_path, monkeypatch):
    register_truly(monkeypatch)
    assert attgan("sequence", save_heart(tmp_path), "-o", tmp_path / "out", "--labels", tmp_path / "0.nrrd") == 0
    return tmp_path / "out"


def test_the_sequences_open_with_the_axis_of_the_cine(out):
    for name, kind in {"corrected": "Scalar", "jacobian": "Scalar", "labels": "LabelMap"}.items():
        storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLVolumeSequenceStorageNode")
        loaded = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode")
        storage.SetFileName(str(out / f"{name}.seq.nrrd"))
        assert storage.ReadData(loaded)
        assert tuple(loaded.GetNthIndexValue(n) for n in range(loaded.GetNumberOfDataNodes())) == AXIS.values
        assert (loaded.GetIndexName(), loaded.GetIndexUnit()) == (AXIS.name, AXIS.unit)
        frame = loaded.GetNthDataNode(2)
        assert frame.GetClassName() == f"vtkMRML{kind}VolumeNode"
        assert_array_equal(slicer.util.arrayFromVolume(frame), io.read_stack(out / f"{name}.seq.nrrd").frames[2])
        assert_allclose(frame.GetOrigin(), HEART.cine.grid.points()[0, 0, 0])


def test_a_frames_transform_moves_points_as_the_motion_does(out):
    node, points = slicer.util.loadTransform(str(out / "transforms" / "002.nrrd")), HEART.cine.grid.points()[1, 30]
    assert_allclose(samples.from_world(node, points), HEART.motion(0).transforms[2].forward(points), atol=1e-3)
