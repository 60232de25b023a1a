"""A user's table: its text, its rows, and its columns by their headings."""

from __future__ import annotations

import csv
import io
import itertools
import locale
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attgan.errors import InputError

IsRecord = Callable[[list[str]], bool]
"""Whether cells hold what a row of this table is for, such as files or numbers in the right columns."""


class Row(NamedTuple):
    line: int  # the number of its last one
    cells: list[str]
    lines: list[str]


class Header(NamedTuple):
    row: Row
    delimiter: str
    below: Iterator[Row]

    def rows(self, is_record: IsRecord) -> Iterator[tuple[int, list[str]]]:
        """Those under it, each with its line number. A cell may hold line breaks, but not other records."""
        for row in itertools.chain([self.row], self.below):
            if len(row.lines) > 1:
                unquoted = ([cell.strip(' "\n') for cell in line.split(self.delimiter)] for line in row.lines)
                if sum(map(is_record, unquoted)) > is_record(row.cells):
                    raise _stray_quote(row)
            if row is not self.row:
                yield row.line, row.cells


def read_text(path: Path) -> str:
    """Excel's plain CSV is in the code page of the Windows that saved it: this machine's, or else the Western one."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", locale.getpreferredencoding(False), "cp1252"])
    return io.StringIO(text.unicode_markup, newline=None).read()


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> Header | None:
    """The first row that is one, between commas, semicolons or tabs."""
    errors = []
    for delimiter in ",;\t":
        rows = split_rows(text, delimiter)
        try:
            if found := next((row for row in rows if is_header(row.cells)), None):
                return Header(found, delimiter, rows)
        except InputError as error:  # It may come of the wrong delimiter.
            errors.append(error)
    if errors:
        raise errors[0]
    return None


def split_rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            row = Row(reader.line_num, [cell.strip() for cell in cells], lines[start : reader.line_num])
            if len(row.lines) > 1:
                _require_closed_quotes(row, delimiter)
            start = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(f"line {start + 1} is not a row of a table ({error})") from error


def _require_closed_quotes(row: Row, delimiter: str) -> None:
    try:
        list(csv.reader(row.lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise _stray_quote(row) from None


def _stray_quote(row: Row) -> InputError:
    return InputError(
        f"line {row.line - len(row.lines) + 1} has a quote that takes in the rows down to line {row.line}; "
        "remove it, or close it on its line"
    )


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
    keys = keys_of(header.row.cells)
    delimiter = header.delimiter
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
