"""Tilted gantries, several slice spacings, and NIfTI headers that place an image in two ways."""

import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from attgan.geometry import Field, Grid, Mapping
from attgan.io.images.itk_writing import write_field
from attgan.io.images.volumes import read_reference
from engine.commands import apply, array_of, attgan
from files.dicom_samples import save_volume, text
from files.samples import IJK_TO_RAS, LPS, SHEARED, ijk_to_ras_of, placed, save_with_itk, save_with_nibabel, voxels
from files.transform_samples import saved

TILT = np.radians(18)
ROW, DOWN = np.array([1.0, 0, 0]), np.array([0, np.cos(TILT), -np.sin(TILT)])
TWO_SPACINGS = [2] * 8 + [4] * 6
UID = "1.2.3.99.1"


def head(points):
    """Hounsfield units at RAS points."""
    blobs = [((0, 0, 0), 11, 1040), ((6, -5, 3), 4, 500), ((-5, 4, -6), 4, 300)]
    return sum(top * np.exp(-((points - at) ** 2).sum(-1) / (2 * size**2)) for at, size, top in blobs) - 1000


def series(folder, gaps, values=head):
    """The table moves along S, while the slices lean."""
    corners = -23 * (ROW + DOWN) + np.outer(np.cumsum([0, *gaps]) - 20, [0, 0, 1])
    j, i = np.indices((24, 24))[..., None]
    points = (corners[:, None, None] + 2 * (i * ROW + j * DOWN)) * LPS
    tags = {"ImageOrientationPatient": text([*ROW, *DOWN]), "PixelSpacing": [2, 2], "FrameOfReferenceUID": UID}
    array = np.rint(values(points)).astype(np.int16)
    save_volume(folder, array, lambda k: {"ImagePositionPatient": text(corners[k]), **tags})
    return folder


def ramp(points):
    return points @ [3, -7, 20]


def as_itk_reads(path):
    image = sitk.ReadImage(path)
    return array_of(image), Grid.from_ijk(image.GetSize()[::-1], ijk_to_ras_of(image)).points()


@pytest.fixture
def identity(tmp_path):
    return saved(sitk.AffineTransform(3), tmp_path / "identity.tfm")


@pytest.mark.parametrize(
    "gaps",
    [TWO_SPACINGS, [4] * 3 + [1.5] * 5 + [4] * 4, [3] * 5 + [0.8] + [5] * 5, [2] * 20 + [2.09] * 20],
    ids=["thin and thick", "thin between", "blocks that nearly meet", "a small change"],
)
def test_uneven_slices_are_resampled_in_their_true_places(tmp_path, gaps):
    volume = io.read_volume(series(tmp_path, gaps, ramp))
    assert_allclose(volume.array, ramp(volume.grid.points()), atol=1.1)
    assert (volume.grid.shape[0] - 1) * volume.grid.spacing[0] == pytest.approx(sum(gaps))
    assert 0.9 < volume.grid.spacing[0] / min(gap for gap in gaps if gap > 1) < 1.05
    assert "was resampled" in volume.notices[0]
    assert_array_equal(io.read_grid(tmp_path).ijk_to_ras, volume.grid.ijk_to_ras)


@pytest.mark.parametrize(
    "gaps",
    [
        [2, 2, 2, 4, 2, 2],
        [4, 2, 2, 2, 2],
        [2, 4, 2, 2, 4, 2, 6, 2],
        [2, 2, 4, 4, 4, 2, 2],
        [2, 2, 2, 4, 4],
        [2, 4, 2, 2, 2, 4, 4, 4, 4],
        [2, 2, 2, 2, 4, 4, 8, 4, 4],
    ],
    ids=str,
)
def test_lone_and_scattered_gaps_are_missing_slices(tmp_path, refusal, gaps):
    assert "is one missing?" in refusal(io.read_volume, series(tmp_path, gaps))


def test_labels_and_masks_in_uneven_slices_get_no_new_values(tmp_path, identity):
    folder = series(
        tmp_path / "a", TWO_SPACINGS, lambda points: np.take([0, 7, 90], np.digitize(head(points), [-700, 0]))
    )
    for labels in (io.read_labels(folder).array, array_of(apply(identity, folder, to=tmp_path / "a.nii.gz"))):
        assert np.unique(labels).tolist() == [0, 7, 90]
    assert_array_equal(io.read_mask(folder).array, io.read_labels(folder).array > 0)
    unlike_labels = series(tmp_path / "b", TWO_SPACINGS, lambda points: 10 * voxels(points.shape[:3]))
    assert not (io.read_labels(unlike_labels).array % 10).any()


def test_the_results_of_a_head_ct_lie_right_as_nifti_and_say_how_it_was_read(tmp_path, capfd):
    fixed, out = series(tmp_path / "Smith", TWO_SPACINGS), tmp_path / "out"
    grid = Grid.from_ijk((30, 30, 30), placed(2 * np.eye(3), (-29, -29, -29)))
    units = head(grid.points() - [2, -3, 1]).astype(np.float32)
    moving = save_with_itk(tmp_path / "m.nrrd", units, grid.ijk_to_ras)
    labels = save_with_itk(tmp_path / "l.nrrd", np.uint8(9) * (units > -400), grid.ijk_to_ras)
    formats = ("--image-format", "nii.gz", "--transform-format", "nii.gz")
    assert attgan("register", fixed, moving, "--moving-labels", labels, "--method", "rigid", "-o", out, *formats) == 0
    warped, points = as_itk_reads(out / "warped.nii.gz")
    inside = np.linalg.norm(points, axis=-1) < 14
    assert np.abs(warped - head(points))[inside].mean() < 25
    assert np.unique(array_of(out / "labels.nii.gz")).tolist() == [0, 9]
    field = sitk.DisplacementFieldTransform(sitk.ReadImage(out / "transform.nii.gz", sitk.sitkVectorFloat64))
    assert_allclose(field.TransformPoint((0, 0, 0)), LPS * [2, -3, 1], atol=0.3)
    written = (out / "report.json").read_text()
    report, printed = json.loads(written), capfd.readouterr().out
    assert report["notices"][0].startswith("The fixed image has slices from 1.9 to 3.8 mm apart, and was resampled")
    assert report["notices"][1].startswith("The fixed image is sheared by 18 degrees")
    assert all(notice in report["warnings"] and notice in printed for notice in report["notices"])
    assert "Smith" not in written
    assert UID not in written
    assert attgan("inspect", out, "--fixed", fixed) == 0
    assert report["notices"][0] in capfd.readouterr().err


def test_a_field_on_a_sheared_grid_moves_points_alike_as_nifti(tmp_path):
    grid, path = Grid.from_ijk((8, 9, 10), SHEARED), tmp_path / "field.nii.gz"
    mapping = Mapping(np.eye(4), Field.from_millimetres(0.1 * (grid.points() - grid.centre) + [1, 2, 3], grid))
    write_field(mapping, grid, path)
    field = sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64))
    for point in grid.points()[2:6, 3, 4]:
        assert_allclose(field.TransformPoint(LPS * point), LPS * mapping(point[None])[0], atol=1e-4)


def test_a_series_tells_its_modality_and_frame_of_reference(tmp_path, identity):
    folder = series(tmp_path / "a", [2] * 3)
    for read in (io.read_volume(folder), io.read_stack(folder)):
        assert (read.modality, read.frame_of_reference) == ("CT", UID)
    out = apply(identity, folder, to=tmp_path / "a.nrrd")
    assert (read_reference(folder).frame_of_reference, read_reference(out).frame_of_reference) == (UID, "")
    assert UID.encode() not in out.read_bytes()


def two_forms(path, sform, sform_code, qform, qform_code, array=None):
    image = nibabel.Nifti1Image((voxels((20, 21, 22)) if array is None else array).T, None)
    image.header.set_qform(qform, qform_code)
    image.header.set_sform(sform, sform_code)
    image.to_filename(path)
    return path


@pytest.mark.parametrize(
    ("sform_code", "qform", "qform_code"),
    [(1, SHEARED, 0), (2, SHEARED, 0), (1, SHEARED, 1), (2, SHEARED, 1), (2, SHEARED, 2), (1, IJK_TO_RAS["RAS"], 1)],
)
def test_a_nifti_that_is_only_sheared_lies_by_its_sform(tmp_path, identity, sform_code, qform, qform_code):
    units = ramp(Grid.from_ijk((20, 21, 22), SHEARED).points()).astype(np.float32)
    path = two_forms(tmp_path / "a.nii", SHEARED, sform_code, qform, qform_code, units)
    assert_allclose(io.read_volume(path).grid.ijk_to_ras, SHEARED, atol=1e-5)
    carried, points = as_itk_reads(apply(identity, path, "--fill", 1e6, to=tmp_path / "b.nii"))
    assert np.count_nonzero(carried != 1e6) == units.size
    assert_allclose(carried[carried != 1e6], ramp(points)[carried != 1e6], atol=8)


@pytest.mark.parametrize("code", [1, 2, 4])
@pytest.mark.parametrize("change", [np.eye(3), [[1.08, 0.05, 0], [0, 0.9, 0.04], [0, 0, 1]]], ids=["moved", "template"])
def test_forms_that_differ_are_read_as_simpleitk_does_and_told(tmp_path, identity, capfd, change, code):
    scanner = IJK_TO_RAS["oblique"]
    path = two_forms(tmp_path / "a.nii", placed(change, (9, 2, -4)) @ scanner, code, scanner, 1)
    assert_allclose(io.read_volume(path).grid.ijk_to_ras, ijk_to_ras_of(sitk.ReadImage(path)), atol=1e-5)
    apply(identity, path, "--reference", path, to=tmp_path / "b.nrrd")
    printed = capfd.readouterr().err
    assert "The input has a sform and a qform" in printed
    assert "The reference has a sform and a qform" in printed


@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_forms_that_agree_are_not_mentioned(tmp_path, orientation):
    for save in (save_with_itk, save_with_nibabel):
        assert io.read_volume(save(tmp_path / "a.nii", voxels((3, 512, 512)), IJK_TO_RAS[orientation])).notices == ()


def test_a_batch_tells_what_all_its_pairs_share(tmp_path, capfd):
    series(tmp_path / "a", TWO_SPACINGS)
    (tmp_path / "pairs.csv").write_text("id,fixed,moving\n1,a,a\n")
    assert attgan("batch", tmp_path / "pairs.csv", "-o", tmp_path / "out", "--method", "rigid", "--jobs", 1) == 0
    assert "In every pair: The moving image has slices from" in capfd.readouterr().out


def test_a_sheared_cine_is_told_of_and_written_as_nifti(tmp_path):
    grid = Grid.from_ijk((2, 24, 24), placed([[2, 0, 0], [0, 2, 4], [0, 0, 8]], (-23, -23, -4)))
    frames = np.stack([head(grid.points() * size) for size in (1, 1.1)]).astype(np.float32)
    cine, out = save_with_nibabel(tmp_path / "cine.nii", frames, grid.ijk_to_ras), tmp_path / "out"
    labels = save_with_nibabel(tmp_path / "labels.nii", np.uint8(3) * (frames[0] > -400), grid.ijk_to_ras)
    assert attgan("sequence", cine, "--labels", labels, "-o", out, "--image-format", "nii.gz") == 0
    notices = json.loads((out / "report.json").read_text())["notices"]
    assert [it.partition(" is sheared")[0] for it in notices[:2]] == ["Frame 0's label map", "The cine"]
    corrected = io.read_stack(out / "corrected.nii.gz")
    assert_allclose(corrected.frames[0, :, 2:-2], head(corrected.grid.points())[:, 2:-2], atol=0.1)
    assert np.unique(array_of(out / "labels.nii.gz")).tolist() == [0, 3]
