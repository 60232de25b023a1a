"""The data files that the header of a NRRD or a MetaImage names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from attgan.io.text_headers import header_text

_SUFFIXES = (".nhdr", ".nrrd", ".mhd", ".mha")  # Those of the attached kind can name data files too.
_LONGEST_HEADER = 1 << 22  # bytes
_DATA_LINE = re.compile(r"^(data ?file:|ElementDataFile *=) *(.*?)\s*?$", re.MULTILINE | re.IGNORECASE)
_NUMBERED = re.compile(r"([^%]*%\d{0,2}d[^%]*?) +(\d{1,5}) +(\d{1,5}) +(-?[1-9]\d*)( +\d)?")
_LIST = re.compile(r"LIST( +\dD?)?")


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
    before, after = f"{text[: line.start()]}{line[1]} ", text[line.end() :]
    if numbered := _NUMBERED.fullmatch(line[2]):
        first, last, step = map(int, numbered.group(2, 3, 4))
        names = [numbered[1] % number for number in range(first, last + (1 if step > 0 else -1), step)]
        rest = "".join(f"{other}\n" for other in after.splitlines() if other)  # A list must come last.
        before, after = f"{text[: line.start()]}{rest}{line[1]} LIST{numbered[5] or ''}\n", "\n"
    elif _LIST.fullmatch(line[2]):
        names = [name.strip() for name in after.splitlines() if name.strip()]
        before, after = f"{before}{line[2]}\n", "\n"
    else:
        names = [line[2]]
    return DetachedHeader(before, tuple(path.parent / name for name in names), after)
