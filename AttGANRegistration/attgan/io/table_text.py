"""The text of a user's table, and its rows."""

from __future__ import annotations

import csv
import io
import locale
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from attgan.errors import InputError

Rows = Iterator[tuple[int, list[str]]]
"""The cells of each row, with its line number."""


class Header(NamedTuple):
    line: int
    cells: list[str]
    delimiter: str
    rows: Rows  # those under it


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
            if found := next(((line, cells) for line, cells in rows if is_header(cells)), None):
                return Header(*found, delimiter, rows)
        except InputError as error:  # It may come of the wrong delimiter.
            errors.append(error)
    if errors:
        raise errors[0]
    return None


def split_rows(text: str, delimiter: str) -> Rows:
    lines = io.StringIO(text).readlines()
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            if _has_stray_quote(lines[start : reader.line_num], len(cells), delimiter):
                raise InputError(
                    f"line {start + 1} has a quote that takes in the rows down to line {reader.line_num}; "
                    "remove it, or close it on its line"
                )
            start = reader.line_num
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"line {start + 1} is not a row of a table ({error})") from error


def _has_stray_quote(lines: list[str], cells: int, delimiter: str) -> bool:
    """Of the lines of one row. A cell may hold line breaks, but only if it is closed, and holds no whole row."""
    if len(lines) < 2:
        return False
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return cells > 1 and sum(line.count(delimiter) >= cells - 1 for line in lines) > 1
