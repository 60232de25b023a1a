"""A user's table whose columns are found by their headings."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from attgan.errors import InputError
from attgan.io.table_text import find_header, read_text


def read_records(
    path: Path, key_of: Callable[[list[str]], str], needed: Collection[str], *, exact_wins: bool = False
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the first line that has the `needed` columns: the line's number, and its filled cells by key.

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
    keys, delimiter = keys_of(header.cells), header.delimiter
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"line {header.line} has more than one column for {twice[0]}")
    for line, cells in header.rows:
        record = {key: cell for key, cell in zip(keys, cells, strict=False) if key and cell}
        missing = [key for key in needed if key not in record]
        # Joined tables repeat their header.
        if not any(cells) or keys_of(cells) == keys or (missing and cells[0].startswith("#")):
            continue
        if missing:
            raise InputError(f"line {line} has nothing in the column {missing[0]}")
        if any(cells[len(keys) :]):
            raise InputError(f"line {line} has more cells than the header; put text that holds {delimiter!r} in quotes")
        yield line, record


def named_file(table: Path, cell: str) -> Path:
    """A path starts at the table's folder, and may have either kind of slash."""
    return table.parent / cell.replace("\\", "/")
