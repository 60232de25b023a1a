"""`attgan apply` on 4D images and on real files. What Slicer makes of the output is in module/test_command_files.py."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from attgan.images.label_maps import looks_like_labels
from attgan.io.images.stacks import FrameAxis, Stack
from engine.commands import apply, array_of, refused
from files.samples import IJK_TO_RAS, save_segmentation, voxels
from files.transform_samples import SHAPE, field_transform, image_on, saved, smooth_field

FRAMES = voxels((3, *SHAPE), "float32")


@pytest.fixture
def warp(tmp_path):
    return saved(smooth_field(), tmp_path / "warp.nrrd")


def expected_frames():
    return [array_of(sitk.Resample(image_on(frame), field_transform())) for frame in FRAMES]


def old_sequence(path, times):
    image = image_on(np.moveaxis(FRAMES, 0, -1))
    image.SetMetaData("axis 0 index type", "numeric")
    image.SetMetaData("axis 0 index values", times)
    return saved(image, path)


def test_a_4d_nifti_keeps_its_frames_and_times_also_by_way_of_nrrd(tmp_path, warp):
    cine = nibabel.Nifti1Image(FRAMES.T, IJK_TO_RAS["oblique"])
    cine.header["pixdim"][4], cine.header["toffset"] = 37.5, 10
    cine.header.set_xyzt_units("mm", "msec")
    cine.to_filename(tmp_path / "cine.nii.gz")
    direct = apply(warp, tmp_path / "cine.nii.gz", to=tmp_path / "a.nii.gz")
    sequence = apply(warp, tmp_path / "cine.nii.gz", to=tmp_path / "b.seq.nrrd")
    assert_allclose(np.moveaxis(array_of(sequence), -1, 0), expected_frames(), atol=5e-3)
    for out in (direct, apply(saved(sitk.AffineTransform(3), tmp_path / "i.tfm"), sequence, to=tmp_path / "c.nii")):
        image = nibabel.load(out)
        assert_allclose(array_of(out), expected_frames(), atol=5e-3)
        assert_allclose(image.affine, IJK_TO_RAS["oblique"], atol=1e-5)
        assert (image.header["pixdim"][4], image.header["toffset"]) == (37.5, 10)
        assert image.header.get_xyzt_units() == ("mm", "msec")


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_4d_itk_image(tmp_path, warp, suffix):
    cine = saved(sitk.JoinSeries([image_on(frame) for frame in FRAMES], 0, 2.5), tmp_path / f"cine{suffix}")
    out = sitk.ReadImage(apply(warp, cine, to=tmp_path / "o.nii"))
    assert_allclose(array_of(out), expected_frames(), atol=5e-3)
    assert out.GetSpacing()[3] == 2.5


def test_uneven_times_are_kept_in_nrrd_and_refused_for_nifti(tmp_path, warp, capfd):
    cine = old_sequence(tmp_path / "cine.seq.nrrd", "0 30 100")
    out = sitk.ReadImage(apply(warp, cine, to=tmp_path / "o.seq.nrrd"))
    assert out.GetMetaData("axis 3 index values") == "0 30 100"
    assert_allclose(np.moveaxis(array_of(out), -1, 0), expected_frames(), atol=5e-3)
    assert "not evenly spaced" in refused(capfd, tmp_path, "apply", warp, cine, "-o", tmp_path / "o.nii")
    assert "a 4D image to write" in refused(capfd, tmp_path, "apply", warp, cine, "-o", tmp_path / "o.mha")
    assert "not a transform" in refused(capfd, tmp_path, "apply", cine, warp, "-o", tmp_path / "o.mha")


def test_a_2d_image_through_a_2d_field(tmp_path):
    image, field = image_on(FRAMES[0, 0], IJK_TO_RAS["LAS"], 2), smooth_field(IJK_TO_RAS["LAS"], SHAPE[1:])
    out = apply(saved(field, tmp_path / "w.nii.gz"), saved(image, tmp_path / "m.nii.gz"), to=tmp_path / "o.nrrd")
    assert_allclose(array_of(out)[0], array_of(sitk.Resample(image, sitk.DisplacementFieldTransform(field))), atol=2e-3)


def test_a_real_ants_warp_with_undefined_voxels(tmp_path, shared_data):
    folder = shared_data / "formats" / "ants_warp_3d"
    field = sitk.ReadImage(folder / "warp_t22mt1.nii.gz", sitk.sitkVectorFloat64)
    undefined = array_of(field).max(-1) > 1e30
    field = sitk.GetImageFromArray(np.where(undefined[..., None], 0, array_of(field)))
    field.CopyInformation(sitk.ReadImage(folder / "warp_t22mt1.nii.gz"))
    moving, grid = sitk.ReadImage(folder / "t2.nii.gz", sitk.sitkFloat32), sitk.Image(field)
    expected = array_of(sitk.Resample(moving, grid, sitk.DisplacementFieldTransform(field), sitk.sitkLinear, -5))
    out = apply(folder / "warp_t22mt1.nii.gz", folder / "t2.nii.gz", "--fill", -5, to=tmp_path / "o.nii.gz")
    assert undefined.sum() == 276
    assert_allclose(array_of(out), np.where(undefined, -5, expected), atol=0.6)


def test_a_real_segmentation_with_overlap(tmp_path, shared_data, capfd):
    source = shared_data / "formats" / "nrrd" / "SegmentationOverlapping.seg.nrrd"
    turn = sitk.Euler3DTransform((0, 0, -170), 0, 0, 0.2, (3, 5, 7))
    command = saved(turn, tmp_path / "t.tfm"), source
    before, after = sitk.ReadImage(source), sitk.ReadImage(apply(*command, to=tmp_path / "o.seg.nrrd"))
    assert_array_equal(array_of(after), array_of(sitk.Resample(before, turn, sitk.sitkNearestNeighbor)))
    described = [key for key in before.GetMetaDataKeys() if key.endswith(("_Name", "_Color", "_Tags", "_Layer"))]
    assert len(described) == 4 * 8
    assert [after.GetMetaData(key) for key in described] == [before.GetMetaData(key) for key in described]
    assert "overlapping" in refused(capfd, tmp_path, "apply", *command, "-o", tmp_path / "o.nii")
    options = "--interpolation", "linear", "-o", tmp_path / "x.seg.nrrd"
    assert "nearest or label" in refused(capfd, tmp_path, "apply", *command, *options)


@pytest.mark.parametrize(
    "name",
    [
        "train/IXI012_labels.nii.gz",
        "acdc/005_ed_labels.nii.gz",
        "acdc/010_ed.nii.gz",
        "liver/18_3_10.mha",
        "lung/baseline.mha",
    ],
)
def test_real_label_maps_are_told_from_real_scans(shared_data, name):
    assert looks_like_labels(io.read_volume(shared_data / name).array) == ("labels" in name)


def test_a_sequence_keeps_its_axis_and_loses_what_identifies_its_frames(tmp_path, warp):
    notes = {"axis 3 item 0 DICOM.instanceUIDs": "1.2.840.99.1", "axis 3 item 1 Name": "Smith", "Segmented by": "Smith"}
    axis, grid = FrameAxis(("0", "30", "100"), 'the "delay"', "ms"), io.read_grid(warp)
    io.write_stack(Stack(FRAMES, grid, axis=axis, notes=notes), cine := tmp_path / "a.seq.nrrd")
    out = apply(warp, cine, to=tmp_path / "b.seq.nrrd")
    assert io.read_stack(out).axis == axis
    for text in map(str.encode, notes.values()):
        assert text in cine.read_bytes()
        assert text not in out.read_bytes()


def test_a_segment_loses_the_tags_that_identify_its_scan(tmp_path, warp):
    kept = "Segmentation.Status:completed|DICOM.SegmentAlgorithmType:MANUAL|Content:fluid|"
    image = sitk.ReadImage(save_segmentation(tmp_path / "a.seg.nrrd", [FRAMES[0] > 50], [(0, 1)]))
    image.SetMetaData("Segment0_Tags", f"DICOM.instanceUIDs:9|PatientName:Smith|{kept}Source:1.2.840.99.1|")
    out = apply(warp, saved(image, tmp_path / "b.seg.nrrd"), to=tmp_path / "c.seg.nrrd")
    assert sitk.ReadImage(out).GetMetaData("Segment0_Tags") == kept
