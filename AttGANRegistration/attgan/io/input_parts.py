"""All the files that are read for one input, and a digest of them that changes with their content alone."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from attgan.io.formats import format_of, visible_files
from attgan.io.images.text_headers import read_detached_header
from attgan.io.input_file import naming, reading
from attgan.io.results.stored_reports import AFFINE, listed_in_report

_PART_OF_A_PAIR = re.compile(r"\.(hdr|img|mat)(\.gz)?$", re.IGNORECASE)  # Analyze keeps its position in the .mat
_BLOCK = 1 << 20  # bytes


def parts_of(path: Path) -> list[Path]:
    if path.is_dir():  # results to start from, or a DICOM series
        files = [path / name for name in listed_in_report(path)] or visible_files(path)
        return [file for file in files if file.is_file() and file.stat().st_size]
    if format_of(path) == "dicom":
        from attgan.io.dicom.series import find_series
        from attgan.io.dicom.structures import structures_kind

        if structures_kind(path):
            return [path]
        return list({path, *(image.file for image in find_series(path).images)})
    if ending := _PART_OF_A_PAIR.search(path.name):
        stem = path.name[: ending.start()]
        beside = path.parent.glob(f"{glob.escape(stem)}.*")
        return list({path, *(file for file in beside if _PART_OF_A_PAIR.match(file.name, len(stem)))})
    if header := read_detached_header(path):
        return [path, *header.files]
    if path.name.startswith(("transform.", "inverse.")) and AFFINE in listed_in_report(path.parent):
        return [path, path.with_name(AFFINE)]  # It may take its linear part from there.
    return [path]


def input_files(inputs: Iterable[str | Path]) -> dict[tuple[int, int | str], Path]:
    """Those that exist and that a result could replace, by their `identity`."""
    files = []
    for path in (Path(path) for path in inputs if path):
        with suppress(OSError):
            # No result has a DICOM file's name, and finding a series takes long.
            is_series = not listed_in_report(path) if path.is_dir() else format_of(path) == "dicom"
            files += [path, *([] if is_series else parts_of(path))]
    return {identity(file): file for file in files if os.path.exists(file)}  # noqa: PTH110 (pathlib may raise)


def identity(path: Path) -> tuple[int, int | str]:
    """Equal for all names of one file. Some network drives number no files."""
    status = path.stat() if path.exists() else path.lstat()
    return status.st_dev, status.st_ino or os.path.normcase(os.path.realpath(path))


def fingerprint_of(path: Path) -> str:
    with naming(path):
        parts = parts_of(path)
    return digest(" ".join(sorted(map(file_digest, parts))))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def file_digest(path: Path) -> str:
    total = hashlib.sha256()
    with reading(path), path.open("rb") as stream:
        for block in iter(partial(stream.read, _BLOCK), b""):
            total.update(block)
    return total.hexdigest()
