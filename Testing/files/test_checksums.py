"""A changed bit in compressed voxels is refused, and a sound file is unpacked once."""

import gzip
import zlib

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from attgan import io
from attgan.errors import InputError
from attgan.io.images import checksums
from attgan.io.images.volumes import read_reference
from files.dicom_samples import save, save_volume
from files.samples import save_mgh, save_segmentation, save_with_itk

NOISE = np.random.default_rng(0).integers(0, 256, (6, 30, 40), np.uint8)  # Stored as it is, so any bit decodes.
NRRD = b"NRRD0004\ntype: %b\ndimension: %d\nsizes: %b\nkinds: %b\nendian: %b\nencoding: gzip\n\n"
SEQUENCE = NRRD % (b"uint8", 4, b"40 30 3 2", b"domain domain domain list", b"little")
BIG_ENDIAN = NRRD % (b"uint16", 3, b"20 30 6", b"domain domain domain", b"big")
NAMES = ["a.mha", "a.mhd", "a.nrrd", "a.nhdr", "a.seg.nrrd", "a.seq.nrrd", "field.nrrd", "field.mha"]


def packed(folder, name):
    """The file to give, and the one with its voxels."""
    path = folder / name
    if name == "a.seq.nrrd":
        path.write_bytes(SEQUENCE + gzip.compress(NOISE.tobytes()))
    elif name == "big.nrrd":
        path.write_bytes(BIG_ENDIAN + gzip.compress(NOISE.tobytes()))
    elif name == "a.seg.nrrd":
        save_segmentation(path, [NOISE, NOISE[::-1]], [(0, 1), (1, 1)])
    elif name == "a.mgz":
        save_mgh(path, NOISE)
    elif name.endswith((".png", ".tif")):
        Image.fromarray(NOISE.reshape(-1, 40)).save(path, compression="tiff_adobe_deflate")
    else:
        array = np.stack([NOISE, NOISE[::-1], NOISE.T.reshape(NOISE.shape)], -1) / 7 if "field" in name else NOISE
        save_with_itk(path, array, compress=True)
    return path, max(folder.iterdir(), key=lambda file: file.stat().st_size)


@pytest.mark.parametrize("name", [*NAMES, "big.nrrd", "a.nii.gz", "a.mgz", "a.png", "a.tif"])
def test_a_changed_bit_is_refused(tmp_path, refusal, name):
    path, data = packed(tmp_path, name)
    sound, read = data.read_bytes(), io.read_transform if "field" in name else io.read_stack
    read(path)
    for place in np.linspace(0.4 * len(sound), len(sound) - 200, 6).astype(int):
        data.write_bytes(sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :])
        assert "damaged" in refusal(read, path)
        assert "damaged" in refusal(read_reference, path)


@pytest.mark.parametrize("name", NAMES)
def test_a_sound_file_is_not_unpacked_again(tmp_path, monkeypatch, name):
    unpacked = []
    monkeypatch.setattr(checksums, "require_sound_stream", unpacked.append)
    read_reference(packed(tmp_path, name)[0])
    assert not unpacked


def test_several_gzip_streams_and_bytes_after_them_are_sound(tmp_path):
    halves = b"".join(gzip.compress(half.tobytes()) for half in (NOISE[:3], NOISE[3:]))
    (path := tmp_path / "a.nrrd").write_bytes(SEQUENCE + halves + b"\n")
    assert_array_equal(io.read_stack(path).frames.ravel(), NOISE.ravel())


def test_a_written_segmentation_is_valid_gzip_and_one_with_a_wrong_length_is_still_read(tmp_path):
    stack, path = io.read_stack(packed(tmp_path, "a.seg.nrrd")[0]), tmp_path / "b.seg.nrrd"
    io.write_stack(stack, path)
    assert len(zlib.decompress(path.read_bytes().partition(b"\n\n")[2], 31)) == stack.frames.size
    path.write_bytes(path.read_bytes()[:-4] + (6).to_bytes(4, "little"))
    assert_array_equal(io.read_stack(path).frames, stack.frames)


def test_deflated_dicom_has_no_checksum_but_must_be_whole(tmp_path):
    (file,) = save_volume(tmp_path, NOISE[:1].astype(np.uint16))
    data = pydicom.dcmread(file)
    data.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    assert_array_equal(io.read_volume(save(data, file)).array, NOISE[:1])
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        io.read_volume(file)
