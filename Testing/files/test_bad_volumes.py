"""An image that cannot be used is refused in one line that gives the true cause."""

import gzip

import numpy as np
import pytest
import SimpleITK as sitk

from attgan.io import read_labels, read_volume
from files.samples import change_header, save_with_itk, save_with_nibabel, voxels

SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_missing_empty_and_foreign_files(tmp_path, refusal, suffix):
    path = tmp_path / f"a{suffix}"
    assert "no such file" in refusal(read_volume, path)
    path.touch()
    assert "empty" in refusal(read_volume, path)
    page = b"<html>Please sign in</html>\n" * 40
    path.write_bytes(gzip.compress(page) if suffix == ".nii.gz" else page)
    assert "this is not a" in refusal(read_volume, path)


def test_a_folder(tmp_path, refusal):
    assert "folder" in refusal(read_volume, tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.dcm", "damaged"), ("a.MGH", "not an MGH"), ("a.jpg", "this format is not supported")]
)
def test_other_formats(tmp_path, refusal, name, cause):
    (tmp_path / name).write_bytes(b"content")
    assert cause in refusal(read_volume, tmp_path / name)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("kept", [slice(60), slice(3000), slice(-20)], ids=["header", "start", "nearly all"])
def test_a_truncated_file(tmp_path, refusal, suffix, compress, kept):
    path = save_with_itk(tmp_path / f"a{suffix}", voxels((20, 20, 20)), compress=compress)
    path.write_bytes(path.read_bytes()[kept])
    assert "truncated" in refusal(read_volume, path)


def test_a_nii_gz_that_fails_its_checksum(tmp_path, refusal):
    plain = save_with_itk(tmp_path / "a.nii", voxels((30, 30, 30))).read_bytes()
    packed = bytearray(gzip.compress(plain, compresslevel=0))
    packed[2000] ^= 1
    (path := tmp_path / "a.nii.gz").write_bytes(packed)
    assert "damaged" in refusal(read_volume, path)


@pytest.mark.parametrize(("header", "data"), [("a.hdr", "a.img"), ("a.nhdr", "a.raw"), ("a.mhd", "a.raw")])
def test_a_header_without_its_data_file(tmp_path, refusal, header, data):
    path = save_with_itk(tmp_path / header, voxels())
    (tmp_path / data).unlink()
    assert "missing" in refusal(read_volume, path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_4d_vector_and_rgb_images(tmp_path, refusal, suffix):
    path = tmp_path / f"a{suffix}"
    sitk.WriteImage(sitk.JoinSeries([sitk.GetImageFromArray(voxels())] * 2), path)
    assert "4D image (6 x 5 x 4 x 2)" in refusal(read_volume, path)
    for dtype in ("float32", "uint8"):
        assert "3 values" in refusal(read_volume, save_with_itk(path, voxels((4, 5, 6, 3), dtype)))


def test_a_nifti_of_the_rgb_type(tmp_path, refusal):
    colours = np.zeros((4, 5, 6), [(channel, "u1") for channel in "RGB"])
    assert "RGB" in refusal(read_volume, save_with_nibabel(tmp_path / "a.nii", colours))


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_complex_voxels(tmp_path, refusal, suffix):
    assert "complex" in refusal(read_volume, save_with_itk(tmp_path / f"a{suffix}", voxels(dtype="complex64")))


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_header_past_the_size_limit(tmp_path, refusal, suffix):
    path = save_with_itk(tmp_path / f"a{suffix}", voxels())
    path.write_bytes(path.read_bytes().replace(b" 6 5 4\n", b" 30000 30000 30000\n"))
    assert "past the limit" in refusal(read_volume, path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dim": [3, 30000, 30000, 30000, 1, 1, 1, 1]}, "past the limit"),
        ({"dim": [3, 6, 0, 4, 1, 1, 1, 1]}, "size 6 x 0 x 4"),
        ({"dim": [1, 6, 1, 1, 1, 1, 1, 1]}, "no 2D or 3D image"),
        ({"datatype": 77}, "unknown voxel type"),
        ({"datatype": 1}, "not supported"),
        ({"vox_offset": np.nan}, "damaged"),
        ({"srow_x": 0}, "zero or not a number"),
        ({"srow_x": np.nan}, "zero or not a number"),
        ({"sform_code": 0, "qform_code": 1, "quatern_b": np.nan}, "zero or not a number"),
    ],
    ids=str,
)
def test_a_damaged_nifti_header(tmp_path, refusal, fields, cause):
    assert cause in refusal(read_volume, change_header(save_with_nibabel(tmp_path / "a.nii", voxels()), **fields))


@pytest.mark.parametrize(("value", "cause"), [(0.5, "holds 0.5"), (np.nan, "holds nan"), (np.inf, "to inf")])
def test_labels_that_are_not_whole_numbers(tmp_path, refusal, value, cause):
    labels = voxels(dtype="float32")
    labels[1, 2, 3] = value
    assert cause in refusal(read_labels, save_with_itk(tmp_path / "a.nrrd", labels))
