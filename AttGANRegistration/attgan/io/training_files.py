"""A training run's files: the scans in its folder, and its curves for TensorBoard."""

from __future__ import annotations

import hashlib
from pathlib import Path

from tensorboardX import SummaryWriter

from attgan.errors import InputError
from attgan.io.formats import format_of, image_stem, is_image, visible_files
from attgan.io.images import mgh
from attgan.io.images.stacks import ANY_STACK, Wanted, read_stack
from attgan.io.images.volumes import read_grid
from attgan.io.input_file import suffix_among
from attgan.io.input_parts import file_digest

_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
_ORIGINALS = (*mgh.SUFFIXES, ".hdr", ".hdr.gz")  # These often lie beside a converted copy, which then counts alone.
_DETACHED_HEADERS = (".nhdr", ".mhd", ".hdr", ".hdr.gz")
_LABELS = "_labels"
_OURS = ".attgan"


def find_scans(folder: Path, least: int) -> list[tuple[Path, Path | None]]:
    """Each scan in order of name, with its label map if it has one. A subfolder of DICOM files is a scan."""
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = _by_stem(paths, _ORIGINALS) | _by_stem(paths, _SUFFIXES)
    # Beside scans that are files, a tree of DICOM folders is the archive that they came from.
    only_dicom = all(stem.endswith(_LABELS) for stem in files)
    series = [path for path in paths if path.is_dir() and (is_image(path) if only_dicom else _has_dicom_files(path))]
    by_stem = {path.name: path for path in series} | files
    scans = sorted((path, by_stem.get(stem + _LABELS)) for stem, path in by_stem.items() if not stem.endswith(_LABELS))
    if len(scans) < least:
        raise InputError(
            f"{folder}: training needs at least {least} scans, as image files or DICOM folders, and found {len(scans)}"
        )
    return scans


def _by_stem(paths: list[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    by_stem: dict[str, Path] = {}
    for path in paths:
        stem = image_stem(path)
        is_other_segmentation = suffix_among(path, (".seg.nrrd", ".seg.nhdr")) and not stem.endswith(_LABELS)
        if suffix_among(path, suffixes) and not is_other_segmentation and by_stem.setdefault(stem, path) != path:
            raise InputError(f"{path}: the folder holds this scan in two formats; keep one")
    return by_stem


def _has_dicom_files(folder: Path) -> bool:
    return any(format_of(file) == "dicom" for file in visible_files(folder, "*"))


def content_key(path: Path | None, wanted: Wanted = ANY_STACK) -> str:
    """Changes when the image does, but not when it is renamed or copied. One past the limit is refused unread."""
    if path is None:
        return ""
    if path.is_dir() or suffix_among(path, _DETACHED_HEADERS):  # the voxels lie in other files
        stack = read_stack(path, wanted)
        return hashlib.sha256(stack.frames.tobytes() + stack.grid.index_to_world.tobytes()).hexdigest()
    read_grid(path)
    return file_digest(path)


class Curves:
    """Nothing on disk changes before the first `write`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written = 0
        self._writer: SummaryWriter | None = None

    def write(self, log: list[dict[str, float]]) -> None:
        """The new rows. The first call writes all, in place of what an earlier or a killed run left."""
        if self._writer is None:
            for earlier in self._folder.glob(f"events.out.tfevents.*{_OURS}"):
                earlier.unlink()
            self._writer = SummaryWriter(str(self._folder), flush_secs=1, filename_suffix=_OURS)
        for number, row in enumerate(log[self._written :], self._written):
            for name, value in row.items():
                self._writer.add_scalar(name, value, int(row.get("steps", number)))  # format 1 counted no steps
        self._written = len(log)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
