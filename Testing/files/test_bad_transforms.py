"""A transform that cannot be read rightly is refused with its true cause."""

import h5py
import nibabel
import numpy as np
import pytest

from attgan.io import read_transform
from files.samples import voxels
from files.transform_samples import affine_transform, field_transform, image_on, saved, smooth_field

AFFINE = "Transform: AffineTransform_double_3_3\nParameters: {} 0 0 0 1 0 0 0 1 0 0 0\nFixedParameters: 0 0 0\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("TransformParameters.0.txt", '(Transform "BSplineTransform")\n(NumberOfParameters 3)\n', "Elastix"),
        ("flirt.mat", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "FSL"),
        ("matrix.txt", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "FSL"),
        ("empty.tfm", "#Insight Transform File V1.0\n", "not an ITK transform"),
        ("two.tfm", AFFINE.format(1) + AFFINE.format(2), "several transforms"),
        ("flat.tfm", AFFINE.format(0), "flattens space"),
        ("short.tfm", AFFINE.format(1).replace("1 0 0 0\n", "\n"), "damaged"),
        ("cut.tfm", AFFINE.format(2).partition("Fixed")[0], "damaged"),
        ("tps.tfm", AFFINE.format(1).replace("Affine", "ThinPlateSplineKernel"), "damaged"),
        ("elastic.tfm", AFFINE.format(1).replace("Affine", "ElasticBodySplineKernel"), "is not supported"),
        ("new.tfm", AFFINE.format(1).replace("Affine", "Unheard"), "UnheardTransform is not supported"),
        ("4d.tfm", AFFINE.format(1).replace("3_3", "4_4"), "2D or 3D"),
        ("nan.tfm", AFFINE.format("nan"), "not numbers"),
        ("word.tfm", AFFINE.format("one"), "damaged"),
        ("centre.tfm", AFFINE.format(1).removesuffix(" 0\n"), "damaged"),
        ("text.h5", AFFINE.format(1), "not an ITK transform"),
        ("register.lta", "type = 1\n", "not supported for transforms"),
    ],
)
def test_text_files(tmp_path, refusal, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in refusal(read_transform, tmp_path / name)


@pytest.mark.parametrize("name", ["a.h5", "a.tfm", "a.mat", "a.nrrd", "a.nii.gz", "a.mha"])
def test_truncated_files(tmp_path, refusal, name):
    whole = {"a.h5": field_transform, "a.tfm": field_transform, "a.mat": affine_transform}.get(name, smooth_field)()
    path = saved(whole, tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in refusal(read_transform, path)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("TransformGroup", None),  # as in any other program's HDF5 file
        ("TransformGroup", [1.0]),
        ("TransformGroup/0", None),
        ("TransformGroup/0/TransformType", [3]),
        ("TransformGroup/0/TransformParameters", None),
        ("TransformGroup/0/TransformParameters", [1.0, 2.0]),
        ("TransformGroup/0/TransformParameters", ["a", "b"]),
        ("TransformGroup/0/TransformFixedParameters", [1.0] * 17),
        ("TransformGroup/0/TransformFixedParameters", [1e9] * 18),
    ],
)
def test_foreign_and_damaged_hdf5_files(tmp_path, refusal, key, value):
    with h5py.File(path := saved(field_transform(), tmp_path / "a.h5"), "r+") as file:
        del file[key]
        if value:
            file[key] = value
    assert "not an ITK transform file, or it is truncated or damaged" in refusal(read_transform, path)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (voxels(), "one value in each voxel"),
        (voxels((4, 5, 6, 3), "uint8"), "a colour"),
        (voxels((4, 5, 6, 2), "float32"), "2 values"),
        (np.full((4, 5, 6, 3), np.nan), "not numbers"),
    ],
)
def test_images_that_are_no_fields(tmp_path, refusal, array, cause):
    assert cause in refusal(read_transform, saved(image_on(array), tmp_path / "a.nrrd"))


@pytest.mark.parametrize(
    ("shape", "intent", "name", "cause"),
    [
        ((4, 4, 4), 0, "", "one value in each voxel"),
        ((4, 4, 4, 3), 0, "", "FSL"),
        ((4, 4, 4, 1, 3), 0, "", "RAS (1006) or LPS (1007)"),
        ((4, 4, 4, 1, 3), 1007, "NREG_TRANS", "NiftyReg"),
    ],
)
def test_nifti_fields_of_other_conventions(tmp_path, refusal, shape, intent, name, cause):
    image = nibabel.Nifti1Image(np.zeros(shape, np.float32), np.eye(4))
    image.header.set_intent(intent, name=name)
    image.to_filename(tmp_path / "a.nii")
    assert cause in refusal(read_transform, tmp_path / "a.nii")


def test_a_measurement_frame_is_taken_only_if_it_is_lps(tmp_path, refusal):
    path = saved(smooth_field(), tmp_path / "a.nrrd")
    plain = path.read_bytes()
    path.write_bytes(plain.replace(b"\n\n", b"\nmeasurement frame: (1,0,0) (0,1,0) (0,0,1)\n\n", 1))
    assert len(read_transform(path).warps) == 1
    path.write_bytes(plain.replace(b"\n\n", b"\nmeasurement frame: (-1,0,0) (0,-1,0) (0,0,1)\n\n", 1))
    assert "measurement frame" in refusal(read_transform, path)
