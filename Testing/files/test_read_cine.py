"""Cines in 4D files."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan.geometry import Grid
from attgan.io import read_cine, write_stack
from attgan.io.images.stacks import FrameAxis, Stack
from files.samples import IJK_TO_RAS, change_header, save_with_itk, save_with_nibabel, voxels

FRAMES, MATRIX = voxels((4, 3, 6, 5)), IJK_TO_RAS["oblique"]


@pytest.mark.parametrize("slices", [1, 3])
def test_a_4d_nifti_gives_its_frames_place_and_times(tmp_path, slices):
    path = save_with_nibabel(tmp_path / "a.nii", FRAMES[:, :slices])
    pixdim = [*nibabel.load(path).header["pixdim"][:4], 37.5, 1, 1, 1]
    cine = read_cine(change_header(path, pixdim=pixdim, toffset=10, xyzt_units=18))
    assert_array_equal(cine.frames, FRAMES[:, :slices], strict=True)
    assert_allclose(cine.grid.ijk_to_ras, MATRIX, atol=1e-5)
    assert (cine.times.tolist(), cine.time_unit) == ([10, 47.5, 85, 122.5], "ms")


def test_a_nifti_without_a_time_step_is_given_no_unit(tmp_path):
    path = save_with_nibabel(tmp_path / "a.nii", FRAMES)
    cine = read_cine(change_header(path, pixdim=[1, 0.7, 0.7, 3, 0, 0, 0, 0], xyzt_units=10))
    assert (cine.times.tolist(), cine.time_unit) == ([0, 1, 2, 3], "")


def test_a_4d_nrrd_from_simpleitk(tmp_path):
    volumes = [sitk.ReadImage(save_with_itk(tmp_path / "frame.nrrd", frame)) for frame in FRAMES]
    sitk.WriteImage(sitk.JoinSeries(volumes, 5, 30), tmp_path / "a.nrrd")
    cine = read_cine(tmp_path / "a.nrrd")
    assert_array_equal(cine.frames, FRAMES)
    assert_allclose(cine.grid.ijk_to_ras, MATRIX, atol=1e-5)
    assert cine.times.tolist() == [5, 35, 65, 95]


def test_a_multivolume_keeps_its_trigger_times(tmp_path):
    (tmp_path / "a.nrrd").write_bytes(
        b"NRRD0004\ntype: short\ndimension: 4\nspace: left-posterior-superior\nsizes: 4 5 6 3\nencoding: raw\n"
        b"space directions: none (1,0,0) (0,1,0) (0,0,8)\nkinds: list domain domain domain\nendian: little\n"
        b"MultiVolume.FrameLabels:=0.0,30.0,75.5,99.0\nMultiVolume.FrameIdentifyingDICOMTagUnits:=ms\n\n"
        + np.moveaxis(FRAMES, 0, -1).tobytes()
    )
    cine = read_cine(tmp_path / "a.nrrd")
    assert_array_equal(cine.frames, FRAMES)
    assert (cine.times.tolist(), cine.time_unit) == ([0, 30, 75.5, 99], "ms")


@pytest.mark.parametrize(
    ("values", "times", "unit"),
    [("0 30 75.5 99", [0, 30, 75.5, 99], "ms"), ("ED a ES b", [0, 1, 2, 3], ""), ("9 5 7 8", [0, 1, 2, 3], "")],
)
def test_a_sequence_has_its_times_or_counts_its_frames(tmp_path, values, times, unit):
    axis = FrameAxis(tuple(values.split()), unit="ms")
    write_stack(Stack(FRAMES, Grid.from_ijk(FRAMES.shape[1:], MATRIX), axis=axis), tmp_path / "a.seq.nrrd")
    cine = read_cine(tmp_path / "a.seq.nrrd")
    assert (cine.times.tolist(), cine.time_unit) == (times, unit)


def test_a_3d_file_is_never_taken_for_a_slice_over_time(tmp_path, refusal):
    message = refusal(read_cine, save_with_itk(tmp_path / "a.nrrd", FRAMES[0]))
    assert message.endswith("not a cine; if its third axis is time, save it as a 4D image of 5 x 6 x 1 x 3")
