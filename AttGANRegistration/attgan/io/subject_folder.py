"""The subjects in a folder of scans."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from pydicom.misc import is_dicom

from attgan.errors import InputError
from attgan.io.images import nifti, nrrd_mha
from attgan.io.input_file import suffix_among
from attgan.io.tables.pairs import ListedPair, comparable

_VOXEL_HALVES = (".img", ".img.gz")  # read through their .hdr
_SUFFIXES = (*nifti.SUFFIXES, *nrrd_mha.SUFFIXES, ".mgz", ".mgh")
_COMPANIONS = ("labels", "mask", "ignore")
_SEGMENTATION = ".seg.nrrd"


def find_subjects(folder: Path, apart: Collection[Path]) -> tuple[list[ListedPair], list[str]]:
    """Each scan as a fixed image, with its NAME_labels, NAME_mask and NAME_ignore; and the names of what is left over.

    What is `apart`, such as the atlas, is no subject.
    """
    others = {path.resolve() for path in apart}
    try:
        entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
        scans = [(name, path) for path in entries if path.resolve() not in others and (name := _scan_name(path))]
    except OSError as error:
        raise InputError(f"{error.filename}: this cannot be read ({error.strerror})") from error
    by_name: dict[str, Path] = {}
    for name, path in scans:
        if (first := by_name.setdefault(comparable(name), path)) != path:
            raise InputError(f"{folder}: {first.name} and {path.name} would both have the ID {name}; rename one")
    pairs = []
    for name, path in scans:
        if not comparable(name).endswith(tuple(f"_{kind}" for kind in _COMPANIONS)):
            found = {f"fixed_{kind}": by_name.get(comparable(f"{name}_{kind}")) for kind in _COMPANIONS}
            pairs.append(ListedPair(name, 0, {"fixed": path} | {role: file for role, file in found.items() if file}))
    if not pairs:
        raise InputError(f"{folder}: this folder holds no image files and no DICOM subfolders")
    used = {path for pair in pairs for path in pair.files.values()}
    return pairs, [path.name for path in entries if path not in used and not _is_second_half(path)]


def _scan_name(path: Path) -> str:
    """Empty for what is no scan."""
    if path.is_dir():
        return path.name if any(file.is_file() and is_dicom(file) for file in path.rglob("*")) else ""
    if suffix_among(path, [f"_{kind}{_SEGMENTATION}" for kind in _COMPANIONS]):
        return path.name[: -len(_SEGMENTATION)]
    suffix = suffix_among(path, _SUFFIXES)
    if not suffix or _is_second_half(path) or suffix_among(path, [_SEGMENTATION]):
        return ""
    return path.name[: -len(suffix)]


def _is_second_half(path: Path) -> bool:
    suffix = suffix_among(path, _VOXEL_HALVES)
    stem = path.name[: -len(suffix or "")]
    return bool(suffix) and any(path.with_name(stem + ending).exists() for ending in (".hdr", ".HDR", ".hdr.gz"))
