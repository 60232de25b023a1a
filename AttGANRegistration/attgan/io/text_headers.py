"""The text of a NRRD or MetaImage header, for what SimpleITK does not tell of it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

_QUOTED = re.compile(r'"((?:\\"|[^"])*)"')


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
