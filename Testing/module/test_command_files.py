"""The command line reads the transforms that Slicer saves, and Slicer reads what `attgan apply` writes."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from attgan.cli.main import main
from attgan.errors import InputError
from attgan.geometry import Grid
from engine.commands import apply
from files.transform_samples import saved
from module import scene_samples as samples
from module.helpers import grid_of

GRID = Grid.from_ijk((24, 26, 30), np.array([[-2, 0, 0, 30], [0, 2, 0, -26], [0, 0, 2, -24], [0, 0, 0, 1.0]]))
SHIFT = sitk.TranslationTransform(3, (4, 0, 0))  # Two voxels of GRID: what is drawn moves 4 mm to the right.
LANDMARKS = np.random.default_rng(3).uniform(-40, 40, (9, 3))
LINKS = {
    "field": lambda: [samples.grid_link()],
    "spline": lambda: [samples.bspline_link()],
    "spline with bulk": lambda: [samples.bspline_link(samples.affine(scale=1.1))],
    "thin plate": lambda: [samples.thin_plate_link()],
    "chain": lambda: [samples.grid_link(), samples.linear_link(samples.affine()), samples.bspline_link().GetInverse()],
    "chain of plates": lambda: [
        samples.thin_plate_link(),
        samples.grid_link(),
        samples.thin_plate_link(lambda points: samples.bend(points[:, ::-1])[:, ::-1]).GetInverse(),
    ],
    "long chain": lambda: (
        [samples.linear_link(samples.affine((n, 9 - n, 2), (1, n, 0))) for n in range(11)] + [samples.thin_plate_link()]
    ),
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
    assert_allclose(chain.inverted()(samples.POINTS), samples.to_world(node, samples.POINTS), atol=0.01)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_saved_fields(tmp_path, suffix):
    node = samples.add_grid_transform()
    chain = io.read_transform(save(node, tmp_path / f"t{suffix}"))
    assert_allclose(chain(samples.POINTS), samples.from_world(node, samples.POINTS), atol=1e-3)


def test_a_field_that_slicer_saved_inverted(tmp_path):
    node = samples.add_transform(samples.grid_link(), to_parent=True)
    chain = io.read_transform(save(node, tmp_path / "t.nrrd"))
    assert b"displacement field type:=modeling" in (tmp_path / "t.nrrd").read_bytes()
    assert_allclose(chain(samples.POINTS), samples.from_world(node, samples.POINTS), atol=0.01)
    assert_allclose(chain.inverted()(samples.POINTS), samples.to_world(node, samples.POINTS), atol=0.01)


@pytest.mark.parametrize(
    "name",
    [
        "TpsTransform.h5",
        "BSplineLinearCompositeTransform.h5",
        "Bspline-f-m.tfm",
        "affine-antsComposite.h5",
        "deform2x2x2_ras.nrrd",
    ],
)
def test_real_transforms(shared_data, name):
    path = shared_data / "formats" / "transforms" / name
    chain, node = io.read_transform(path), slicer.util.loadTransform(str(path))
    points = samples.POINTS + (chain.domain.centre if chain.domain else 0)
    assert_allclose(chain(points), samples.from_world(node, points), atol=1e-3)


@pytest.mark.parametrize("kind", ["spline", "spline with bulk", "thin plate"])
def test_what_is_inspected_follows_slicer_past_the_edge_of_a_spline(tmp_path, kind):
    node = samples.add_transform(*LINKS[kind]())
    wide = Grid((11, 11, 11), samples.affine(shift=(-150, -150, -150), scale=30))
    mapping = io.read_transform(save(node, tmp_path / "t.h5")).as_mapping(wide)
    assert_allclose(mapping(wide.points()), samples.from_world(node, wide.points()), atol=1e-3)


@pytest.mark.parametrize("suffix", [".h5", ".tfm"])
@pytest.mark.parametrize("kind", ["spline with bulk", "thin plate"])
def test_a_truncated_file_is_refused(tmp_path, kind, suffix):
    path = save(samples.add_transform(*LINKS[kind]()), tmp_path / f"t{suffix}")
    whole = path.read_bytes()
    for length in (len(whole) // 2, len(whole.partition(b"#Transform 1")[0]) - 5):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            io.read_transform(path)


def plate_through(landmarks, mapping):
    return samples.add_transform(samples.thin_plate_link(mapping, landmarks))


def test_a_thin_plate_spline_on_a_2d_image(tmp_path):
    node = plate_through(LANDMARKS * (1, 1, 0), lambda points: samples.bend(points) * (1, 1, 0))
    chain = io.read_transform(save(node, tmp_path / "t.h5"))
    assert_allclose(chain(samples.POINTS), samples.from_world(node, samples.POINTS), atol=1e-3)


def test_a_landmark_that_is_there_twice_counts_once(tmp_path):
    chain = io.read_transform(save(plate_through(LANDMARKS[[0, *range(9)]], samples.bend), tmp_path / "t.h5"))
    once = plate_through(LANDMARKS, samples.bend)
    assert_allclose(chain(samples.POINTS), samples.from_world(once, samples.POINTS), atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_too_few_landmarks_are_refused(tmp_path, count):
    with pytest.raises(InputError, match="lie in one plane"):
        io.read_transform(save(plate_through(LANDMARKS[:count], samples.bend), tmp_path / "t.h5"))


@pytest.mark.parametrize("to_parent", [False, True], ids=["forward", "inverse"])
@pytest.mark.parametrize("kind", ["thin plate", "spline with bulk"])
def test_the_commands_move_things_as_slicer_does(tmp_path, capfd, kind, to_parent):
    node = samples.add_transform(*LINKS[kind](), to_parent=to_parent)
    path, points = save(node, tmp_path / "t.h5"), save(samples.add_markups(), tmp_path / "a.mrk.json")
    moved = slicer.util.loadMarkups(str(apply(path, points, to=tmp_path / "b.mrk.json")))
    assert_allclose(slicer.util.arrayFromMarkupsControlPoints(moved), samples.to_world(node, samples.POINTS), atol=0.01)
    assert moved.GetNthControlPointDescription(3) == "about 3"
    ramp = save(samples.add_volume(GRID.points()[..., 1] + 0.5, GRID), tmp_path / "a.nrrd")
    warped, middle = io.read_volume(apply(path, ramp, to=tmp_path / "b.nrrd")), np.s_[10:14, 11:15, 13:17]
    assert_allclose(
        warped.array[middle] - 0.5, samples.from_world(node, warped.grid.points()[middle])[..., 1], atol=0.01
    )
    capfd.readouterr()
    assert main(["inspect", str(path), "--json", "--reference", str(ramp)]) == 0
    assert json.loads(capfd.readouterr().out)["folded_cells"] == 0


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
    last = loaded.GetNthDataNode(2)
    # Some releases of Slicer turn the slices of a left-handed grid round as they load them.
    order = slice(None, None, round(np.linalg.det(grid_of(last).index_to_index(GRID))))
    assert_array_equal(slicer.util.arrayFromVolume(last)[order, :, :-2], frames[2, ..., 2:])
    assert_allclose(last.GetOrigin(), GRID.points()[order][0, 0, 0])


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv"])
def test_points(tmp_path, suffix):
    source = save(samples.add_markups(), tmp_path / "a.mrk.json")
    node = slicer.util.loadMarkups(str(apply(saved(SHIFT, tmp_path / "t.tfm"), source, to=tmp_path / f"b{suffix}")))
    assert_allclose(slicer.util.arrayFromMarkupsControlPoints(node), samples.POINTS + np.array([4, 0, 0]))
    assert node.GetNthControlPointLabel(3) == "P3"
