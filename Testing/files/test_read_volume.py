"""Images are read where SimpleITK puts them."""

import subprocess
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan.io import read_labels, read_volume
from files.samples import (
    IJK_TO_RAS,
    SHEARED,
    change_header,
    ijk_to_ras_of,
    placed,
    save_with_itk,
    save_with_nibabel,
    voxels,
)

SUFFIXES = [".nii", ".nii.gz", ".hdr", ".img", ".nrrd", ".nhdr", ".mha", ".mhd"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_every_orientation_in_every_format(tmp_path, orientation, suffix):
    path = save_with_itk(tmp_path / f"a{suffix}", voxels(), IJK_TO_RAS[orientation])
    volume = read_volume(path)
    assert_array_equal(volume.array, voxels(), strict=True)
    assert volume.array.flags.c_contiguous
    assert volume.array.flags.writeable
    assert volume.name == str(path)
    assert_allclose(volume.grid.ijk_to_ras, IJK_TO_RAS[orientation], atol=1e-5)
    assert_allclose(volume.grid.ijk_to_ras, ijk_to_ras_of(sitk.ReadImage(path)), atol=1e-6)


@pytest.mark.parametrize("orientation", IJK_TO_RAS)
@pytest.mark.parametrize("qform_code", [0, 1, 2])
@pytest.mark.parametrize("sform_code", [0, 1, 2, 4])
def test_a_qform_and_sform_that_disagree_are_chosen_as_itk_does(tmp_path, orientation, qform_code, sform_code):
    image = nibabel.Nifti1Image(voxels().T, None)
    image.header.set_qform(IJK_TO_RAS[orientation], qform_code)
    image.header.set_sform(placed([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (50, 60, 70)), sform_code)
    image.to_filename(path := tmp_path / "a.nii")
    assert_allclose(read_volume(path).grid.ijk_to_ras, ijk_to_ras_of(sitk.ReadImage(path)), atol=1e-6)


@pytest.mark.parametrize("codes", [(0, 0), (1, 0), (0, 1), (1, 1)])
@pytest.mark.parametrize(
    "fields",
    [
        {"xyzt_units": 1},
        {"xyzt_units": 3 + 8},
        {"pixdim": [0, 1, 2, 3, 0, 0, 0, 0]},
        {"pixdim": [1, 1, 2, 0, 0, 0, 0, 0]},
        {"pixdim": [1, -1.5, 2, 3, 0, 0, 0, 0]},
        {"pixdim": [-1, 1, 2, -3, 0, 0, 0, 0]},
        {"quatern_b": 0.70711, "quatern_c": 0.70711},
        {"scl_slope": 0, "scl_inter": 0},
    ],
    ids=str,
)
def test_odd_nifti_headers_are_read_as_itk_does(tmp_path, fields, codes):
    path = save_with_nibabel(tmp_path / "a.nii", voxels(), IJK_TO_RAS["RAS"])
    change_header(path, qform_code=codes[0], sform_code=codes[1], **fields)
    volume, oracle = read_volume(path), sitk.ReadImage(path)
    assert_allclose(volume.grid.ijk_to_ras, ijk_to_ras_of(oracle), rtol=1e-6, atol=1e-6)
    assert_array_equal(volume.array, sitk.GetArrayFromImage(oracle), strict=True)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "int64", "float32", "float64"])
def test_the_voxel_type_is_kept(tmp_path, suffix, dtype):
    path = save_with_itk(tmp_path / f"a{suffix}", voxels(dtype=dtype), compress=True)
    assert_array_equal(read_volume(path).array, voxels(dtype=dtype), strict=True)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_nan_is_kept(tmp_path, suffix):
    array = voxels(dtype="float32")
    array[1, 2, 3] = np.nan
    assert_array_equal(read_volume(save_with_itk(tmp_path / f"a{suffix}", array)).array, array)


def test_nifti_scaling_is_applied(tmp_path):
    path = change_header(save_with_nibabel(tmp_path / "a.nii", voxels()), scl_slope=2.5, scl_inter=-1024)
    assert_array_equal(read_volume(path).array, voxels(dtype="float32") * 2.5 - 1024, strict=True)


def test_a_voxel_offset_left_at_0_means_right_after_the_header(tmp_path):
    """SimpleITK is no oracle here: it starts four bytes early, which shifts every row."""
    path = change_header(save_with_nibabel(tmp_path / "a.nii", voxels()), vox_offset=0)
    assert_array_equal(read_volume(path).array, voxels(), strict=True)


def test_big_endian_voxels_become_native(tmp_path):
    header = nibabel.Nifti1Header(endianness=">")
    nibabel.Nifti1Image(voxels().T, np.eye(4), header, dtype="int16").to_filename(path := tmp_path / "a.nii")
    assert nibabel.load(path).get_data_dtype() == ">i2"
    assert_array_equal(read_volume(path).array, voxels(), strict=True)


@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_nifti_2(tmp_path, orientation):
    path = save_with_nibabel(tmp_path / "a.nii.gz", voxels(), IJK_TO_RAS[orientation], nibabel.Nifti2Image)
    volume = read_volume(path)
    assert_array_equal(volume.array, voxels(), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, IJK_TO_RAS[orientation], atol=1e-9)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_2d_file_is_one_slice(tmp_path, suffix):
    image = sitk.GetImageFromArray(voxels((5, 6)))
    image.SetSpacing((2, 3))
    image.SetOrigin((4, 5))
    sitk.WriteImage(image, path := tmp_path / f"a{suffix}")
    volume = read_volume(path)
    assert_array_equal(volume.array, voxels((1, 5, 6)), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, placed(np.diag([-2, -3, 1]), (-4, -5, 0)))


def test_a_2d_nifti_that_is_not_axial_keeps_its_plane(tmp_path):
    path = save_with_nibabel(tmp_path / "a.nii", voxels((5, 6)), IJK_TO_RAS["permuted"])
    assert_allclose(read_volume(path).grid.ijk_to_ras, IJK_TO_RAS["permuted"])


@pytest.mark.parametrize("suffix", [".nii", ".nrrd", ".mha"])
def test_a_trailing_axis_of_length_1_is_dropped(tmp_path, suffix):
    image = sitk.ReadImage(save_with_itk(tmp_path / "3d.nrrd", voxels()))
    sitk.WriteImage(sitk.JoinSeries([image]), path := tmp_path / f"a{suffix}")
    volume = read_volume(path)
    assert_array_equal(volume.array, voxels(), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, IJK_TO_RAS["oblique"], atol=1e-5)


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_shear_is_kept_where_slicer_keeps_it(tmp_path, suffix):
    assert_allclose(read_volume(save_with_itk(tmp_path / f"a{suffix}", voxels(), SHEARED)).grid.ijk_to_ras, SHEARED)


def test_a_shear_from_rounding_is_no_reason_to_refuse(tmp_path):
    rounded = IJK_TO_RAS["oblique"].round(3)
    path = save_with_nibabel(tmp_path / "a.nii", voxels(), rounded)
    assert_allclose(read_volume(path).grid.ijk_to_ras, rounded, atol=1e-5)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unusual_folder_names_and_upper_case_suffixes(tmp_path, suffix):
    save_with_itk(tmp_path / f"scan 1.5{suffix}", voxels())
    folder = tmp_path / "Pintér 数据" / "a b"
    folder.mkdir(parents=True)
    for file in tmp_path.glob("scan*"):
        file.rename(folder / (file.name if file.suffix == ".raw" else file.name.upper()))
    assert_array_equal(read_volume(str(folder / f"SCAN 1.5{suffix.upper()}")).array, voxels())


@pytest.mark.parametrize(("highest", "dtype"), [(17, "uint8"), (2035, "int16"), (70000, "int32")])
def test_labels_stored_as_floats_become_integers(tmp_path, highest, dtype):
    labels = np.resize([0, 3, highest], (4, 5, 6))
    path = save_with_itk(tmp_path / "a.nii", labels.astype("float32"))
    assert_array_equal(read_labels(path).array, labels.astype(dtype), strict=True)


def test_the_file_layer_does_not_import_torch(pytestconfig):
    code = "import sys, attgan.io; print('torch' in sys.modules)"
    assert (
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=pytestconfig.rootpath / "AttGANRegistration", text=True
        ).strip()
        == "False"
    )
