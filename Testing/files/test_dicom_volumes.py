"""A DICOM series as one volume, in folders as scanners and archives export them."""

import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.fileset import FileSet

from attgan.io import read_grid, read_stack, read_volume
from engine.commands import apply, array_of
from files.dicom_samples import (
    ALONG_ROW,
    DOWN,
    FRAMES,
    NORMAL,
    dataset,
    enhanced,
    image,
    position,
    save,
    save_cine,
    save_volume,
    text,
)
from files.samples import LPS, ijk_to_ras_of, voxels
from files.transform_samples import saved

SCAN = voxels((5, 6, 7), "uint16") * 20
SIDEWAYS = text([*ALONG_ROW, *NORMAL])


@pytest.mark.parametrize(("slope", "intercept", "dtype"), [(1, 0, "uint16"), (1, -1024, "int16"), (0.5, 3, "float32")])
def test_a_series_is_read_as_simpleitk_reads_it(tmp_path, slope, intercept, dtype):
    files = save_volume(tmp_path, SCAN, lambda k: {"RescaleSlope": slope, "RescaleIntercept": intercept})
    theirs = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    for given in (tmp_path, files[2]):
        volume = read_volume(given)
        assert_array_equal(volume.array, sitk.GetArrayFromImage(theirs).astype(dtype), strict=True)
        assert_allclose(volume.grid.ijk_to_ras, ijk_to_ras_of(theirs), atol=1e-4)


def test_each_slice_has_its_own_scale_and_none_wraps_round(tmp_path):
    slopes = np.array([1, 2, 40, 0.25, 1])
    save_volume(tmp_path, SCAN, lambda k: {"RescaleSlope": slopes[k], "RescaleIntercept": -5})
    assert_array_equal(read_volume(tmp_path).array, SCAN * slopes[:, None, None] - 5)


def test_a_tilted_gantry_keeps_each_slice_in_its_place(tmp_path):
    step = 3 * NORMAL + DOWN
    save_volume(tmp_path, SCAN, lambda k: {"ImagePositionPatient": text(k * step)})
    assert_allclose(read_volume(tmp_path).grid.points()[4, 2, 0], (4 * step + 3 * DOWN) * LPS, atol=1e-5)


def test_the_slices_of_a_micro_ct_are_told_apart(tmp_path):
    save_volume(tmp_path, SCAN, lambda k: {"ImagePositionPatient": position(0.02 * k), "PixelSpacing": [0.02, 0.02]})
    assert_allclose(read_volume(tmp_path).grid.spacing, 0.02, atol=1e-5)


def test_what_comes_with_an_export_is_ignored(tmp_path):
    files = save_volume(tmp_path / "Pintér 数据" / "SE1", SCAN)
    (tmp_path / "README.txt").write_text("Open the viewer")
    (files[0].parent / "._IM1").write_bytes(b"\0\5")
    FileSet().write(tmp_path)
    scout = {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "ImageOrientationPatient": SIDEWAYS}
    save(image(0, 0, **scout), files[0].parent / "scout")
    save(image(0, 0, SeriesNumber=501, ImagePositionPatient=None), files[0].parent / "dose")
    save(image(0, 0, SeriesNumber=300, Modality="SEG"), tmp_path / "seg.dcm")
    for given in (tmp_path, tmp_path / "DICOMDIR", files[1]):
        assert_array_equal(read_volume(given).array, SCAN)


def test_of_several_series_one_is_chosen_by_a_file(tmp_path, refusal):
    save_volume(tmp_path, SCAN)
    other = save_volume(tmp_path, SCAN[:3] + 1, lambda k: {"SeriesNumber": 8}, "MR{n}")
    message = refusal(read_volume, tmp_path)
    assert "2 series: series 7 (5 images, as IM1), series 8 (3 images, as MR1); give one file" in message
    assert_array_equal(read_volume(other[1]).array, SCAN[:3] + 1)


def test_slices_that_each_have_a_series_are_one_volume(tmp_path):
    save_volume(tmp_path, SCAN, lambda k: {"SeriesInstanceUID": f"1.2.4.{k}"})
    assert_array_equal(read_volume(tmp_path).array, SCAN)


def test_an_enhanced_file_is_a_volume_by_itself(tmp_path):
    data = enhanced(0)
    for k, group in enumerate(data.PerFrameFunctionalGroupsSequence):
        group.PlanePositionSequence[0].ImagePositionPatient = position(-2 * k)
        group.PixelValueTransformationSequence = [dataset(RescaleSlope=1, RescaleIntercept=-1000)]
    save(data, tmp_path / "second echo.dcm")
    volume = read_volume(save(data, tmp_path / "a.dcm"))
    assert_array_equal(volume.array, FRAMES[:, 0].astype(int) - 1000)
    assert_allclose(volume.grid.spacing, [2, 1.5, 1.25], atol=1e-5)


def compress_with_itk(file, compressor):
    data, packed = pydicom.dcmread(file), file.with_name("packed.dcm")
    sitk.WriteImage(
        sitk.GetImageFromArray(data.pixel_array), packed, True, compressor=compressor, imageIO="GDCMImageIO"
    )
    theirs = pydicom.dcmread(packed)
    packed.unlink()
    data.file_meta.TransferSyntaxUID, data["PixelData"] = theirs.file_meta.TransferSyntaxUID, theirs["PixelData"]
    save(data, file)
    return data


@pytest.mark.parametrize(("compressor", "name"), [("JPEG", "JPEG Lossless"), ("JPEG2000", "JPEG 2000")])
def test_compressed_pixels_are_decoded_or_refused_if_cut(tmp_path, refusal, compressor, name):
    scan = voxels((2, 40, 40), "uint16")
    files = save_volume(tmp_path, scan, lambda k: {"RescaleSlope": 1, "RescaleIntercept": -1024})
    data = [compress_with_itk(file, compressor) for file in files][-1]
    assert data.file_meta.TransferSyntaxUID.name.startswith(name)
    assert_array_equal(read_volume(tmp_path).array, scan.astype(int) - 1024)
    (frame,) = pydicom.encaps.generate_frames(data.PixelData)
    data.PixelData = pydicom.encaps.encapsulate([frame[:600]])
    save(data, files[-1])
    assert "cannot be decoded" in refusal(read_volume, tmp_path)


def test_signed_jpeg_ls_pixels_equal_their_uncompressed_twin(tmp_path):
    samples = Path(pydicom.__file__).parent / "data/test_files"
    packed = read_volume(shutil.copy(samples / "MR_small_jpeg_ls_lossless.dcm", tmp_path))
    assert_array_equal(packed.array[0], pydicom.dcmread(samples / "MR_small.dcm").pixel_array, strict=True)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"ImagePositionPatient": position(45)}, "18 mm from slice 3 (series 7) to slice 4 (series 7), and 9 mm"),
        ({"ImagePositionPatient": position(27)}, "several images lie at one position"),
        ({"ImageOrientationPatient": SIDEWAYS}, "mixed orientations"),
        ({"ImagePositionPatient": None}, "IM1 (series 7) has no valid ImagePositionPatient"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
        ({"PatientID": "SECRET-2"}, "of 2 patients"),
    ],
)
def test_a_slice_that_does_not_fit_is_refused(tmp_path, refusal, tags, cause):
    save_volume(tmp_path, SCAN, lambda k: tags if k == 4 else {})
    message = refusal(read_volume, tmp_path)
    assert cause in message
    assert "secret" not in message.lower()


@pytest.mark.parametrize("rescale", [{}, {"RescaleSlope": 2, "RescaleIntercept": -100}], ids=["plain", "rescaled"])
@pytest.mark.parametrize(
    ("dtype", "bits", "compressor"),
    [
        *((*kind, how) for kind in [("uint8", 8), ("uint16", 16), ("int16", 16)] for how in (None, "JPEG", "JPEG2000")),
        *(("uint16", 12, how) for how in (None, "JPEG")),  # ITK writes no JPEG 2000 of 12 bits.
    ],
)
def test_monochrome1_is_read_as_simpleitk_reads_it(tmp_path, dtype, bits, rescale, compressor):
    (file,) = save_volume(tmp_path, voxels((1, 40, 40), dtype) - 30 * (dtype == "int16"), lambda k: rescale, bits=bits)
    data = compress_with_itk(file, compressor) if compressor else pydicom.dcmread(file)
    plain = read_volume(file).array
    data.PhotometricInterpretation = "MONOCHROME1"
    inverted = read_volume(save(data, file)).array
    assert_array_equal(inverted, sitk.GetArrayFromImage(sitk.ReadImage(file)))
    assert inverted.argmax() == plain.argmin()


def test_a_ct_without_air_in_view_is_filled_with_air(tmp_path):
    save_volume(tmp_path / "ct", SCAN, lambda k: {"RescaleSlope": 1, "RescaleIntercept": -50})
    shift = saved(sitk.TranslationTransform(3, (9 * NORMAL).tolist()), tmp_path / "shift.tfm")
    assert (array_of(apply(shift, tmp_path / "ct", to=tmp_path / "a.nrrd"))[-1] == -1000).all()


def test_a_last_slice_that_is_cut_anywhere_is_never_left_out(tmp_path, refusal):
    last = save_volume(tmp_path, SCAN[:2])[-1]
    whole = last.read_bytes()
    for length in range(0, len(whole), 7):
        last.write_bytes(whole[:length])
        assert refusal(read_volume, tmp_path) == "IM1 is truncated or damaged", length


def test_a_cine_is_a_sequence_and_no_volume(tmp_path, refusal):
    save_cine(tmp_path, lambda phase, k: {"SeriesNumber": k + 1})
    assert "cine or other 4D series (3 slices x 4 phases)" in refusal(read_volume, tmp_path)
    assert_array_equal(read_stack(tmp_path).frames, FRAMES)
    assert read_grid(tmp_path).shape == FRAMES.shape[1:]


def test_dicom_files_that_are_no_scan(tmp_path, refusal):
    report = image(0, 0, SOPClassUID=pydicom.uid.RTStructureSetStorage)
    del report.PixelData
    assert "holds no image" in refusal(read_volume, save(report, tmp_path / "RS.dcm"))
    assert "DICOM segmentation" in refusal(read_volume, save(image(0, 0, Modality="SEG"), tmp_path / "seg.dcm"))
