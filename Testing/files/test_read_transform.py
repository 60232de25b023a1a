"""Transform files move points as SimpleITK does, inside their grid and beyond it."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import read_transform, write_results
from files.registration import BEND, LINEAR, registration
from files.samples import IJK_TO_RAS, LPS
from files.transform_samples import (
    SHAPE,
    affine_transform,
    by_itk,
    field_transform,
    image_on,
    probes,
    saved,
    smooth_field,
    spline_transform,
)

FLAT = IJK_TO_RAS["left-handed"]
KINDS = {
    "affine": affine_transform,
    "rigid": lambda: sitk.Euler3DTransform((1, 2, 3), 0.1, 0.2, 0.3, (4, 5, 6)),
    "shift": lambda: sitk.TranslationTransform(3, (3, 5, 7)),
    "spline": spline_transform,
    "field": field_transform,
    "composite": lambda: sitk.CompositeTransform([spline_transform(), affine_transform(), field_transform()]),
}
FAR = np.array([[150.0, -90, 120], [-60, 70, -80]])


@pytest.mark.parametrize("suffix", [".tfm", ".h5"])
@pytest.mark.parametrize("kind", KINDS)
def test_itk_transforms(tmp_path, kind, suffix):
    transform = KINDS[kind]()
    chain = read_transform(saved(transform, tmp_path / f"Pintér 数据{suffix}"))
    assert_allclose(chain(probes()), by_itk(transform, probes()), atol=1e-5)


@pytest.mark.parametrize("suffix", [".mat", ".txt", ".H5"])
def test_other_suffixes(tmp_path, suffix):
    path = saved(affine_transform(), tmp_path / f"a{suffix.lower()}").rename(tmp_path / f"b{suffix}")
    assert_allclose(read_transform(path)(FAR), by_itk(affine_transform(), FAR), atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "parameters", "fixed"),
    [
        ("MatrixOffsetTransformBase_float", "1 0.5 0 0 1 0 0 0 2 4 5 6", "1 2 3"),
        ("QuaternionRigidTransform_double", "0 0.6 0 0.8 4 5 6", "1 2 3"),
        ("Euler3DTransform_double", "0.1 0.2 0.3 4 5 6", "1 2 3 1"),
        ("IdentityTransform_double", "", ""),
    ],
)
def test_rarer_linear_classes_with_windows_line_ends(tmp_path, kind, parameters, fixed):
    text = f"Transform: {kind}_3_3\nParameters: {parameters}\nFixedParameters: {fixed}\n"
    (path := tmp_path / "a.txt").write_text(text, newline="\r\n")
    assert_allclose(read_transform(path)(FAR), by_itk(sitk.ReadTransform(str(path)), FAR), atol=1e-9)


@pytest.mark.parametrize("suffix", [".nrrd", ".nii", ".nii.gz", ".mha"])
@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_fields(tmp_path, orientation, suffix):
    matrix = IJK_TO_RAS[orientation]
    chain = read_transform(saved(smooth_field(matrix), tmp_path / f"warp{suffix}"))
    assert_allclose(chain(probes(matrix)), by_itk(field_transform(matrix), probes(matrix)), atol=1e-5)


def test_a_nifti_with_intent_1006_holds_ras_vectors(tmp_path):
    image = nibabel.Nifti1Image(np.tile(np.float32([3, 5, 7]), (4, 4, 4, 1, 1)), IJK_TO_RAS["LAS"])
    image.header.set_intent(1006)
    image.to_filename(tmp_path / "warp.nii")
    point = IJK_TO_RAS["LAS"][:3, 3]
    assert_allclose(read_transform(tmp_path / "warp.nii")(point) - point, [3, 5, 7], atol=1e-5)


@pytest.mark.parametrize("name", ["field.nii.gz", "field.nrrd", "field.mha", "field.h5", "spline.tfm", "rigid.mat"])
def test_2d_transforms_hold_in_every_slice(tmp_path, name):
    kinds = {"field": field_transform(FLAT, (12, 14)), "spline": spline_transform(FLAT, (12, 14))}
    transform = kinds.get(name.split(".")[0], sitk.Euler2DTransform((1, 2), 0.3, (4, 5)))
    is_image = name.endswith((".gz", ".nrrd", ".mha"))
    chain = read_transform(saved(smooth_field(FLAT, (12, 14)) if is_image else transform, tmp_path / name))
    points = probes(FLAT, (12, 14))
    assert_allclose(chain(points), by_itk(transform, points), atol=1e-5)
    inner = probes(FLAT, (12, 14), margin=0) * [1, 1, 0]
    assert_allclose(chain.as_mapping()(inner), by_itk(transform, inner), atol=0.03)


def test_one_field_among_matrices_becomes_a_mapping_without_resampling(tmp_path):
    shift = sitk.TranslationTransform(3, (0.3, 0.2, 0.1))
    transform = sitk.CompositeTransform([affine_transform(), field_transform(), shift])
    mapping = read_transform(saved(transform, tmp_path / "a.h5")).as_mapping(Grid((2, 2, 2), np.eye(4)))
    assert mapping.field.grid.shape == SHAPE
    assert_allclose(mapping(probes(margin=-1)), by_itk(transform, probes(margin=-1)), atol=1e-5)


def test_an_affine_that_is_baked_into_a_field_is_split_off(tmp_path):
    points = Grid.from_ijk(SHAPE, IJK_TO_RAS["oblique"]).points()
    vectors = (by_itk(affine_transform(), points) - points) * LPS
    mapping = read_transform(saved(image_on(vectors), tmp_path / "a.nrrd")).as_mapping()
    assert np.abs(mapping.field.steps).max() < 1e-4
    assert_allclose(mapping(FAR), by_itk(affine_transform(), FAR), atol=1e-3)


def test_a_spline_is_sampled_on_the_given_grid_or_its_own_domain(tmp_path):
    chain, grid = (
        read_transform(saved(spline_transform(), tmp_path / "a.tfm")),
        Grid.from_ijk(SHAPE, IJK_TO_RAS["oblique"]),
    )
    assert_allclose(chain.as_mapping(grid)(grid.points()), by_itk(spline_transform(), grid.points()), atol=1e-5)
    assert_allclose(chain.as_mapping()(probes(margin=0)), by_itk(spline_transform(), probes(margin=0)), atol=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_an_inverted_chain_leads_back(tmp_path, kind):
    chain, points = read_transform(saved(KINDS[kind](), tmp_path / "a.h5")), probes(margin=-2.5)
    assert_allclose(chain.inverted()(by_itk(KINDS[kind](), points)), points, atol=5e-3)


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz", "h5"])
def test_our_fields_follow_their_linear_part_beyond_the_grid(tmp_path, suffix):
    write_results(tmp_path, *registration(), transform_format=suffix)
    landed = (FAR + BEND) @ LINEAR[:3, :3].T + LINEAR[:3, 3]
    for path in (tmp_path, tmp_path / f"transform.{suffix}"):
        assert_allclose(read_transform(path)(FAR), landed, atol=1e-3)
        assert_allclose(read_transform(path).inverted()(landed), FAR, atol=1e-2)
        assert_allclose(read_transform(path).as_mapping().linear, LINEAR, atol=1e-9)
    assert_allclose(read_transform(tmp_path / f"inverse.{suffix}")(landed), FAR, atol=1e-3)


def test_our_nrrd_reads_as_in_itk_and_is_refused_when_cut_short(tmp_path):
    write_results(tmp_path, *registration())
    field = tmp_path / "transform.nrrd"
    sitk.WriteImage(sitk.ReadImage(field), tmp_path / "packed.nrrd", useCompression=True)
    plain, packed = (read_transform(it).as_mapping().field.steps for it in (field, tmp_path / "packed.nrrd"))
    np.testing.assert_array_equal(plain, packed)
    field.write_bytes(field.read_bytes()[:-1])
    with pytest.raises(InputError, match="truncated"):
        read_transform(field)


def test_our_nrrd_is_known_by_its_header_when_moved_and_by_its_folder_when_old(tmp_path):
    write_results(tmp_path / "out", *registration())
    field, landed = tmp_path / "out" / "transform.nrrd", (FAR + BEND) @ LINEAR[:3, :3].T + LINEAR[:3, 3]
    (tmp_path / "moved.nrrd").write_bytes(field.read_bytes())
    assert_allclose(read_transform(tmp_path / "moved.nrrd")(FAR), landed, atol=1e-3)
    image = sitk.ReadImage(str(field))
    assert image.EraseMetaData("attgan_linear_part")
    assert_allclose(read_transform(saved(image, field))(FAR), landed, atol=1e-3)
    assert_allclose(read_transform(saved(image, field.with_name("other.nrrd")))(FAR), FAR)
