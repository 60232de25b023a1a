"""The scans in a training folder."""

from __future__ import annotations

import hashlib
from pathlib import Path

from attgan.errors import InputError
from attgan.io.input_file import reading, suffix_among

_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
_DETACHED_HEADERS = (".nhdr", ".mhd")


def find_scans(folder: Path, least: int) -> list[tuple[Path, Path | None]]:
    """Each scan in order of name, with its label map if it has one."""
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    by_stem: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        suffix = suffix_among(path, _SUFFIXES)
        if suffix and not path.name.startswith(".") and by_stem.setdefault(path.name[: -len(suffix)], path) != path:
            raise InputError(f"{path}: the folder holds this scan in two formats; keep one")
    scans = [(path, by_stem.get(f"{stem}_labels")) for stem, path in by_stem.items() if not stem.endswith("_labels")]
    if len(scans) < least:
        raise InputError(f"{folder}: training needs at least {least} NIfTI, NRRD or MHA files, and found {len(scans)}")
    return scans


def content_key(path: Path | None) -> str:
    """Changes when the image does, but not when it is renamed or copied."""
    if path is None:
        return ""
    if suffix_among(path, _DETACHED_HEADERS):  # the voxels lie in a file that only the header names
        from attgan.io.stacks import read_stack

        stack = read_stack(path)
        return hashlib.sha256(stack.frames.tobytes() + stack.grid.index_to_world.tobytes()).hexdigest()
    with reading(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()
