"""The text of a NRRD or MetaImage header: what SimpleITK does not tell of it, and writing one without ITK."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attgan.geometry import Grid
from attgan.io import lps

Axis = tuple[int, str, str]
"""Its size, its step in space and its kind."""
_QUOTED = re.compile(r'"((?:\\"|[^"])*)"')
_SUFFIXES = (".nhdr", ".nrrd", ".mhd", ".mha")  # Those of the attached kind can name data files too.
_LONGEST_HEADER = 1 << 22  # bytes
_DATA_LINE = re.compile(r"^(data ?file:|ElementDataFile *=) *(.*?)\s*?$", re.MULTILINE | re.IGNORECASE)
_NUMBERED = re.compile(r"([^%]*%\d{0,2}d[^%]*?) +(\d{1,5}) +(\d{1,5}) +(-?[1-9]\d*)( +\d)?")
_LIST = re.compile(r"LIST( +\dD?)?")
_TYPES = {"float32": "float", "float64": "double"}


class ListAxis(NamedTuple):
    kind: str
    label: str
    unit: str


def header_text(path: Path) -> bytes:
    """Up to the first byte of the voxels, if the file holds them."""
    lines = []
    with path.open("rb") as stream:
        is_nrrd = stream.peek(4).startswith(b"NRRD")
        for line in stream:
            lines.append(line)
            if not line.strip(b"\r\n") if is_nrrd else line.lstrip().startswith(b"ElementDataFile"):
                break
    return b"".join(lines)


def list_axis(path: Path) -> ListAxis:
    """The axis of a NRRD that lies in no space, if it has one. SimpleITK describes it only from version 2.6."""
    lines = header_text(path).decode(errors="replace").splitlines()
    fields = {name.lower(): text for name, _, text in (line.partition(": ") for line in lines)}
    kinds = fields.get("kinds", "").split()
    place = next((place for place, kind in enumerate(kinds) if kind not in ("domain", "space")), 3)

    def word(field: str) -> str:
        words = _QUOTED.findall(fields.get(field, ""))
        return words[place].replace('\\"', '"') if place < len(words) else ""

    return ListAxis("".join(kinds[place : place + 1]), word("labels"), word("units"))


def space_axes(grid: Grid) -> list[Axis]:
    return [(size, _column(grid, axis), "domain") for axis, size in enumerate(grid.shape[::-1])]


def header(dtype: np.dtype, grid: Grid, axes: list[Axis], fields: dict[str, str], notes: dict[str, str]) -> bytes:
    """For little-endian voxels. `fields` are the format's own, and `notes` any other keys."""
    sizes, directions, kinds = (" ".join(map(str, column)) for column in zip(*axes, strict=True))
    lines = [
        f"NRRD0004\ntype: {_TYPES.get(dtype.name, dtype.name)}\ndimension: {len(axes)}",
        f"space: left-posterior-superior\nsizes: {sizes}\nspace directions: {directions}\nkinds: {kinds}",
        *(f"{key}: {text}" for key, text in fields.items()),
        f"endian: little\nspace origin: {_column(grid, 3)}",
        *(f"{key}:={text}".replace("\\", "\\\\").replace("\n", "\\n") for key, text in notes.items()),
    ]
    return "\n".join([*lines, "\n"]).encode(errors="surrogateescape")


def _column(grid: Grid, number: int) -> str:
    return "({!r},{!r},{!r})".format(*(lps.FLIP @ grid.ijk_to_ras)[:3, number].tolist())


@dataclass(frozen=True)
class DetachedHeader:
    before: str
    files: tuple[Path, ...]
    after: str

    def naming(self, names: Sequence[str]) -> bytes:
        """The same header, with other names for its data files."""
        return (self.before + "\n".join(names) + self.after).encode(errors="surrogateescape")


def read_detached_header(path: Path) -> DetachedHeader | None:
    """None for a file that holds its own voxels."""
    if path.suffix.lower() not in _SUFFIXES:
        return None
    line = _DATA_LINE.search(header_text(path).decode(errors="surrogateescape"))
    if not line or line[2].upper() == "LOCAL":
        return None
    with path.open("rb") as stream:
        text = stream.read(_LONGEST_HEADER).decode(errors="surrogateescape")
    before = f"{text[: line.start()]}{line[1]} "
    after = text[line.end() :]
    if numbered := _NUMBERED.fullmatch(line[2]):
        first, last, step = map(int, numbered.group(2, 3, 4))
        names = [numbered[1] % number for number in range(first, last + (1 if step > 0 else -1), step)]
        rest = "".join(f"{other}\n" for other in after.splitlines() if other)  # A list must come last.
        before = f"{text[: line.start()]}{rest}{line[1]} LIST{numbered[5] or ''}\n"
        after = "\n"
    elif _LIST.fullmatch(line[2]):
        names = [name.strip() for name in after.splitlines() if name.strip()]
        before = f"{before}{line[2]}\n"
        after = "\n"
    else:
        names = [line[2]]
    return DetachedHeader(before, tuple(path.parent / name for name in names), after)
