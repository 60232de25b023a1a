"""Grey PNG and TIFF."""

import zlib

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from attgan import io
from attgan.io.subject_folder import find_subjects
from attgan.io.training_files import find_scans
from engine.commands import apply, array_of, refused
from files.dicom_samples import FRAMES, save_volume
from files.samples import save_with_itk, voxels
from files.transform_samples import saved

GREY = voxels((20, 24), "uint8")
DEEP = GREY.astype(np.uint16) * 601
LABELS = np.kron(np.arange(4, dtype=np.uint8).reshape(2, 2), np.ones((10, 12), np.uint8))
each_format = pytest.mark.parametrize("suffix", [".png", ".tif"])


def by_itk(path, array, channels=1):
    image = sitk.GetImageFromArray(np.dstack([array] * channels) if channels > 1 else array, isVector=channels > 1)
    image.SetSpacing((0.5, 0.25))
    return saved(image, path)


def with_palette(path, indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(np.ravel(colours).tolist())
    picture.save(path)
    return path


@each_format
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("array", [GREY, DEEP], ids=["8 bits", "16 bits"])
def test_grey_lies_where_simpleitk_puts_it(tmp_path, suffix, channels, array):
    path = by_itk(tmp_path / f"a{suffix}", array, channels).rename(tmp_path / f"Pintér{suffix.upper()}")
    volume = io.read_volume(path)
    assert_array_equal(volume.array, array[None], strict=True)
    assert_allclose(volume.grid.ijk_to_ras, np.diag([-0.5, -0.25, 1, 1]), atol=1e-6)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "float32"])
def test_a_tiff_may_have_pages_and_any_type(tmp_path, dtype):
    stack = voxels(dtype=dtype) - 50
    path = saved(sitk.GetImageFromArray(stack), tmp_path / "a.tiff")
    assert_array_equal(io.read_volume(path).array, stack, strict=True)


@each_format
def test_alpha_is_left_out(tmp_path, suffix):
    Image.fromarray(np.dstack([GREY, 255 - GREY])).save(path := tmp_path / f"a{suffix}")
    assert_array_equal(io.read_volume(path).array[0], GREY, strict=True)


def test_a_transparent_grey_is_still_that_grey(tmp_path):
    Image.fromarray(DEEP).save(path := tmp_path / "a.png", transparency=601)
    assert_array_equal(io.read_volume(path).array[0], DEEP, strict=True)


def test_alpha_is_left_out_at_16_bits(tmp_path):
    rows = b"".join(b"\0" + row.tobytes() for row in np.dstack([DEEP, ~DEEP]).astype(">u2"))
    chunks = [b"IHDR" + np.array([24, 20], ">u4").tobytes() + b"\x10\4\0\0\0", b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = ((len(it) - 4).to_bytes(4, "big") + it + zlib.crc32(it).to_bytes(4, "big") for it in chunks)
    (path := tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert_array_equal(io.read_volume(path).array[0], DEEP, strict=True)


@each_format
def test_a_palette_gives_labels_or_grey_and_colour_is_refused(tmp_path, refusal, suffix):
    path, colours = tmp_path / f"a{suffix}", voxels((256, 3))
    for read in (io.read_labels, io.read_volume):
        assert_array_equal(read(with_palette(path, LABELS, colours[:4])).array[0], LABELS)
    assert_array_equal(io.read_volume(with_palette(path, GREY, np.arange(256)[::-1].repeat(3))).array[0], 255 - GREY)
    assert "colour picture" in refusal(io.read_volume, with_palette(path, GREY, colours))
    Image.fromarray(voxels((9, 9, 3), "uint8")).save(path)
    assert "colour picture" in refusal(io.read_volume, path)


def test_pages_that_are_no_stack_are_refused(tmp_path, refusal):
    page, path = Image.fromarray(GREY), tmp_path / "a.tif"
    page.save(path, save_all=True, append_images=[Image.fromarray(GREY[:9])])
    assert "differ in size" in refusal(io.read_volume, path)
    page.save(path, save_all=True, append_images=[page], description="ImageJ=1.54\nimages=2\nchannels=2\n")
    assert "several channels" in refusal(io.read_volume, path)
    page.save(path, save_all=True, append_images=[page], description='<OME><Pixels SizeC="2" SizeZ="1"/></OME>')
    assert "several channels" in refusal(io.read_volume, path)


@each_format
@pytest.mark.parametrize("array", [GREY, DEEP], ids=["8 bits", "16 bits"])
def test_apply_writes_a_picture_that_keeps_values_and_pixel_size(tmp_path, suffix, array):
    shift = saved(sitk.TranslationTransform(2, (1, 0)), tmp_path / "shift.tfm")
    out = sitk.ReadImage(apply(shift, by_itk(tmp_path / "a.png", array), to=tmp_path / f"b{suffix}"))
    assert_array_equal(array_of(out)[:, :-2], array[:, 2:], strict=True)
    assert_allclose(out.GetSpacing(), (0.5, 0.25), atol=1e-6)


def test_apply_writes_no_picture_that_would_lose_something(tmp_path, capfd):
    stay, out = saved(sitk.AffineTransform(3), tmp_path / "stay.tfm"), tmp_path / "b.png"
    oblique, signed = save_with_itk(tmp_path / "a.nrrd", GREY[None]), by_itk(tmp_path / "a.mha", GREY - np.int16(9))
    assert "lose this image's place" in refused(capfd, tmp_path, "apply", stay, oblique, "-o", out)
    assert "would change the values" in refused(capfd, tmp_path, "apply", stay, signed, "-o", out)


def test_stray_pictures_are_no_scans(tmp_path):
    save_volume(tmp_path / "a")
    scan = save_with_itk(tmp_path / "b.nrrd", voxels())
    (tmp_path / "shots").mkdir()
    for name in ("a/IM9.png", "b.png", "b_labels.tif", "c.tif", "shots/1.png"):
        assert not io.is_image(by_itk(tmp_path / name, GREY))
    assert_array_equal(io.read_volume(tmp_path / "a").array, FRAMES[0])
    assert find_scans(tmp_path, 1) == [(tmp_path / "a", None), (scan, None)]
    assert [pair.files for pair in find_subjects(tmp_path, [])[0]] == [{"fixed": tmp_path / "a"}, {"fixed": scan}]
