"""A user's table whose columns are found by their headings."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attgan.errors import InputError
from attgan.io.table_text import find_header, read_text


class Record(NamedTuple):
    line: int
    cells: dict[str, str]  # the filled ones, by key
    others: list[tuple[str, str]]  # the heading and the cell of each filled column that has no key


def read_records(
    path: Path,
    key_of: Callable[[list[str]], str],
    needed: Mapping[str, Callable[[str], object]],
    *,
    exact_wins: bool = False,
) -> Iterator[Record]:
    """The rows under the first line that has the `needed` columns, each of which comes with a test of a likely cell.

    `key_of` gets the words of a heading in lower case, and gives "" for a column that is of no interest. Two
    columns for one key are refused, unless `exact_wins` and one of them is headed by the key itself.
    """

    def keys_of(cells: list[str]) -> list[str]:
        keys = [key_of(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).lower())) for cell in cells]
        exact = [cell.lower() for cell in cells] if exact_wins else []
        return ["" if key in exact and key != exact[place] else key for place, key in enumerate(keys)]

    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("this is a workbook; save the sheet as CSV")
    header = find_header(read_text(path), lambda cells: set(needed) <= set(keys_of(cells)))
    if header is None:
        raise InputError(f"no header line names the columns {' and '.join(needed)}")
    keys, delimiter = keys_of(header.row.cells), header.delimiter
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"line {header.row.line} has more than one column for {twice[0]}")

    def is_record(cells: list[str]) -> bool:
        found = dict(zip(keys, cells, strict=False))
        return all(found.get(key) and is_likely(found[key]) for key, is_likely in needed.items())

    for line, cells in header.rows(is_record):
        record = {key: cell for key, cell in zip(keys, cells, strict=False) if key and cell}
        missing = [key for key in needed if key not in record]
        # Joined tables repeat their header.
        if not any(cells) or keys_of(cells) == keys or (missing and cells[0].startswith("#")):
            continue
        if missing:
            raise InputError(f"line {line} has nothing in the column {missing[0]}")
        if any(cells[len(keys) :]):
            raise InputError(f"line {line} has more cells than the header; put text that holds {delimiter!r} in quotes")
        columns = zip(keys, header.row.cells, cells, strict=False)
        yield Record(line, record, [(heading, cell) for key, heading, cell in columns if cell and not key])


def named_file(table: Path, cell: str) -> Path:
    """A path starts at the table's folder, and may have either kind of slash."""
    return table.parent / cell.replace("\\", "/")


def sounds_like_a_file(table: Path, cell: str) -> bool:
    file = named_file(table, cell)
    return bool(re.fullmatch(r"\.[a-z]\w{1,3}", file.suffix.lower())) or os.path.exists(file)  # noqa: PTH110 (may raise)
