"""From files to files, with the default method, checked against values known by construction and against SimpleITK."""

import numpy as np
import pytest
import SimpleITK as sitk

from attgan import io
from attgan.geometry import Volume
from attgan.transforms.jacobian import LEAST_JACOBIAN, least_determinant
from engine import scenes
from engine.scenes import LPS, ORIENTATIONS, bend, make_grid, move, picture, probes, read_transform, register_files


@pytest.fixture(scope="module")
def bent(tmp_path_factory):
    """The results for one bent pair, stored in each orientation in turn."""
    results = {}
    for name, orientation in ORIENTATIONS.items():
        folder, grid = tmp_path_factory.mktemp(name), make_grid(*orientation)
        moving, labels = picture(grid)
        io.write_volume(Volume(np.array([0, 3, 17, 2035, 70000], np.int32)[labels.array], grid), folder / "labels.nrrd")
        results[name] = register_files(
            folder, picture(grid, bend)[0], moving, "--moving-labels", folder / "labels.nrrd"
        )
    return results


@pytest.mark.parametrize("name", ORIENTATIONS)
def test_g3_the_saved_transform_gives_the_saved_volumes(bent, name):
    out = bent[name]
    transform, fixed = read_transform(out / "transform.nrrd"), sitk.ReadImage(out.parent / "fixed.nii.gz")
    warped = sitk.Resample(sitk.ReadImage(out.parent / "moving.mha"), fixed, transform)
    assert np.abs(sitk.GetArrayFromImage(warped - sitk.ReadImage(out / "warped.nrrd"))).max() < 0.1  # of 900
    labels = sitk.Resample(sitk.ReadImage(out.parent / "labels.nrrd"), fixed, transform, sitk.sitkNearestNeighbor)
    saved = sitk.GetArrayFromImage(sitk.ReadImage(out / "labels.nrrd"))
    assert np.unique(saved).tolist() == [0, 3, 17, 2035, 70000]
    assert np.count_nonzero(saved != sitk.GetArrayFromImage(labels)) <= 2  # ties, rounded in float32


@pytest.mark.parametrize("name", ORIENTATIONS)
def test_g4_every_orientation_gives_the_same_world_result(bent, name):
    landed, reference = (move(read_transform(bent[key] / "transform.nrrd"), probes()) for key in (name, "RAS"))
    assert np.linalg.norm(landed - bend(probes()), axis=1).mean() < 0.5  # 2.9 mm before
    # All but the oblique grid hold the very same voxels.
    assert np.linalg.norm(landed - reference, axis=1).mean() < (0.5 if name == "oblique" else 0.02)


@pytest.mark.parametrize("name", ORIENTATIONS)
def test_both_saved_fields_are_free_of_folds_and_undo_each_other(bent, name):
    out = bent[name]
    linear = np.linalg.det(np.reshape(sitk.ReadTransform(out / "affine.tfm").GetParameters()[:9], (3, 3)))
    for file, scale in (("transform.nrrd", linear), ("inverse.nrrd", 1 / linear)):
        field = sitk.ReadImage(out / file)
        to_voxels = np.linalg.inv(np.reshape(field.GetDirection(), (3, 3)) * field.GetSpacing())
        steps = np.moveaxis(sitk.GetArrayFromImage(field) @ to_voxels.T, -1, 0)[::-1]
        assert least_determinant(steps).min() / scale >= LEAST_JACOBIAN
    back = move(read_transform(out / "inverse.nrrd"), move(read_transform(out / "transform.nrrd"), probes()))
    assert np.linalg.norm(back - probes(), axis=1).mean() < 0.1


def test_g5_a_known_shift_reads_back_in_millimetres_with_the_right_signs(tmp_path):
    grid, shift = make_grid(np.eye(3), (1, 2, 3), width=114), np.array([3, 5, 7])
    fixed, labels = picture(grid, shrink=1.7)  # any smaller, and 3 mm slices would alias its texture
    out = register_files(tmp_path, fixed, picture(grid, lambda points: points - shift, shrink=1.7)[0])
    inside = labels.array > 0
    vectors = sitk.GetArrayFromImage(sitk.ReadImage(out / "transform.nrrd"))[inside]
    np.testing.assert_allclose(vectors.mean(0), shift * LPS, atol=0.1)
    assert np.linalg.norm(vectors - shift * LPS, axis=1).mean() < 0.5
    np.testing.assert_allclose(move(sitk.ReadTransform(out / "affine.tfm"), np.zeros((1, 3)))[0], shift, atol=0.1)


def test_g6_a_markup_stays_on_its_blob(tmp_path):
    fixed_grid, grid, spot = (
        make_grid(*ORIENTATIONS["permuted"]),
        make_grid(*ORIENTATIONS["LAS"]),
        np.array([6, -12, 5]),
    )

    def with_blob(on, mapping):
        blob = np.exp(-np.square(mapping(on.points()) - spot).sum(-1) / 8)
        return Volume((picture(on, mapping)[0].array + 1500 * blob).astype(np.float32), on)

    (tmp_path / "spot.csv").write_text("label,r,a,s\nblob,6,-12,5\n")
    pair = with_blob(fixed_grid, bend), with_blob(grid, lambda points: points)
    out = register_files(tmp_path, *pair, "--moving-points", tmp_path / "spot.csv")
    carried, warped = io.read_points(out / "points.mrk.json"), io.read_volume(out / "warped.nrrd")
    assert carried.names == ("blob",)
    assert np.linalg.norm(carried.positions[0] - spot) > 2
    assert np.linalg.norm(carried.positions[0] - scenes.centre_of((warped.array - 1300).clip(0), warped.grid)) < 0.5


@pytest.mark.parametrize("name", ORIENTATIONS)
def test_g7_scaling_by_a_tenth_gives_a_jacobian_of_1_331(tmp_path, name):
    grid = make_grid(*ORIENTATIONS[name])
    fixed, labels = picture(grid)
    out = register_files(tmp_path, fixed, picture(grid, lambda points: points / 1.1)[0])
    jacobian = io.read_volume(out / "jacobian.nrrd").array[labels.array > 0]
    assert jacobian.mean() == pytest.approx(1.331, abs=0.02)
    assert np.abs(jacobian - 1.331).mean() < 0.1


def test_i9_the_same_run_twice_gives_the_same_files(bent, tmp_path):
    first = bent["oblique"]
    second = register_files(tmp_path, *(io.read_volume(first.parent / name) for name in ("fixed.nii.gz", "moving.mha")))
    for name in ("transform.nrrd", "inverse.nrrd", "affine.tfm", "warped.nrrd", "jacobian.nrrd"):
        assert (first / name).read_bytes() == (second / name).read_bytes(), name
