"""Cine DICOM folders, and through them the sorting of slices."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.fileset import FileSet

from attgan.io import read_cine
from files.dicom_samples import ALONG_ROW, DOWN, FRAMES, NORMAL, enhanced, image, position, save, save_cine, text
from files.samples import LPS, ijk_to_ras_of


def sorted_by_itk(files, folder):
    for file in files:
        (folder / file.name).write_bytes(file.read_bytes())
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        (lambda phase, k: {}, "{n}.dcm"),
        (lambda phase, k: {"SeriesNumber": 9 - k}, "Pintér 数据 {k}/IM{n}"),
        (lambda phase, k: {"SeriesNumber": 9 - phase}, "1.2.840.{n}"),
    ],
    ids=["one series", "one for each slice", "one for each phase"],
)
def test_images_are_sorted_by_position_and_the_rank_of_their_time(tmp_path, changes, name):
    save_cine(tmp_path, changes, name)
    cine = read_cine(tmp_path)
    assert_array_equal(cine.frames, FRAMES, strict=True)
    assert (cine.times.tolist(), cine.time_unit) == ([0, 170, 340, 510], "ms")


@pytest.mark.parametrize("count", [1, 3])
def test_a_phase_lies_where_simpleitk_puts_it(tmp_path, count):
    files = save_cine(tmp_path / "cine", frames=FRAMES[:, :count])
    theirs = sorted_by_itk([files[2, k] for k in range(count)], tmp_path) if count > 1 else sitk.ReadImage(files[2, 0])
    cine = read_cine(tmp_path / "cine")
    assert_allclose(cine.grid.ijk_to_ras, ijk_to_ras_of(theirs), atol=1e-4)
    assert_array_equal(cine.frames[2], sitk.GetArrayFromImage(theirs))


def test_a_real_cine_has_three_slices_and_twenty_phases(tmp_path, shared_data):
    folder = shared_data / "formats" / "dicom_cine"
    cine, theirs = read_cine(folder), sorted_by_itk([folder / f"{n}.dcm" for n in (108, 128, 148)], tmp_path)
    assert cine.frames.shape == (20, 3, 256, 256)
    assert_allclose(cine.grid.ijk_to_ras, ijk_to_ras_of(theirs), atol=1e-3)
    matches = [
        [n for n in range(20) if np.array_equal(cine.frames[n, k], image)]
        for k, image in enumerate(sitk.GetArrayFromImage(theirs))
    ]
    times = [
        sorted(float(pydicom.dcmread(folder / f"{n + p}.dcm").TriggerTime) for p in range(20)) for n in (141, 121, 101)
    ]
    own = [float(pydicom.dcmread(folder / f"{n}.dcm").TriggerTime) for n in (148, 128, 108)]
    assert matches == [[row.index(time)] for row, time in zip(times, own, strict=True)]


def test_a_stack_that_leans_keeps_each_slice_in_its_place(tmp_path):
    step = 9 * NORMAL + 2 * DOWN
    save_cine(tmp_path, lambda phase, k: {"ImagePositionPatient": text(k * step)})
    assert_allclose(read_cine(tmp_path).grid.points()[2, 0, 0], 2 * step * LPS, atol=1e-5)


def test_each_image_is_rescaled_by_its_own_slope(tmp_path):
    save_cine(tmp_path, lambda phase, k: {"RescaleSlope": 1 + k / 2, "RescaleIntercept": -10 * k})
    k = np.arange(3)[:, None, None]
    assert_array_equal(read_cine(tmp_path).frames, FRAMES * (1 + k / 2) - 10 * k)


def test_enhanced_multi_frame_files_give_the_same_cine(tmp_path):
    save_cine(tmp_path / "classic")
    for k in range(3):
        save(enhanced(k), tmp_path / "enhanced" / f"{9 - k}.dcm")
    classic, cine = read_cine(tmp_path / "classic"), read_cine(tmp_path / "enhanced")
    assert_array_equal(cine.frames, FRAMES)
    assert_array_equal(cine.times, classic.times)
    assert_array_equal(cine.grid.ijk_to_ras, classic.grid.ijk_to_ras)


def test_other_files_are_ignored_and_other_encodings_read(tmp_path):
    files = save_cine(tmp_path)
    for name, content in {"notes.txt": b"x" * 200, "empty": b"", "._00.dcm": b"\0\5"}.items():
        (tmp_path / name).write_bytes(content)
    FileSet().write(tmp_path)
    report = image(0, 0, SOPClassUID=pydicom.uid.BasicTextSRStorage)
    del report.PixelData
    save(report, tmp_path / "report.dcm")
    packed, old = image(1, 1), image(2, 2)
    packed.compress(pydicom.uid.RLELossless)
    save(packed, files[1, 1])
    del old.file_meta
    old.save_as(files[2, 2], implicit_vr=True)
    assert (tmp_path / "DICOMDIR").exists()
    assert_array_equal(read_cine(tmp_path).frames, FRAMES)


def test_phases_that_are_only_numbered_have_no_unit(tmp_path):
    save_cine(tmp_path, lambda phase, k: {"TriggerTime": 0, "TemporalPositionIdentifier": phase + 1})
    cine = read_cine(tmp_path)
    assert (cine.times.tolist(), cine.time_unit) == ([1, 2, 3, 4], "")
    assert_array_equal(cine.frames, FRAMES)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        (
            {"ImageOrientationPatient": text([*ALONG_ROW, *NORMAL])},
            "mixed orientations: 8 of one (series 7), 4 of one (series 8)",
        ),
        ({"PixelSpacing": [2, 2]}, "mixed pixel spacings: 8 of one (series 7), 4 of one (series 8)"),
        (
            {"ImagePositionPatient": position(27)},
            "unequal: 18 mm from slice 1 (series 7) to slice 2 (series 8), and 9 mm",
        ),
        ({"ImagePositionPatient": position(9)}, "slice 1 (series 7, 8) was taken more than once"),
        ({"ImagePositionPatient": text(np.array(position(18), float) + 6 * DOWN)}, "shifted sideways"),
        ({"TriggerTime": 5}, "slice 2 (series 8) has duplicates"),
        ({"TriggerTime": None}, "series 8 have no trigger time"),
        ({"ImagePositionPatient": None}, "(series 8) has no valid ImagePositionPatient"),
        ({"PatientID": "SECRET-2"}, "of 2 patients"),
        ({"StudyInstanceUID": "1.2.4"}, "of 2 studies"),
    ],
)
def test_a_slice_that_does_not_fit_is_refused_by_name(tmp_path, refusal, tags, cause):
    save_cine(tmp_path, lambda phase, k: {"SeriesNumber": 8, **tags} if k == 2 else {})
    message = refusal(read_cine, tmp_path)
    assert cause in message
    assert "secret" not in message.lower()


def test_a_missing_or_copied_file_is_refused(tmp_path, refusal):
    save_cine(tmp_path)[3, 1].unlink()
    assert "unequal numbers of phases: slice 1 (series 7) has 3, and the others have 4" in refusal(read_cine, tmp_path)
    save(image(2, 1), tmp_path / "copy.dcm")
    assert "slice 1 (series 7) has duplicates: several images at the time 500" in refusal(read_cine, tmp_path)


@pytest.mark.parametrize("length", [0, 100, 140, 400, 700, -20])
def test_a_truncated_file_is_refused_even_where_no_other_slice_would_tell(tmp_path, refusal, length):
    file = save_cine(tmp_path, frames=FRAMES[:, :1])[1, 0]
    file.write_bytes(file.read_bytes()[:length])
    assert refusal(read_cine, tmp_path) == f"{file.name} is truncated or damaged"


def test_compression_that_cannot_be_decoded_is_named(tmp_path, refusal):
    data = image(1, 1)
    data.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    data.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8\xff\xd9"])
    file = save(data, save_cine(tmp_path)[1, 1])
    assert refusal(read_cine, tmp_path).startswith(f"{file.name} is compressed as JPEG Lossless")


def test_a_folder_without_a_cine_is_refused(tmp_path, refusal):
    assert refusal(read_cine, tmp_path) == "the folder holds no DICOM images"
    file = save_cine(tmp_path, frames=FRAMES[:1])[0, 0]
    assert "single volume" in refusal(read_cine, tmp_path)
    assert "read from its folder" in refusal(read_cine, file)


@pytest.mark.parametrize(
    ("tags", "times", "unit"),
    [
        (lambda n: {"SeriesNumber": 20 - n, "SeriesDescription": f"4D, Gated, {25 * n:.1f}%"}, [0, 25, 50, 75], "%"),
        (lambda n: {"SeriesNumber": 8 + n, "AcquisitionTime": f"12000{n * 3 % 4}"}, [0, 1, 2, 3], ""),
        (lambda n: {"AcquisitionTime": ("235958", "235959.5", "000001", "000003")[n]}, [0, 1.5, 3, 5], "s"),
    ],
    ids=["named phases", "numbered series", "a dynamic series over midnight"],
)
def test_a_ct_without_trigger_times_is_a_sequence(tmp_path, tags, times, unit):
    untimed = {"Modality": "CT", "TriggerTime": None}
    save_cine(tmp_path, lambda phase, k: untimed | tags(phase))
    if unit == "%":
        average = untimed | {"SeriesNumber": 30, "SeriesDescription": "Average 0-75%"}
        save_cine(tmp_path / "average", lambda phase, k: average, frames=FRAMES[:1])
    cine = read_cine(tmp_path)
    assert (cine.times.tolist(), cine.time_unit) == (times, unit)
    assert_array_equal(cine.frames, FRAMES)


def test_series_of_unlike_names_are_no_sequence(tmp_path, refusal):
    names = ("T1", "FLAIR", "DWI", "ADC")
    save_cine(tmp_path, lambda n, k: {"TriggerTime": None, "SeriesNumber": n + 1, "SeriesDescription": names[n]})
    assert "not named as the phases of one sequence" in refusal(read_cine, tmp_path)
