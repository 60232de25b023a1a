"""An image in memory reads as its file does, and what comes back lies on it in its own library's terms."""

import ants
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import attgan
from api.libraries import QUICK, READERS, TYPES, load, place, voxels
from attgan import Grid, Volume, io
from attgan.geometry import Mapping

STAY = Mapping(np.eye(4))
VALUES = np.random.default_rng(0).integers(-900, 900, (9, 10, 11)).astype(np.int16)
OBLIQUE = nibabel.affines.from_matvec(Rotation.from_rotvec([0.2, -0.3, 0.5]).as_matrix() * [0.7, 0.9, 3], [5, -60, 7])


def nifti(array=VALUES, affine=OBLIQUE, **fields):
    image = nibabel.Nifti1Image(array, affine)
    for name, value in fields.items():
        image.header[name] = value
    return image


def with_a_wrong_sform():
    """As in ACDC: pixdim is right."""
    return nifti(affine=np.diag([-1.0, -1, 1, 1]), pixdim=[1, 1.5, 1.5, 10, 1, 1, 1, 1])


IMAGES = {
    "oblique.nii.gz": nifti,
    "flipped.nii": lambda: nifti(affine=OBLIQUE * [-1, 1, 1, 1]),
    "planar.nii": lambda: nifti(VALUES[..., 0], np.diag([0.5, 2, 1, 1])),
    "one slice.nii": lambda: nifti(VALUES[..., :1]),
    "trailing.nii": lambda: nifti(VALUES[..., None]),
    "metres.nii": lambda: nifti(affine=OBLIQUE * [[1e-3], [1e-3], [1e-3], [1]], xyzt_units=1),
    "scaled.nii": lambda: nifti(scl_slope=0.37, scl_inter=11),
    "sform.nii": with_a_wrong_sform,
}
ONLY_NIBABEL = {
    "two.nii": lambda: nibabel.Nifti2Image(VALUES, OBLIQUE),
    "pair.img": lambda: nibabel.Nifti1Pair(VALUES, OBLIQUE),
    "brain.mgz": lambda: nibabel.MGHImage(VALUES, OBLIQUE),
    "analyze.img": lambda: nibabel.AnalyzeImage(VALUES, np.diag([1.0, 2, 3, 1])),
    "sheared.nii": lambda: nifti(affine=np.array([[1, 0, 0, 0], [0, 1, 0.5, 0], [0, 0, 2, 0], [0, 0, 0, 1]])),
}
CASES = [(library, name) for library in READERS for name in IMAGES] + [("nibabel", name) for name in ONLY_NIBABEL]


@pytest.mark.parametrize(("library", "name"), CASES)
def test_an_image_reads_as_its_file_and_comes_back_in_its_place(library, name, tmp_path):
    (IMAGES | ONLY_NIBABEL)[name]().to_filename(tmp_path / name)
    image = load(library, tmp_path / name)
    held, stored = io.read_volume(image), io.read_volume(tmp_path / name)
    assert_allclose(held.grid.index_to_world, stored.grid.index_to_world, atol=1e-5)
    assert_allclose(held.array, stored.array, atol=1e-4)

    back = attgan.apply(STAY, image, interpolation="nearest")
    assert place(back) == place(image)
    assert_allclose(voxels(back), voxels(image), atol=1e-4)


@pytest.mark.parametrize("name", [name for name in IMAGES | ONLY_NIBABEL if name != "scaled.nii"])
def test_a_nibabel_image_that_was_never_saved_reads_as_its_file(name, tmp_path):
    image = (IMAGES | ONLY_NIBABEL)[name]()
    header = image.header.binaryblock
    held = io.read_volume(image)
    assert image.header.binaryblock == header
    image.to_filename(tmp_path / name)
    stored = io.read_volume(tmp_path / name)
    assert_array_equal(held.grid.index_to_world, stored.grid.index_to_world)
    assert_array_equal(held.array, stored.array)


@pytest.mark.parametrize("library", READERS)
def test_a_registration_of_images_is_that_of_their_files(library, files, result):
    images = {role: load(library, path) for role, path in files.items()}
    before = {role: voxels(image) for role, image in images.items()}
    found = attgan.register(**images, **QUICK)
    assert_array_equal(found.transform.forward.field.steps, result.transform.forward.field.steps)
    for name in ("warped", "labels", "jacobian"):
        assert place(getattr(found, name)) == place(images["fixed"])
        assert_array_equal(voxels(getattr(found, name)), getattr(result, name).array)
    assert voxels(found.labels).dtype.kind in "iu"
    for role, image in images.items():
        assert_array_equal(voxels(image), before[role])


@pytest.mark.parametrize("library", ["SimpleITK", "nibabel", "ants"])
def test_with_mixed_types_each_result_has_the_type_of_what_was_carried(library, tmp_path, files):
    grid = Grid.from_ijk((20, 24, 22), OBLIQUE * [9, 8, 3, 1] - np.outer([1, 1, 1, 0], [0, 0, 0, 50]))
    io.write_volume(
        attgan.apply(STAY, files["fixed"], reference=Volume(np.zeros(grid.shape), grid)), tmp_path / "a.nii"
    )
    moving = load(library, files["moving"])
    found = attgan.register(tmp_path / "a.nii", moving, moving_labels=files["moving_labels"], method="rigid")
    assert list(map(type, (found.warped, found.jacobian, found.labels))) == [TYPES[library], TYPES[library], Volume]
    assert_allclose(io.read_volume(found.warped).grid.index_to_world, grid.index_to_world, atol=1e-4)
    assert place(attgan.apply(found, found.warped, invert=True)) == place(moving)


def test_a_planar_pair_stays_planar(files):
    fixed, moving = (sitk.ReadImage(str(files[side]))[:, :, 12] for side in ("fixed", "moving"))
    warped = attgan.register(fixed, moving, method="rigid").warped
    assert (sitk.Cast(warped, sitk.sitkFloat32) - sitk.Cast(fixed, sitk.sitkFloat32)).GetDimension() == 2


@pytest.mark.parametrize("dtype", [">i2", "bool", "float16", "int64"])
def test_any_array_of_numbers_will_do_and_none_is_shared(dtype):
    array = VALUES.astype(dtype)[::-1, :, ::2]
    array.flags.writeable = False
    for image in (Volume(array, Grid(array.shape, OBLIQUE)), nibabel.Nifti1Image(array, OBLIQUE, nifti().header)):
        back = attgan.apply(STAY, image, interpolation="nearest")
        assert_array_equal(voxels(back), voxels(image))
        own = back.array if isinstance(back, Volume) else back.dataobj
        assert own.flags.writeable
        assert not np.shares_memory(own, array)


def test_ants_keeps_negative_labels_and_doubles(files, result):
    labels = load("ants", files["moving_labels"]) * -1
    carried = attgan.register(files["fixed"], files["moving"], moving_labels=labels, method="rigid").labels
    assert carried.min() == labels.min() < 0
    double = ants.from_numpy(np.zeros((9, 9, 9))).clone("double")
    double.view()[...] = np.random.default_rng(0).random(double.shape)
    assert_array_equal(attgan.apply(STAY, double, interpolation="nearest").numpy(), double.numpy())


@pytest.mark.parametrize("library", ["SimpleITK", "nibabel"])
def test_a_dose_stays_a_dose(library, files, result, tmp_path):
    attgan.apply(STAY, files["moving"], dose=True, output=tmp_path / "dose.nii")
    dose = attgan.apply(result, load(library, tmp_path / "dose.nii"))
    with pytest.raises(attgan.InputError, match="a dose is filled with 0"):
        attgan.apply(result, dose, fill=1)
