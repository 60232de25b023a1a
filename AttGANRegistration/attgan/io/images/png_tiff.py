"""Grey PNG and TIFF pictures. ITK places them and reads most; Pillow tells their kind, and reads palettes.

These formats hold a pixel size but no position, and few types of pixel.
"""

from __future__ import annotations

import io
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ImageSequence
from PIL.Image import Image
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.images.label_maps import looks_like_labels
from attgan.images.resample import same_grid
from attgan.io import lps
from attgan.io.images import checksums, nrrd_mha
from attgan.io.itk import ascii_folder, captured_messages

SUFFIXES = (".png", ".tif", ".tiff")
_COLOUR = "this is a colour picture; convert it to grey, or save the one channel that you want"
_DAMAGED = "this is not a PNG or TIFF picture of a kind that is read, or it is truncated or damaged"
_PNG_START = b"\x89PNG"
# A PNG's first chunk: its name and fields, then their checksum. Its depth and colour type lie among the fields.
_FIRST_CHUNK = slice(12, 29)
_FIRST_CHECKSUM = slice(29, 33)
_PIXEL_KIND = slice(24, 26)
# ITK reads no grey with alpha, but it reads the same bytes as grey of 16 bits, or as RGBA of 8.
_AS_MANY_BYTES = {b"\x08\x04": b"\x10\x00", b"\x10\x04": b"\x08\x06"}
_CLEAR_GREY = re.compile(rb"\0\0\0\x02tRNS.{6}", re.DOTALL)  # the chunk that gives one grey value an alpha
# TIFF's tags, and their values.
_SUBFILE_TYPE = 254
_COMPRESSION = 259
_DESCRIPTION = 270
_OFFSETS_AND_LENGTHS = ((273, 279), (324, 325))  # of strips, and of tiles
_OME_AXES = {"C": "channels", "Z": "slices", "T": "frames"}
_PREVIEW_OR_MASK = 0b101
_DEFLATE = (8, 32946)

_PNG_TYPES = ("uint8", "uint16")
_TIFF_TYPES = (*_PNG_TYPES, "int16", "int32", "float32")


def read_grid(path: Path) -> Grid:
    with _itk_reader(path) as (reader, _):
        return nrrd_mha.grid_of(reader, reader.GetSize())


def read_voxels(path: Path, grid: Grid, is_labels: bool) -> np.ndarray:
    """Alpha is left out. `is_labels` tells that a palette's colours stand for labels, whatever they look like."""
    with _opened(path) as picture:
        if isinstance(picture, TiffImageFile):
            _require_one_sound_stack(picture, path)
        else:
            picture.verify()
    with _opened(path) as picture:
        if picture.mode in ("P", "PA"):
            return _through_palette(_first_channel(picture), picture, is_labels).reshape(grid.shape)
        if picture.mode == "LA" and isinstance(picture, TiffImageFile):  # ITK would mix the two channels.
            return _first_channel(picture).reshape(grid.shape)
        if picture.mode in ("CMYK", "LAB"):
            raise InputError(_COLOUR)
    with _itk_reader(path) as (reader, has_alpha):
        values = nrrd_mha.read_voxels(reader).reshape(*grid.shape, -1)
    if has_alpha and values.shape[-1] == 1:
        return (values[..., 0] >> 8).astype(np.uint8)
    if has_alpha:
        return values[..., 0].astype(np.uint16) << 8 | values[..., 1]
    if (values[..., 1:3] != values[..., :1]).any():
        raise InputError(_COLOUR)
    return np.ascontiguousarray(values[..., 0])


def _is_png(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(_PNG_START)) == _PNG_START


@contextmanager
def _itk_reader(path: Path) -> Iterator[tuple[nrrd_mha.Reader, bool]]:
    """With whether each pixel's bytes are those of a grey value and its alpha."""
    if not _is_png(path):
        yield nrrd_mha.read_header_as(path, "TIFFImageIO", _DAMAGED), False
        return
    chunks, name, pixels = path.read_bytes().partition(b"IDAT")
    start = bytearray(_CLEAR_GREY.sub(b"", chunks))
    kind = chunks[_PIXEL_KIND]
    if kind in _AS_MANY_BYTES:
        start[_PIXEL_KIND] = _AS_MANY_BYTES[kind]
        start[_FIRST_CHECKSUM] = zlib.crc32(start[_FIRST_CHUNK]).to_bytes(4, "big")
    with ascii_folder() as folder:
        (folder / "picture.png").write_bytes(start + name + pixels)
        yield nrrd_mha.read_header_as(folder / "picture.png", "PNGImageIO", _DAMAGED), kind in _AS_MANY_BYTES


@contextmanager
def _opened(path: Path) -> Iterator[PngImageFile | TiffImageFile]:
    kind = PngImageFile if _is_png(path) else TiffImageFile
    try:
        with warnings.catch_warnings(), captured_messages(), path.open("rb") as stream:
            warnings.simplefilter("ignore")
            yield kind(stream)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Pillow has no one class for a damaged file.
        raise InputError(_DAMAGED) from error


def _pages(picture: Image) -> Iterator[Image]:
    if not isinstance(picture, TiffImageFile):
        yield picture
        return
    for page in ImageSequence.Iterator(picture):
        if not picture.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
            yield page


def _first_channel(picture: Image) -> np.ndarray:
    return np.stack([np.atleast_3d(np.asarray(page))[..., 0] for page in _pages(picture)])


def _through_palette(indices: np.ndarray, picture: Image, is_labels: bool) -> np.ndarray:
    """Grey values, or the indices of a label map."""
    stated = picture.getpalette() or []
    colours = np.array(stated + [0] * (3 * 256 - len(stated)), np.uint8).reshape(-1, 3)
    used = np.unique(indices)
    is_grey = (colours == colours[:, :1]).all(1)
    if is_grey.all() and len(set(colours[used, 0])) == len(used):
        return colours[indices, 0]
    if is_labels or looks_like_labels(indices):
        return indices
    if not is_grey[used].all():
        raise InputError(_COLOUR)
    return colours[indices, 0]


def _require_one_sound_stack(picture: TiffImageFile, path: Path) -> None:
    description = str(picture.tag_v2.get(_DESCRIPTION))
    axes = dict(re.findall(r"^(channels|slices|frames)=(\d+)", description, re.MULTILINE))  # as ImageJ states them
    if len(picture.getbands()) == 1:  # OME counts the samples of one page as channels too.
        axes |= {_OME_AXES[axis]: size for axis, size in re.findall(r'\bSize([CZT])="(\d+)"', description)}
    if int(axes.get("channels", 1)) > 1 or min(int(axes.get("slices", 1)), int(axes.get("frames", 1))) > 1:
        raise InputError("its pages are several channels or time points; save the one stack that you want")
    kinds = set()
    with path.open("rb") as stream:
        for page in _pages(picture):
            kinds.add((page.size, page.mode))
            tags = picture.tag_v2
            for offsets, lengths in _OFFSETS_AND_LENGTHS if tags.get(_COMPRESSION) in _DEFLATE else ():
                for offset, length in zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=True):
                    stream.seek(offset)
                    checksums.require_sound_stream(io.BytesIO(stream.read(length)))
    if len(kinds) > 1:
        raise InputError("its pages differ in size or in kind, so they are no stack; save the one that you want")


def check_place(grid: Grid, path: Path) -> None:
    """Refuse a grid that would be another when the picture is read."""
    if _named_png(path) and grid.shape[0] > 1:
        raise InputError(f"{path}: a PNG holds one slice, not {grid.shape[0]}; give a name that ends in .nrrd")
    pages_apart = grid.spacing[0] if grid.shape[0] == 1 else 1
    read_back = Grid.from_ijk(grid.shape, lps.FLIP @ np.diag([*grid.spacing[:0:-1], pages_apart, 1]))
    if not same_grid(grid, read_back):
        raise InputError(f"{path}: a picture would lose this image's place in space; write .nrrd or .nii.gz")


def as_picture(volume: Volume, path: Path) -> Volume:
    """In its own type if the format has that, or else in the first that keeps every value."""
    types = _PNG_TYPES if _named_png(path) else _TIFF_TYPES
    values = volume.array
    if values.dtype.name in types:
        return volume
    for dtype in types:
        with np.errstate(all="ignore"):
            converted = values.astype(dtype)
        if np.array_equal(converted, values, equal_nan=True):
            return replace(volume, array=converted)
    raise InputError(f"{path}: this format holds only {', '.join(types)}, which would change the values; write .nrrd")


def _named_png(path: Path) -> bool:
    return path.suffix.lower() == ".png"
