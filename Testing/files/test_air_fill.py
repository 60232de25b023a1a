"""A CT that is warped from outside its field of view is filled with air, and not with 0, which is water."""

import numpy as np
import pytest

from attgan import io
from attgan.geometry import Grid, Volume
from engine.commands import apply, array_of, attgan
from files.every_format import AXIAL


@pytest.mark.parametrize("border", ["noisy air", "body at most of it"])
def test_in_register_and_in_apply(tmp_path, border):
    k, j, i = np.indices((24, 32, 32))
    body = np.hypot(j - 15.5, i - 15.5) < (7 if border == "noisy air" else 8.5)
    organ = 300 * np.exp(-((k - 12) ** 2 + (j - 14) ** 2 + (i - 17) ** 2) / 12)
    noise = np.random.default_rng(0).integers(-20, 20, body.shape)
    scan = (np.where(body, 40 + organ, -1000) + noise).astype(np.int16)
    grid, margin = Grid.from_ijk(scan.shape, AXIAL), np.array([6, 0, 0] if border == "noisy air" else [6, 8, 8])
    seen = tuple(map(slice, margin, scan.shape - margin))
    fixed, moving, out = tmp_path / "fixed.nrrd", tmp_path / "moving.nii.gz", tmp_path / "out"
    io.write_volume(Volume(scan, grid), fixed)
    io.write_volume(Volume(scan[seen], grid.part(margin, scan.shape - margin)), moving)
    assert attgan("register", fixed, moving, "--method", "rigid", "-o", out) == 0
    for warped in (out / "warped.nrrd", apply(out, moving, to=tmp_path / "applied.nrrd")):
        assert np.abs(array_of(warped)[[0, 1, -2, -1]] + 1000).max() <= 20
        assert array_of(warped)[12, 14, 17] > 250
