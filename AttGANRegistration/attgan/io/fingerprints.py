"""A digest of all that is read for an input. It changes with the content, and not with the name or the date."""

from __future__ import annotations

import glob
import hashlib
import re
from functools import partial
from pathlib import Path

from attgan.io import itk_reading
from attgan.io.input_file import reading, suffix_among
from attgan.io.output_folder import AFFINE, listed_in_report

_DETACHED_HEADERS = (".nhdr", ".mhd")
_PART_OF_A_PAIR = re.compile(r"\.(hdr|img|mat)(\.gz)?$", re.IGNORECASE)  # Analyze keeps its position in the .mat
_BLOCK = 1 << 20


def fingerprint_of(path: Path) -> str:
    return digest(" ".join(sorted(map(_of_file, _parts(path)))))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _parts(path: Path) -> list[Path]:
    if path.is_dir():  # results to start from, or a DICOM series
        files = [path / name for name in listed_in_report(path)] or path.rglob("*")
        return [file for file in files if file.is_file() and not file.name.startswith(".") and file.stat().st_size]
    if ending := _PART_OF_A_PAIR.search(path.name):
        stem = path.name[: ending.start()]
        beside = path.parent.glob(f"{glob.escape(stem)}.*")
        return list({path, *(file for file in beside if _PART_OF_A_PAIR.match(file.name, len(stem)))})
    if path.name.startswith(("transform.", "inverse.")) and AFFINE in listed_in_report(path.parent):
        return [path, path.with_name(AFFINE)]  # It may take its linear part from there.
    return [path]


def _of_file(path: Path) -> str:
    total = hashlib.sha256()
    with reading(path), path.open("rb") as stream:
        for block in iter(partial(stream.read, _BLOCK), b""):
            total.update(block)
        if suffix_among(path, _DETACHED_HEADERS):  # Only ITK knows which files hold the voxels.
            total.update(itk_reading.read_voxels(itk_reading.read_header(path)).tobytes())
    return total.hexdigest()
