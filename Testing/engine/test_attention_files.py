"""`attgan register --attention`, with the shipped generator."""

import re

import numpy as np
import SimpleITK as sitk

from attgan.phantom import make_pair
from engine.commands import array_of, refused
from engine.scenes import read_report, register_files


def test_maps_lie_on_the_fixed_grid_and_go_with_the_next_run(tmp_path, capfd):
    pair = make_pair(40).inputs
    out = register_files(tmp_path, pair.fixed, pair.moving, "--attention", "--no-refine")
    maps, warped = list(out.glob("attention*")), sitk.ReadImage(str(out / "warped.nrrd"))
    assert read_report(out)["generator"] == "used"
    assert maps
    for path in maps:
        assert re.fullmatch(r"attention_[\d.]+mm\.nrrd", path.name)
        image, values = sitk.ReadImage(str(path)), array_of(path)
        assert image.IsSameImageGeometryAs(warped)
        assert values.dtype == np.float32
        assert 0 <= values.min() < values.max() <= 1

    command = ["register", tmp_path / "fixed.nii.gz", tmp_path / "moving.mha", "-o", out, "--overwrite", "--attention"]
    assert "the method rigid has no generator" in refused(capfd, out, *command, "--method", "rigid")
    register_files(tmp_path, pair.fixed, pair.moving, "--overwrite", "--method", "rigid")
    assert not list(out.glob("attention*"))
