"""Tables as CSV that a spreadsheet can open safely."""

from __future__ import annotations

import csv
import io
import re

from attgan.inspection.figures import Figures
from attgan.report.tables import Cell, Table, tables

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def csv_text(table: Table) -> str:
    """Lines end in CR LF, so write it with `newline=""`."""
    csv.writer(text := io.StringIO()).writerows([map(_inert, row) for row in (table.columns, *table.rows)])
    return text.getvalue()


def csv_bytes(table: Table) -> bytes:
    """The byte-order mark tells a spreadsheet that it is UTF-8."""
    return csv_text(table).encode("utf-8-sig", "replace")


def _inert(cell: Cell) -> Cell:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def sheets(figures: Figures) -> dict[str, bytes]:
    """By file name."""
    return {f"{table.key}.csv": csv_bytes(table) for table in tables(figures)}
