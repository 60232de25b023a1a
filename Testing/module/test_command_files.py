"""The command line reads the transforms that Slicer saves, and Slicer reads what `attgan apply` writes."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from attgan.errors import InputError
from attgan.geometry import Grid
from engine.commands import apply
from files.transform_samples import saved
from module import scene_samples as samples

GRID = Grid.from_ijk((24, 26, 30), np.array([[-2, 0, 0, 30], [0, 2, 0, -26], [0, 0, 2, -24], [0, 0, 0, 1.0]]))
SHIFT = sitk.TranslationTransform(3, (4, 0, 0))  # Two voxels of GRID: what is drawn moves 4 mm to the right.
LINKS = {
    "field": lambda: [samples.grid_link()],
    "spline": lambda: [samples.bspline_link()],
    "chain": lambda: [samples.grid_link(), samples.linear_link(samples.affine()), samples.bspline_link().GetInverse()],
}


def save(node, path):
    if node.IsA("vtkMRMLTransformNode"):
        samples.from_world(node, samples.POINTS)  # VTK fills in an inverse on first use, and Slicer saves none before.
    assert slicer.util.saveNode(node, str(path))
    return path


@pytest.mark.parametrize("to_parent", [False, True], ids=["forward", "inverse"])
@pytest.mark.parametrize("suffix", [".h5", ".tfm"])
@pytest.mark.parametrize("kind", LINKS)
def test_saved_transforms(tmp_path, kind, suffix, to_parent):
    node = samples.add_transform(*LINKS[kind](), to_parent=to_parent)
    chain = io.read_transform(save(node, tmp_path / f"t{suffix}"))
    assert_allclose(chain(samples.POINTS), samples.from_world(node, samples.POINTS), atol=0.01)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_saved_fields(tmp_path, suffix):
    node = samples.add_grid_transform()
    chain = io.read_transform(save(node, tmp_path / f"t{suffix}"))
    assert_allclose(chain(samples.POINTS), samples.from_world(node, samples.POINTS), atol=1e-3)


@pytest.mark.parametrize("to_parent", [False, True], ids=["forward", "inverse"])
def test_a_spline_with_a_bulk_transform(tmp_path, to_parent):
    node = samples.add_bspline(samples.affine(scale=1.1), to_parent=to_parent)
    chain = io.read_transform(save(node, tmp_path / "t.tfm"))
    assert_allclose(chain(samples.POINTS), samples.from_world(node, samples.POINTS), atol=0.01)
    with pytest.raises(InputError, match=r"save it from Slicer as \.tfm"):
        io.read_transform(save(node, tmp_path / "t.h5"))


@pytest.mark.parametrize(
    "name",
    ["BSplineLinearCompositeTransform.h5", "Bspline-f-m.tfm", "affine-antsComposite.h5", "deform2x2x2_ras.nrrd"],
)
def test_real_transforms(shared_data, name):
    path = shared_data / "formats" / "transforms" / name
    chain, node = io.read_transform(path), slicer.util.loadTransform(str(path))
    points = samples.POINTS + (chain.domain.centre if chain.domain else 0)
    assert_allclose(chain(points), samples.from_world(node, points), atol=1e-3)


def test_a_thin_plate_spline_is_refused_with_what_to_do(tmp_path):
    with pytest.raises(InputError, match="thin-plate spline; convert it to a grid transform"):
        io.read_transform(save(samples.add_thin_plate(), tmp_path / "t.h5"))


@pytest.mark.parametrize("keys", [("liver", "empty", "tumour", "cyst"), ("tumour", "cyst")], ids=["layers", "plain"])
def test_a_segmentation_keeps_its_segments(tmp_path, keys):
    segments = {key: samples.SEGMENTS[key] for key in keys}
    source = save(samples.add_segmentation(GRID, segments=segments), tmp_path / "a.seg.nrrd")
    reference = samples.add_volume(np.zeros(GRID.shape, np.uint8), GRID)
    options = "--reference", save(reference, tmp_path / "fixed.nrrd")
    node = slicer.util.loadSegmentation(
        str(apply(saved(SHIFT, tmp_path / "t.tfm"), source, *options, to=tmp_path / "b.seg.nrrd"))
    )
    for key, (name, colour, centre, radius) in segments.items():
        segment = node.GetSegmentation().GetSegment(key)
        assert (segment.GetName(), segment.GetTerminology()) == (name, samples.TERMINOLOGY)
        assert_allclose(segment.GetColor(), colour)
        voxels = slicer.util.arrayFromSegmentBinaryLabelmap(node, key, reference)
        assert_array_equal(voxels > 0, samples.ball(GRID, np.add(centre, (4, 0, 0)), radius))


def test_a_sequence_keeps_its_times(tmp_path):
    frames = np.random.default_rng(0).integers(0, 999, (3, *GRID.shape)).astype(np.int16)
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode")
    sequence.SetIndexName("trigger time")
    sequence.SetIndexUnit("ms")
    for frame, time in zip(frames, ("0", "30", "75.5"), strict=True):
        sequence.SetDataNodeAtValue(samples.add_volume(frame, GRID), time)
    storage, loaded = map(
        slicer.mrmlScene.AddNewNodeByClass, ("vtkMRMLVolumeSequenceStorageNode", "vtkMRMLSequenceNode")
    )
    storage.SetFileName(str(tmp_path / "a.seq.nrrd"))
    assert storage.WriteData(sequence)
    storage.SetFileName(
        str(apply(saved(SHIFT, tmp_path / "t.tfm"), tmp_path / "a.seq.nrrd", to=tmp_path / "b.seq.nrrd"))
    )
    assert storage.ReadData(loaded)
    assert [loaded.GetNthIndexValue(n) for n in range(loaded.GetNumberOfDataNodes())] == ["0", "30", "75.5"]
    assert (loaded.GetIndexName(), loaded.GetIndexUnit()) == ("trigger time", "ms")
    last = loaded.GetNthDataNode(2)  # Slicer turns the slices of a left-handed grid round as it loads them.
    assert_array_equal(slicer.util.arrayFromVolume(last)[::-1, :, :-2], frames[2, ..., 2:])
    assert_allclose(last.GetOrigin(), GRID.points()[-1, 0, 0])


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv"])
def test_points(tmp_path, suffix):
    source = save(samples.add_markups(), tmp_path / "a.mrk.json")
    node = slicer.util.loadMarkups(str(apply(saved(SHIFT, tmp_path / "t.tfm"), source, to=tmp_path / f"b{suffix}")))
    assert_allclose(slicer.util.arrayFromMarkupsControlPoints(node), samples.POINTS + np.array([4, 0, 0]))
    assert node.GetNthControlPointLabel(3) == "P3"
