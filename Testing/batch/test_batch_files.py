"""The subjects of a folder, and the fingerprints of inputs that lie in several files."""

import sys

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from attgan.batch.folder import folder_name
from attgan.errors import InputError
from attgan.io.input_parts import fingerprint_of
from attgan.io.subject_folder import find_subjects
from files.dicom_samples import dataset, image, save, save_volume

DICOM = bytes(128) + b"DICM"


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(DICOM if "IM" in name else name.encode())


def test_a_folder_gives_each_scan_once_with_its_companions(tmp_path):
    make(tmp_path, "007.NII.GZ", "007_labels.nrrd", "007_mask.nii", "b.hdr", "b.img", "c.mgz", "d/series/IM1")
    make(tmp_path, "atlas.nii", "atlas_labels.nii", "._007.nii.gz", "notes/a.txt", "c.seg.nrrd", "e.mhd", "e.raw")
    make(tmp_path, "b_mask.seg.nrrd")
    pairs, passed_over = find_subjects(tmp_path, [tmp_path / "atlas.nii"])
    assert {pair.name: {role: path.name for role, path in pair.files.items()} for pair in pairs} == {
        "007": {"fixed": "007.NII.GZ", "fixed_labels": "007_labels.nrrd", "fixed_mask": "007_mask.nii"},
        "b": {"fixed": "b.hdr", "fixed_mask": "b_mask.seg.nrrd"},
        "c": {"fixed": "c.mgz"},
        "d": {"fixed": "d"},
        "e": {"fixed": "e.mhd"},
    }
    assert passed_over == ["atlas.nii", "atlas_labels.nii", "c.seg.nrrd", "e.raw", "notes"]


@pytest.mark.parametrize(("names", "message"), [(["a.nii", "A.nrrd"], "both have the ID"), (["a.txt"], "no image")])
def test_a_folder_without_clear_subjects_is_refused(tmp_path, names, message):
    make(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        find_subjects(tmp_path, [])


@pytest.mark.parametrize(
    ("given", "changed"), [("a.hdr", "a.img"), ("a.img", "a.mat"), ("d", "d/series/IM2"), ("e.mhd", "e.raw")]
)
def test_a_fingerprint_covers_the_files_behind_an_input_and_no_others(tmp_path, given, changed):
    make(tmp_path, "a.hdr", "a.img", "a.mat", "d/series/IM1", "d/series/IM2")
    sitk.WriteImage(sitk.GetImageFromArray(np.zeros((2, 2, 2), np.uint8)), str(tmp_path / "e.mhd"))
    before = fingerprint_of(tmp_path / given)
    make(tmp_path, "a.txt", "a.b.img", "d/.DS_Store")
    assert fingerprint_of(tmp_path / given) == before
    (tmp_path / changed).write_bytes(b"12345678")
    assert fingerprint_of(tmp_path / given) != before


def test_an_id_that_the_locale_cannot_spell_gets_a_folder_that_it_can(monkeypatch):
    monkeypatch.setattr(sys, "getfilesystemencoding", lambda: "ascii")
    names = {folder_name("Pintér"), folder_name("Pintèr")}
    assert [name.isascii() for name in names] == [True, True]


@pytest.mark.parametrize("given", ["IM2", "DICOMDIR"])
def test_a_series_that_is_named_by_one_file_has_the_fingerprint_of_all_its_slices(tmp_path, given):
    slices = save_volume(tmp_path)
    index = dataset(SOPClassUID=uid.MediaStorageDirectoryStorage, SOPInstanceUID="1.2.3")
    index.file_meta = image(0, 0).file_meta
    index.file_meta.MediaStorageSOPClassUID = index.SOPClassUID
    save(index, tmp_path / "DICOMDIR")
    found = [fingerprint_of(tmp_path / given)]
    make(tmp_path, "notes.txt")
    assert fingerprint_of(tmp_path / given) == found[0]
    slices[0].write_bytes(slices[0].read_bytes()[:-2] + b"\x01\x02")
    found.append(fingerprint_of(tmp_path / given))
    slices[0].unlink()
    assert len({*found, fingerprint_of(tmp_path / given)}) == 3
