"""`attgan apply` resamples images and labels as SimpleITK does, and its defaults are safe."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from attgan import io
from attgan.images.label_maps import looks_like_labels
from engine.commands import apply, array_of, attgan, folded_field, refused
from files.samples import IJK_TO_RAS, ijk_to_ras_of, voxels
from files.transform_samples import (
    SHAPE,
    affine_transform,
    field_transform,
    image_on,
    saved,
    smooth_field,
    spline_transform,
)

LABELS = np.array([3, 17, 2035], np.int16)[voxels((4, 4, 5)) % 3].repeat(2, 0).repeat(3, 1).repeat(3, 2)[:7, :, :14]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Pintér 数据" / "a b"
    folder.mkdir(parents=True)
    saved(smooth_field(), folder / "warp.nii.gz")
    saved(affine_transform(), folder / "affine.mat")
    saved(image_on(voxels(SHAPE, "float32")), folder / "image.nrrd")
    return folder


@pytest.mark.parametrize("orientation", ["oblique", "left-handed"])
def test_a_chain_is_listed_from_the_fixed_side_and_lands_on_the_fields_grid(tmp_path, orientation):
    matrix = IJK_TO_RAS[orientation]
    moving = image_on(voxels((9, 11, 13), "float32"), IJK_TO_RAS["permuted"])
    files = saved(smooth_field(matrix), tmp_path / "w.nii.gz"), saved(affine_transform(), tmp_path / "a.mat")
    out = sitk.ReadImage(apply(*files, saved(moving, tmp_path / "m.mha"), "--fill", -7, to=tmp_path / "o.nrrd"))
    chain = sitk.CompositeTransform([affine_transform(), field_transform(matrix)])
    expected = array_of(sitk.Resample(moving, smooth_field(matrix), chain, sitk.sitkLinear, -7))
    assert 0 < np.mean(expected == -7) < 0.9
    assert_allclose(array_of(out), expected, atol=2e-3)
    assert_allclose(ijk_to_ras_of(out), matrix, atol=1e-5)


@pytest.mark.parametrize("make", [field_transform, spline_transform, affine_transform])
def test_a_reference_that_reaches_past_the_transform(folder, make):
    reference = image_on(np.zeros((9, 8, 15), np.uint8), IJK_TO_RAS["RAS"])
    options = "--reference", saved(reference, folder / "reference.nii"), "--fill", 0
    out = apply(saved(make(), folder / "t.h5"), folder / "image.nrrd", *options, to=folder / "o.nii.gz")
    expected = array_of(sitk.Resample(sitk.ReadImage(folder / "image.nrrd"), reference, make()))
    assert expected.any()
    assert_allclose(array_of(out), expected, atol=2e-3)


def test_an_inverted_link(folder):
    image = sitk.ReadImage(folder / "image.nrrd")
    files = folder / "warp.nii.gz", folder / "affine.mat", folder / "image.nrrd"
    chain = sitk.CompositeTransform([affine_transform().GetInverse(), field_transform()])
    out = apply(*files, "--invert", 2, "--fill", 0, to=folder / "o.nrrd")
    assert_allclose(array_of(out), array_of(sitk.Resample(image, chain)), atol=2e-3)
    out = apply(files[0], files[0], files[2], "--invert", 2, to=folder / "same.nrrd")
    assert_allclose(array_of(out)[1:-1, 1:-1, 1:-1], array_of(image)[1:-1, 1:-1, 1:-1], atol=0.3)


@pytest.mark.parametrize(
    ("options", "oracle"),
    [((), sitk.sitkNearestNeighbor), (("--interpolation", "label"), sitk.sitkLabelLinear)],
    ids=["default", "smooth"],
)
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_a_label_map_gains_no_values(folder, dtype, options, oracle):
    labels = saved(image_on(LABELS.astype(dtype)), folder / "x.nii.gz")
    out = array_of(apply(folder / "affine.mat", labels, *options, to=folder / "o.nrrd"))
    assert (out.dtype, set(out.ravel())) == (dtype, {0, 3, 17, 2035})
    assert_array_equal(out, array_of(sitk.Resample(image_on(LABELS), affine_transform(), oracle)))


def test_cubic_interpolation_within_the_range_of_the_input(folder):
    image = sitk.ReadImage(folder / "image.nrrd")
    out = apply(folder / "affine.mat", folder / "image.nrrd", "--interpolation", "cubic", to=folder / "o.nrrd")
    expected = array_of(sitk.Resample(image, affine_transform(), sitk.sitkBSpline3)).clip(0, 99)
    assert_allclose(array_of(out), expected, atol=1e-2)


@pytest.mark.parametrize(("dtype", "air"), [("int16", -1000), ("uint8", 0)])
def test_an_integer_scan_is_interpolated_and_filled_with_its_background(folder, dtype, air):
    scan = image_on(np.pad(voxels((5, 10, 12), dtype), 1, constant_values=air))
    out = array_of(apply(folder / "affine.mat", saved(scan, folder / "x.nrrd"), to=folder / "o.nrrd"))
    assert out.dtype == dtype
    assert_allclose(
        out, array_of(sitk.Resample(scan, affine_transform(), sitk.sitkLinear, air, sitk.sitkFloat64)), atol=0.501
    )


@pytest.mark.parametrize("slab", [1, 10_000, 100_000])
def test_label_maps_are_told_from_images(slab, monkeypatch):
    monkeypatch.setattr("attgan.images.label_maps._FIRST_LOOK", slab)
    k, j, i = np.indices((40, 40, 40))
    blob = 200 * np.exp(-((k - 20) ** 2 + (j - 20) ** 2 + (i - 20) ** 2) / 120)
    seeds = np.random.default_rng(0).random(k.shape) > 0.005
    parcels = np.cumsum(~seeds).reshape(k.shape)[tuple(ndimage.distance_transform_edt(seeds, return_indices=True)[1])]
    for labels in (parcels, parcels.astype(float), k // 4 * 100 + j // 4 * 10 + i // 4, blob > 50):
        assert looks_like_labels(labels)
    for image in (blob.astype(np.uint8), blob / 200, voxels(k.shape, "uint8"), np.where(blob > 50, 40, -1000)):
        assert not looks_like_labels(image)


def test_a_registrations_transform_gives_its_warped_image_and_labels(tmp_path):
    from engine.scenes import ORIENTATIONS, bend, make_grid, picture

    fixed = picture(make_grid(ORIENTATIONS["oblique"][0], (2.5, 2.5, 3)), bend)[0]
    moving, labels = picture(make_grid(ORIENTATIONS["left-handed"][0], (2.5, 2.5, 2.5)))
    names = [tmp_path / f"{name}.nrrd" for name in ("fixed", "moving", "labels")]
    for volume, name in zip((fixed, moving, labels), names, strict=True):
        io.write_volume(volume, name)
    out = tmp_path / "out"
    assert attgan("register", *names[:2], "--moving-labels", names[2], "--method", "refine", "-o", out) == 0
    warped = array_of(apply(out / "transform.nrrd", names[1], to=tmp_path / "a.nrrd"))
    assert_allclose(warped, array_of(out / "warped.nrrd"), atol=1e-4 * moving.array.max())
    assert_array_equal(array_of(apply(out, names[2], to=tmp_path / "b.nrrd")), array_of(out / "labels.nrrd"))
    by_folder = apply(out, names[0], "--invert", 1, to=tmp_path / "c.nrrd")
    assert_array_equal(array_of(by_folder), array_of(apply(out / "inverse.nrrd", names[0], to=tmp_path / "d.nrrd")))
    (out / "inverse.nrrd").write_bytes(b"only the direction that is needed is read")
    assert_array_equal(array_of(apply(out, names[2], to=tmp_path / "e.nrrd")), array_of(out / "labels.nrrd"))


def test_doubtful_results_come_with_a_warning(folder, capsys):
    apply(folder / "affine.mat", folder / "image.nrrd", to=folder / "cropped.nrrd")
    assert "of the input falls outside the output's grid" in capsys.readouterr().err
    apply(folded_field(folder / "fold.nrrd"), folder / "image.nrrd", "--invert", 1, to=folder / "o.nrrd")
    assert "An inverted transform folds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("affine.mat image.nrrd -o warp.nii.gz", "this file exists"),
        ("affine.mat image.nrrd -o image.nrrd --overwrite", "one of the inputs"),
        ("warp.nii.gz image.nrrd -o warp.nii.gz --overwrite", "one of the inputs"),
        ("affine.mat image.nrrd -o new/o.png", "ends in .nrrd"),
        ("affine.mat image.nrrd -o image.nrrd/o.nrrd", "cannot write there"),
        ("affine.mat image.nrrd -o .", "this is a folder"),
        ("affine.mat image.nrrd -o o.nrrd --invert 2", "numbered from 1 to 1"),
        ("affine.mat missing.nrrd -o o.nrrd", "no such file"),
        ("image.nrrd affine.mat -o o.nrrd", "an image with one value in each voxel, not a transform"),
        ("affine.mat warp.nii.gz -o o.nrrd", "a vector of 3 values"),
        ("affine.mat bytes.nrrd -o o.nrrd --fill -1", "its fill cannot be -1"),
        ("affine.mat warp.nii.gz image.nrrd -o o.nrrd", "would shear its grid"),
        ("far.tfm image.nrrd -o o.nrrd", "give the fixed image as --reference"),
    ],
)
def test_bad_input(folder, capfd, monkeypatch, line, cause):
    monkeypatch.chdir(folder)
    saved(image_on(voxels(SHAPE, "uint8")), "bytes.nrrd")
    saved(sitk.TranslationTransform(3, (1000, 0, 0)), "far.tfm")
    assert cause in refused(capfd, folder, "apply", *line.split())


def test_overwrite_replaces_the_output(folder):
    (folder / "O.NRRD").write_text("earlier")
    out = apply(folder / "affine.mat", folder / "image.nrrd", "--overwrite", to=folder / "O.NRRD")
    assert io.read_volume(out).grid.shape == SHAPE


def test_neither_command_imports_torch(folder, pytestconfig):
    script = (
        "import sys; sys.path[0] = sys.argv[1]; from attgan.cli.main import main\n"
        "assert main('apply warp.nii.gz image.nrrd -o o.nrrd'.split()) == 0\n"
        "assert main('inspect warp.nii.gz --fixed image.nrrd --moving o.nrrd -o d --repair r.nrrd'.split()) == 0\n"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, pytestconfig.rootpath / "AttGANRegistration"], cwd=folder, check=True)
