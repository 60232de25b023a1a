"""Slices that are too thick to hold the inverse get a finer one, and the forward field stays as it is."""

import numpy as np
import pytest
import SimpleITK as sitk

from attgan import io
from engine.commands import apply
from engine.scenes import make_grid, move, picture, probes, read_report, read_transform, register_files

THICK = make_grid(np.eye(3), (1.5, 1.5, 6))


def ripple(points):
    return points + 2 * np.sin(points[..., [2, 2, 0]] / 4.5)


def registered(folder, *options):
    fixed = picture(make_grid(np.eye(3), (1.5, 1.5, 1.5)), ripple)[0]
    return register_files(folder, fixed, picture(THICK)[0], "--method", "refine", *options)


def test_splitting_voxels_keeps_the_box():
    fine = THICK.split(np.array([3, 1, 2]))
    assert fine.shape == (30, 40, 80)
    np.testing.assert_allclose(fine.centre, THICK.centre, atol=1e-9)
    np.testing.assert_allclose(fine.points()[1, 5, :2].mean(0), THICK.points()[0, 5, 0], atol=1e-9)


def test_the_saved_inverse_is_finer_and_undoes_the_field_in_itk(tmp_path):
    out = registered(tmp_path)
    assert sitk.ReadImage(out / "inverse.nrrd").GetSpacing()[2] <= 3
    there, back = (read_transform(out / name) for name in ("transform.nrrd", "inverse.nrrd"))
    assert np.linalg.norm(move(back, move(there, probes())) - probes(), axis=1).mean() < 0.1
    assert read_report(out)["quality"]["folded_cells"] == 0


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz", "h5"])
def test_an_image_is_still_carried_back_onto_the_moving_grid(tmp_path, suffix):
    out = registered(tmp_path, "--transform-format", suffix)
    carried = io.read_volume(apply(out, tmp_path / "fixed.nii.gz", "--invert", 1, to=tmp_path / "back.nrrd"))
    assert carried.grid.shape == THICK.shape
    np.testing.assert_allclose(carried.grid.index_to_world, THICK.index_to_world, atol=1e-4)
    assert np.corrcoef(carried.array.ravel(), picture(THICK)[0].array.ravel())[0, 1] > 0.97
