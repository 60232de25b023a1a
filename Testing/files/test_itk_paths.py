"""Names beyond ASCII, with an ITK that opens them in the ANSI code page, as on Windows."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from attgan.io import read_transform, read_volume, write_results
from attgan.io.images.text_headers import read_detached_header
from engine.commands import apply
from files.registration import BEND, LINEAR, registration

VOXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A user's own, which holds the temporary folder too. Links cannot be made."""

    def garbling(function):
        def call(*arguments, **options):
            names = (it.encode().decode("cp1252", "replace") if isinstance(it, str) else it for it in arguments)
            return function(*names, **options)

        return call

    def no_links(*_, **__):
        raise OSError("A required privilege is not held by the client")

    for name in ("ReadImage", "WriteImage", "ReadTransform", "WriteTransform"):
        monkeypatch.setattr(sitk, name, garbling(getattr(sitk, name)))
    monkeypatch.setattr(sitk.ImageFileReader, "SetFileName", garbling(sitk.ImageFileReader.SetFileName))
    (home := tmp_path / "Pintér 数据").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    monkeypatch.setattr(Path, "symlink_to", no_links)
    return home


@pytest.mark.parametrize("transform_format", ["nrrd", "nii.gz", "h5"])
def test_results_are_written_and_read(folder, transform_format):
    inputs, result = registration()
    write_results(folder / "ü", inputs, result, transform_format=transform_format)
    assert np.array_equal(read_volume(folder / "ü/warped.nrrd").array, result.warped.array)
    centre = inputs.fixed.grid.centre
    assert read_transform(folder / "ü")(centre) == pytest.approx((LINEAR @ (*centre + BEND, 1))[:3], abs=1e-3)
    assert [path.name for path in folder.iterdir()] == ["ü"]


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_apply_writes_the_file_that_it_names(tmp_path, folder, suffix):
    sitk.WriteImage(sitk.GetImageFromArray(VOXELS), str(tmp_path / "dose.nrrd"))
    sitk.WriteTransform(sitk.AffineTransform(3), str(tmp_path / "same.tfm"))
    dose = shutil.copy(tmp_path / "dose.nrrd", tmp_path / "größe.nrrd")
    carried = apply(tmp_path / "same.tfm", dose, to=tmp_path / f"dosis_übertragen{suffix}")
    assert np.array_equal(read_volume(carried).array, VOXELS)


NRRD = "NRRD0005\ntype: uint8\ndimension: 3\nsizes: 4 3 2\nencoding: raw\ndata file: "
META = "ObjectType = Image\r\nNDims = 3\r\nDimSize = 4 3 2\r\nElementType = MET_UCHAR\r\nElementDataFile = "


@pytest.mark.parametrize(
    ("suffix", "start"), [(".nhdr", NRRD), (".mhd", META), (".mha", META)], ids=["nhdr", "mhd", "mha"]
)
@pytest.mark.parametrize(
    ("named", "files"),
    [("größe a.raw", ["größe a.raw"]), ("LIST\nä1\nä2", ["ä1", "ä2"]), ("ä%02d.raw 1 2 1", ["ä01.raw", "ä02.raw"])],
    ids=["one", "listed", "numbered"],
)
def test_a_detached_header_finds_its_data_files(folder, suffix, start, named, files):
    for name, part in zip(files, np.split(VOXELS, len(files)), strict=True):
        (folder / name).write_bytes(part.tobytes())
    (header := folder / f"scan{suffix}").write_bytes(f"{start}{named}\n".encode())
    assert [file.name for file in read_detached_header(header).files] == files
    assert np.array_equal(read_volume(header).array, VOXELS)


def test_a_name_that_is_not_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode("größe".encode("latin-1"))
    inputs, result = registration()
    write_results(folder, inputs, result)
    assert np.array_equal(read_volume(folder / "warped.nrrd").array, result.warped.array)
