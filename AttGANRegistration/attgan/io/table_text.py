"""The text of a user's table, and its rows."""

from __future__ import annotations

import csv
import io
import itertools
import locale
from collections.abc import Callable, Iterator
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
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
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
