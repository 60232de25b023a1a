"""Label maps that were saved from floats under an integer header, and so have a scale factor."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from scipy import ndimage

from attgan import io
from engine.commands import apply, array_of, refused
from files.every_format import AXIAL
from files.samples import save_with_itk, voxels
from files.transform_samples import saved

PATCHES = np.kron(np.arange(27).reshape(3, 3, 3) % 5, np.ones((4, 4, 4), int))
KINDS = [
    ((0, 1, 4, 17, 207), "int16"),
    ((0, 3, 17, 1002, 2035), "int16"),
    ((0, 2, 41, 11101, 12175), "uint16"),
    ((0, 1, 2, 3, 4), "uint8"),
    ((0, 4, 11, 95, 207), "uint8"),
]


def scaled(path, values, dtype):
    image = nibabel.Nifti1Image(values.T.astype(float), AXIAL)
    image.set_data_dtype(dtype)
    image.to_filename(path)
    return path


@pytest.fixture
def turn(tmp_path):
    return saved(sitk.Euler3DTransform((7, 8, 11), 0.1, 0.2, 0.1), tmp_path / "turn.tfm")


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize(("values", "dtype"), KINDS)
def test_they_are_read_and_carried_as_their_whole_twin(tmp_path, turn, values, dtype, converted):
    labels = np.take(values, PATCHES)
    path = scaled(tmp_path / "a.nii.gz", labels, dtype)
    if converted:
        path = saved(sitk.ReadImage(path), tmp_path / "a.nrrd")
    assert not np.array_equal(io.read_volume(path).array, labels)
    assert_array_equal(io.read_labels(path).array, labels)
    assert_array_equal(io.read_structures(path)[0].labels.array, labels)
    assert_array_equal(io.read_mask(path).array, labels > 0)
    twin = save_with_itk(tmp_path / "twin.nrrd", labels.astype(np.int16), AXIAL)
    carried = array_of(apply(turn, path, to=tmp_path / "a_out.nrrd"))
    assert carried.dtype.kind in "iu"
    assert_array_equal(carried, array_of(apply(turn, twin, to=tmp_path / "twin_out.nrrd")))


def test_a_sequence_of_them_gets_no_new_value(tmp_path, turn):
    frames = np.take([0, 4, 17, 41, 2035], [0 * PATCHES, PATCHES, PATCHES[::-1]])
    out = apply(turn, scaled(tmp_path / "a.nii", frames, "int16"), to=tmp_path / "b.nii")
    assert np.unique(array_of(out)).tolist() == [0, 4, 17, 41, 2035]


def test_slices_may_each_have_had_their_own_factor(tmp_path):
    values = PATCHES * np.linspace(0.9997, 1.0003, 12)[:, None, None]
    assert_array_equal(io.read_labels(save_with_itk(tmp_path / "a.nrrd", values)).array, PATCHES)


def test_labels_that_8_bits_could_not_hold_are_refused(tmp_path, turn, refusal, capfd):
    path = scaled(tmp_path / "a.nii", np.take([0, 3, 17, 1002, 2035], PATCHES), "uint8")
    assert "only whole numbers" in refusal(io.read_labels, path)
    assert "lost its values" in refused(capfd, tmp_path, "apply", turn, path, "-o", tmp_path / "b.nrrd")


def test_a_scaled_image_is_a_mask_only_where_it_is_not_0(tmp_path):
    stripped = (PATCHES > 1) * (voxels(PATCHES.shape) - 30.4) * np.linspace(9, 11, 12)
    path = scaled(tmp_path / "a.nii", stripped, "int16")
    assert io.read_volume(path).array.all()
    assert_array_equal(io.read_mask(path).array, PATCHES > 1)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (voxels(PATCHES.shape) * 7.31, "int16"),
        (voxels(PATCHES.shape) * 3.3, "uint8"),
        (PATCHES * 1.3, "int16"),
        (PATCHES * 0.0004, "int16"),
        (ndimage.shift(PATCHES * 4.0, 0.3, order=1), "int16"),
    ],
    ids=["scan", "scan of 8 bits", "phantom", "small values", "interpolated"],
)
def test_other_scaled_values_are_no_labels(tmp_path, turn, refusal, capfd, values, dtype):
    path = scaled(tmp_path / "a.nii", values, dtype)
    assert "only whole numbers" in refusal(io.read_labels, path)
    apply(turn, path, to=tmp_path / "b.nrrd")
    assert "an image, linear" in capfd.readouterr().out
