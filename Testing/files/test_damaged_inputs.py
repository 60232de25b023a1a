"""Every format with every kind of damage, in every role: exit status 2, one message, and nothing written."""

import gzip
import json
import re
import shutil
import tracemalloc

import h5py
import numpy as np
import pytest
import safetensors.numpy

from attgan import io
from attgan.errors import InputError
from attgan.io.points.point_lists import write_points
from attgan.job import Points
from attgan.methods import weights
from engine.commands import refused
from files.every_format import FORMATS, claim_too_many_voxels, file_with_voxels, save_as
from files.samples import voxels
from files.transform_samples import affine_transform, field_transform, saved, smooth_field, spline_transform

SCAN = voxels((8, 12, 12), "uint16")
FIELDS = ["a.nrrd", "a.nii", "a.nii.gz", "a.mha"]
TRANSFORMS = {
    **dict.fromkeys(("affine.tfm", "affine.txt", "affine.mat", "affine.h5"), affine_transform),
    **dict.fromkeys(("spline.tfm", "spline.h5"), spline_transform),
    "field.h5": field_transform,
    **dict.fromkeys(FIELDS, smooth_field),
}


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


def overwrite_with_a_web_page(path):
    page = b"<html>Please sign in</html>\n" * 40
    path.write_bytes(gzip.compress(page) if path.suffix in (".gz", ".mgz") else page)


DAMAGES = {
    "missing": (remove, "no such"),
    "empty": (lambda path: cut(path / "IM1" if path.is_dir() else path, 0), "empty|truncated"),
    "cut early": (lambda path: cut(path / "IM1" if path.is_dir() else path, 0.1), "truncated"),
    "cut late": (lambda path: cut(file_with_voxels(path), 0.8), "truncated"),
}
IMAGE_DAMAGES = DAMAGES | {"too large": (claim_too_many_voxels, "past the limit")}


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    (points := folder / "a.csv").write_text("label,l,p,s\na,1,2,3\n")
    return save_as(folder, "a.nrrd", SCAN), saved(affine_transform(), folder / "a.tfm"), points


@pytest.fixture
def check(capfd, tmp_path):
    def check(path, cause, *commands):
        for command in commands:
            message = refused(capfd, tmp_path, *command, "-o", tmp_path / "new/out.nrrd")
            assert str(path) in message, command
            assert re.search(cause, message.replace(str(path), "")), command

    return check


@pytest.mark.parametrize("damage", IMAGE_DAMAGES)
@pytest.mark.parametrize("name", [*FORMATS, "a.seg.nrrd"])
def test_images_masks_and_labels(tmp_path, good, check, name, damage):
    (image, transform, _), path = good, save_as(tmp_path, name, SCAN)
    spoil, cause = IMAGE_DAMAGES[damage]
    spoil(path)
    commands = [
        ("register", image, image, "--moving-labels", path),
        ("apply", transform, path),
        ("apply", transform, image, "--reference", path),
        ("inspect", transform, "--reference", image, "--fixed-labels", path),
    ]
    if name != "a.seg.nrrd":
        commands += [("register", image, path), ("register", image, image, "--fixed-mask", path)]
    check(path, cause, *commands)
    with pytest.raises(InputError, match=cause):
        io.read_mask(path)


@pytest.mark.parametrize("name", FORMATS)
def test_constant_images_and_empty_masks(tmp_path, good, check, name):
    (image, transform, _), path = good, save_as(tmp_path, name, 0 * SCAN + 7)
    check(path, "blank", ("register", image, path), ("inspect", transform, "--reference", image, "--moving", path))
    save_as(tmp_path, name, 0 * SCAN)
    check(
        path, "empty", ("register", image, image, "--fixed-mask", path), ("inspect", transform, "--fixed-labels", path)
    )
    with pytest.raises(InputError, match="labels are empty"):
        io.read_moving_labels(path)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mgz", "analyze.hdr"])
def test_a_small_file_that_claims_gigabytes_takes_no_memory(tmp_path, refusal, name):
    claim_too_many_voxels(path := save_as(tmp_path, name, SCAN), 1000)
    tracemalloc.start()
    try:
        assert "truncated" in refusal(io.read_volume, path)
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


def transform_commands(path, image):
    return (
        ("apply", path, image),
        ("inspect", path, "--reference", image),
        ("register", image, image, "--initial", path),
    )


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(tmp_path, good, check, name, damage):
    (spoil, cause), path = DAMAGES[damage], saved(TRANSFORMS[name](), tmp_path / name)
    spoil(path)
    check(path, cause, *transform_commands(path, good[0]))


@pytest.mark.parametrize("name", [*FIELDS, "field.h5"])
def test_transforms_past_the_size_limit(tmp_path, good, check, name):
    path = saved(TRANSFORMS[name](), tmp_path / name)
    if name in FIELDS:
        claim_too_many_voxels(path)
    else:
        with h5py.File(path, "r+") as file:
            del file["TransformGroup/0/TransformParameters"]
            file.create_dataset("TransformGroup/0/TransformParameters", (10**11,), float, chunks=(1000,))
    check(path, "past the limit", *transform_commands(path, good[0]))


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["a.mrk.json", "a.fcsv", "a.csv", "a.tsv"])
def test_points(tmp_path, good, check, name, damage):
    (image, transform, points), (spoil, cause), path = good, DAMAGES[damage], tmp_path / name
    write_points(Points(np.arange(9).reshape(3, 3) + 0.125, ("a", "b", "c")), path, tmp_path / "other")
    spoil(path)
    check(
        path,
        f"{cause}|no header line|line 4 has ''",
        ("apply", transform, path),
        ("register", image, image, "--moving-points", path),
        ("inspect", transform, "--reference", image, "--fixed-points", points, "--moving-points", path),
    )


def save_tensors(path, description=None):
    safetensors.numpy.save_file({"weight": np.ones(3)}, path, description and {"attgan": json.dumps(description)})


MODEL_DAMAGES = DAMAGES | {
    "a folder": (lambda path: (path.unlink(), path.mkdir()), "folder"),
    "a web page": (overwrite_with_a_web_page, "not in the safetensors format"),
    "of another tool": (save_tensors, "lacks attgan's description"),
    "no generator": (lambda path: save_tensors(path, {"format_version": 2}), "no generator"),
    "too new": (lambda path: save_tensors(path, {"format_version": 99}), "newer attgan"),
}


@pytest.mark.parametrize("damage", MODEL_DAMAGES)
def test_models(tmp_path, good, check, damage):
    (spoil, cause), path = MODEL_DAMAGES[damage], tmp_path / "a.safetensors"
    shutil.copy(weights.SHIPPED_MODEL, path)
    spoil(path)
    check(path, cause, ("register", good[0], good[0], "--model", path))
