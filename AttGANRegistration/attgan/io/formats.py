"""The format of an image, known by its suffix or its content."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from attgan.errors import InputError
from attgan.io.images import mgh, nifti, nrrd_mha, png_tiff
from attgan.io.input_file import naming, reading, suffix_among

Format = Literal["nifti", "itk", "mgh", "dicom", "picture"]
DICOM_SUFFIXES = (".dcm", ".ima")
DICOM_PREAMBLE_BYTES = 132
_FORMATS: dict[str, Format] = {
    **dict.fromkeys(nifti.SUFFIXES, "nifti"),
    **dict.fromkeys((".seg.nrrd", ".seq.nrrd", ".seg.nhdr", ".seq.nhdr", *nrrd_mha.SUFFIXES), "itk"),
    **dict.fromkeys(mgh.SUFFIXES, "mgh"),
    **dict.fromkeys(DICOM_SUFFIXES, "dicom"),
}


def is_image(path: str | Path) -> bool:
    """Whether `path` has an image's suffix, or is a DICOM file or a folder with one. It may still prove damaged.

    A picture does not count: among scans it is a screenshot, so it is read only where it is named.
    """
    return format_of(Path(path)) is not None


def image_stem(path: str | Path) -> str:
    """The name of `path` without its image suffix: "a.b" for a.b.nii.gz or a.b.seg.nrrd. Any other stays whole."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 (resolve() would take the name of a link's target)
    suffix = None if os.path.isdir(path) else suffix_among(Path(name), _FORMATS)  # noqa: PTH112
    return name[: -len(suffix)] if suffix else name


def format_of(path: Path) -> Format | None:
    """DICOM goes by content, since its files have any name."""
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises for a name too long, or a closed folder)
        return "dicom" if any(format_of(file) == "dicom" for file in visible_files(path)) else None
    named = _FORMATS.get(suffix_among(path, _FORMATS) or "")
    try:
        with path.open("rb") as stream:
            start = stream.read(DICOM_PREAMBLE_BYTES)
    except OSError:
        return named
    return "dicom" if has_dicom_preamble(start) or (not named and is_bare_dicom(start)) else named


def has_dicom_preamble(start: bytes) -> bool:
    return start[128:DICOM_PREAMBLE_BYTES] == b"DICM"


def is_bare_dicom(start: bytes) -> bool:
    """Old files begin with their first tag."""
    return start.startswith(b"\x08\x00")


def visible_files(folder: Path, pattern: str = "**/*") -> Iterator[Path]:
    for file in folder.glob(pattern):
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts):
            yield file


@contextmanager
def reading_image(path: str | Path) -> Iterator[tuple[Path, Format]]:
    """As `reading`, with the image's format. A folder can only be DICOM."""
    if os.path.isdir(path):  # noqa: PTH112
        with naming(path):
            yield Path(path), "dicom"
        return
    with reading(path) as file:
        kind = format_of(file) or ("picture" if suffix_among(file, png_tiff.SUFFIXES) else None)
        if kind is None and file.stat().st_size < DICOM_PREAMBLE_BYTES and not any(file.read_bytes()):
            raise InputError("the file is truncated: it holds a few zeros, as the start of a DICOM file does")
        if kind is None:
            raise InputError(
                "this format is not supported; save the image as NIfTI (.nii, .nii.gz), NRRD (.nrrd), "
                "MetaImage (.mha), MGZ, DICOM, or grey PNG or TIFF"
            )
        yield file, kind
