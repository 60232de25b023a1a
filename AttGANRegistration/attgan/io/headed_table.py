"""A user's table whose columns are found by their headings."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from attgan.errors import InputError
from attgan.io.table_text import read_text, split_rows


def read_records(
    path: Path, key_of: Callable[[list[str]], str], needed: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the first line that has the `needed` columns: the line's number, and its filled cells by key.

    `key_of` gets the words of a heading in lower case, and gives "" for a column that is of no interest.
    """

    def keys_of(cells: list[str]) -> list[str]:
        return [key_of(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).lower())) for cell in cells]

    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("this is a workbook; save the sheet as CSV")
    text = read_text(path)
    for delimiter in ",;\t":
        rows = split_rows(text, delimiter)
        if header := next(((line, cells) for line, cells in rows if set(needed) <= set(keys_of(cells))), None):
            break
    else:
        raise InputError(f"no header line names the columns {' and '.join(needed)}")
    keys = keys_of(header[1])
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"line {header[0]} has more than one column for {twice[0]}")
    for line, cells in rows:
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
