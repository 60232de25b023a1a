"""Each format serves wherever an image, a label map, a mask or a reference is taken."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from attgan.io.training_files import content_key, find_scans
from engine.commands import apply, array_of, attgan
from files.every_format import AXIAL, FORMATS, save_as
from files.samples import IJK_TO_RAS, ijk_to_ras_of, save_mgh, save_with_itk, voxels
from files.transform_samples import saved

SCAN = voxels((8, 9, 10), "uint16")


@pytest.mark.parametrize("name", FORMATS)
def test_as_an_image_labels_a_mask_and_a_reference(tmp_path, name):
    path, identity = save_as(tmp_path, name, SCAN), saved(sitk.AffineTransform(3), tmp_path / "identity.tfm")
    assert io.is_image(path)
    for volume in (io.read_volume(path), io.read_labels(path), io.read_structures(path)[0].labels):
        assert_array_equal(volume.array, SCAN)
        assert_allclose(volume.grid.ijk_to_ras, AXIAL, atol=1e-5)
    assert_array_equal(io.read_mask(path).array, SCAN != 0)
    assert_array_equal(array_of(apply(identity, path, "--reference", path, to=tmp_path / "out.nrrd")), SCAN)


@pytest.mark.parametrize("orientation", IJK_TO_RAS)
def test_an_mgz_in_any_orientation(tmp_path, orientation):
    volume = io.read_volume(save_mgh(tmp_path / "a.mgz", voxels(), IJK_TO_RAS[orientation]))
    assert_array_equal(volume.array, voxels(), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, IJK_TO_RAS[orientation], atol=1e-5)


def test_an_mgh_without_an_orientation_is_refused(tmp_path, refusal):
    content = bytearray(save_mgh(path := tmp_path / "a.mgh", voxels()).read_bytes())
    content[28:30] = bytes(2)
    path.write_bytes(content)
    assert "no spacing or orientation" in refusal(io.read_volume, path)


@pytest.mark.parametrize(
    "fields",
    [
        {"pixdim": [0, -1, 2, 3, 0, 0, 0, 0]},
        {"pixdim": [0, 1, 2, 0, 0, 0, 0, 0]},
        {"dim": [4, 6, 5, 4, 0, 0, 0, 0]},
        {"orient": b"\3", "origin": [2, 3, 1, 0, 0], "scl_slope": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("byte_order", "<>")
def test_analyze_is_read_as_simpleitk_reads_it(tmp_path, fields, byte_order):
    path, header = tmp_path / "a.hdr", nibabel.Spm2AnalyzeHeader(endianness=byte_order)
    nibabel.Spm2AnalyzeImage(voxels().T, None, header, dtype="int16").to_filename(path)
    header = nibabel.Spm2AnalyzeHeader(path.read_bytes())
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock)
    volume, theirs = io.read_volume(path), sitk.ReadImage(path)
    assert_array_equal(volume.array, sitk.GetArrayFromImage(theirs), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, ijk_to_ras_of(theirs))


def test_dicom_is_registered_to_mgz_and_the_result_inspected(tmp_path):
    k, j, i = np.indices((16, 20, 24))
    blobs = [1000 * np.exp(-((k - 8) ** 2 / 9 + (j - 9) ** 2 / 12 + (i - at) ** 2 / 16)) for at in (11, 13)]
    fixed, moving = (save_as(tmp_path, *pair) for pair in zip(("a.mgz", "dicom"), np.uint16(blobs), strict=True))
    labels, out = save_as(tmp_path, "analyze.hdr", blobs[1] > 500), tmp_path / "out"
    assert attgan("register", fixed, moving, "--method", "rigid", "--moving-labels", labels, "-o", out) == 0
    assert_allclose(io.read_transform(out)([-1.25 * 11, -1.5 * 9, 16]), [-1.25 * 13, -1.5 * 9, 16], atol=0.2)
    assert np.mean(array_of(out / "labels.nrrd") != (blobs[0] > 500)) < 0.002
    assert attgan("inspect", out, "--reference", fixed, "--moving", moving, "--json") == 0


@pytest.mark.parametrize(
    ("name", "stem"),
    [("a.b.NII.GZ", "a.b"), ("a.seg.nrrd", "a"), ("a+b.mgz", "a+b"), ("a.hdr.gz", "a"), ("CT.1.2.3", "CT.1.2.3")],
)
def test_an_images_name_without_its_suffix(name, stem):
    assert io.image_stem(f"folder/{name}") == stem


def test_a_header_key_in_another_encoding_does_no_harm(tmp_path):
    path = save_as(tmp_path, "a.nrrd", SCAN)
    path.write_bytes(path.read_bytes().replace(b"\nencoding", "\nGröße:=1\nencoding".encode("latin-1"), 1))
    assert_array_equal(io.read_stack(path).frames[0], SCAN)


def test_what_is_no_image(tmp_path):
    (tmp_path / "notes.txt").write_text("x" * 200)
    assert [io.is_image(path) for path in (tmp_path, tmp_path / "notes.txt", tmp_path / "gone")] == [False] * 3


def test_a_training_folder_may_mix_formats(tmp_path):
    names = ["a.mgz", "analyze.hdr", "dicom"]
    scans = [save_as(tmp_path, name, SCAN + number) for number, name in enumerate(names)]
    labels = save_with_itk(tmp_path / "dicom_labels.nii.gz", SCAN)
    save_as(tmp_path / "archive", "dicom", SCAN)
    assert find_scans(tmp_path, 2) == [(scans[0], None), (scans[1], None), (scans[2], labels)]
    keys = [content_key(scan) for scan in scans]
    assert [content_key(save_as(tmp_path, name, SCAN + 9)) in keys for name in names] == [False] * 3
    assert find_scans(tmp_path, 2)[0] == (scans[0], None)
    converted = save_as(tmp_path, "a.nii", SCAN)
    assert find_scans(tmp_path, 2)[0] == (converted, None)
