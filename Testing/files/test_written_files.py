"""SimpleITK reads from the written files what the engine meant."""

import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Transform, Volume, transform_points
from attgan.io import read_points, read_volume, write_results, write_volume
from files.registration import BEND, LINEAR, registration
from files.samples import IJK_TO_RAS, LPS, SHEARED, ijk_to_ras_of, placed, voxels


def through_itk(path, ras_points):
    if path.suffix in (".h5", ".tfm"):
        transform = sitk.ReadTransform(str(path))
    else:
        transform = sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64))
    return np.array([transform.TransformPoint(point) for point in (ras_points * LPS).tolist()]) * LPS


@pytest.mark.parametrize("suffix", [".nrrd", ".nii", ".nii.gz", ".mha"])
@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_a_volume_in_every_orientation_and_format(tmp_path, orientation, suffix):
    write_volume(Volume(voxels(), Grid.from_ijk((4, 5, 6), IJK_TO_RAS[orientation])), path := tmp_path / f"a{suffix}")
    image = sitk.ReadImage(path)
    assert_array_equal(sitk.GetArrayFromImage(image), voxels(), strict=True)
    assert_allclose(ijk_to_ras_of(image), IJK_TO_RAS[orientation], atol=1e-5)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".NRRD", ".NII.GZ", ".MHA"])
def test_a_one_slice_mask_under_an_unusual_name(tmp_path, suffix):
    mask = (voxels((6, 5, 1)) > 50).T
    path = tmp_path / "Pintér 数据" / f"A b{suffix}"
    write_volume(Volume(mask, Grid.from_ijk(mask.shape, IJK_TO_RAS["oblique"])), path)
    volume = read_volume(path)
    assert_array_equal(volume.array, mask.astype("uint8"), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, IJK_TO_RAS["oblique"], atol=1e-5)


@pytest.mark.parametrize(("name", "cause"), [("a.png", "ends in .nrrd"), ("a.nii.gz", "shear")])
def test_a_volume_that_the_format_cannot_hold_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_volume(Volume(voxels(), Grid.from_ijk((4, 5, 6), SHEARED)), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("transform_format", ["nrrd", "nii.gz", "h5"])
@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_transforms_move_points_as_the_engine_does(tmp_path, orientation, transform_format):
    inputs, result = registration(IJK_TO_RAS[orientation])
    write_results(tmp_path, inputs, result, transform_format=transform_format)
    fixed, moving = (volume.grid.points().reshape(-1, 3) for volume in (inputs.fixed, inputs.moving))
    forward, inverse = (tmp_path / f"{stem}.{transform_format}" for stem in ("transform", "inverse"))
    assert_allclose(through_itk(forward, fixed), transform_points(LINEAR, fixed + BEND), atol=1e-4)
    assert_allclose(through_itk(inverse, moving), transform_points(np.linalg.inv(LINEAR), moving) - BEND, atol=1e-4)
    assert_allclose(through_itk(tmp_path / "affine.tfm", fixed), transform_points(LINEAR, fixed), atol=1e-9)


@pytest.mark.parametrize("shape", [(4, 5, 6), (1, 5, 3)])
def test_a_known_shift_is_saved_as_raw_float32_lps_millimetres(tmp_path, shape):
    inputs, result = registration(IJK_TO_RAS["RAS"], shape)
    shift = placed(np.eye(3), (3, 5, 7))
    write_results(tmp_path, inputs, replace(result, transform=Transform(Mapping(shift), Mapping(np.linalg.inv(shift)))))
    field = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "transform.nrrd"))
    assert_array_equal(field, np.full((*shape, 3), [-3, -5, 7], np.float32), strict=True)
    assert b"encoding: raw" in (tmp_path / "transform.nrrd").read_bytes()


@pytest.mark.parametrize("image_format", ["nrrd", "nii.gz"])
def test_images_points_and_extras(tmp_path, capfd, image_format):
    inputs, result = registration()
    extras = {"moving.nrrd": inputs.moving, "picture.png": b"pixels"}
    write_results(tmp_path, inputs, result, image_format=image_format, extras=extras)
    assert capfd.readouterr() == ("", "")
    images = {f"{stem}.{image_format}": getattr(result, stem) for stem in ("warped", "jacobian", "labels")}
    for name, volume in {**images, "moving.nrrd": inputs.moving}.items():
        image = sitk.ReadImage(tmp_path / name)
        assert_array_equal(sitk.GetArrayFromImage(image), volume.array, strict=True)
        assert_allclose(ijk_to_ras_of(image), volume.grid.ijk_to_ras, atol=1e-5)
    assert (tmp_path / "picture.png").read_bytes() == b"pixels"
    (markup,) = json.loads((tmp_path / "points.mrk.json").read_bytes())["markups"]
    assert (markup["coordinateSystem"], markup["controlPoints"][0]["position"]) == ("LPS", [-1, -2, 3])
    assert read_points(tmp_path / "points.mrk.json").names == result.points.names


def test_the_report_is_strict_json_and_lists_the_files(tmp_path):
    inputs, result = registration()
    report = {"format_version": 1, "quality": {"dice": [np.float32(0.5), np.nan], "folds": np.int64(0), "top": np.inf}}
    write_results(tmp_path, inputs, replace(result, report=report))
    saved = json.loads((tmp_path / "report.json").read_bytes())
    assert sorted(saved.pop("files")) == sorted(path.name for path in tmp_path.iterdir())
    assert {*saved.pop("attgan_checksums"), "report.json"} == {path.name for path in tmp_path.iterdir()}
    assert saved == {"format_version": 1, "quality": {"dice": [0.5, None], "folds": 0, "top": None}}
