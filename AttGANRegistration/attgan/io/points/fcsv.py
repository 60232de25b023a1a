"""Slicer's .fcsv and .csv point tables, also after a spreadsheet has saved them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.io.points.markups import NOT_PLACED, SIGNS_TO_RAS
from attgan.io.tables.csv_file import Row, find_header, read_text, split_rows
from attgan.job import Points

_FCSV_SYSTEM = re.compile(r"^\W*CoordinateSystem\s*=\s*(\w*)", re.IGNORECASE | re.MULTILINE)
_FCSV_COLUMNS = re.compile(r"#\s*columns\s*=", re.IGNORECASE)
_SLICER_3 = "# Fiducial List file"  # It knew only RAS, and later Slicers read its files so.
_FCSV_HEADER = (
    "# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
)
_FORMULA = "(?=[=+@-])"  # A spreadsheet takes such a cell for text if an apostrophe comes first.
_FORMULA_BUT_NO_NUMBER = rf"^{_FORMULA}(?![+-][\d.,]+(?:[eE][+-]?\d+)?$)"
_FCSV_SYSTEM_CODES = {"0": "RAS", "1": "LPS"}
_FCSV_STATUS_COLUMN = 14  # Slicer writes this column without naming it.
_FCSV_UNPLACED = ("0", "1", "3")


def parse_csv(text: str) -> Iterator[tuple[str, np.ndarray]]:
    """The label and RAS position in each row. The names of the columns give the coordinate system."""
    table, system = _csv_table(text)
    if "defined" in table.columns:  # Slicer wrote it.
        table.require_whole_last_row()
    for line, cells in table.rows():
        if any(cells[len(table.columns) :]):
            raise InputError(f"line {line} has more cells than the header; write decimals with a point, quote labels")
        if table.cell(cells, "defined").lower() in ("0", "false"):
            raise InputError(f"the point on line {line} {NOT_PLACED}")
        label = re.sub(f"^'{_FORMULA}", "", table.cell(cells, "label"))
        yield label, table.position(line, cells) * SIGNS_TO_RAS[system]


def parse_fcsv(text: str) -> Iterator[tuple[str, np.ndarray]]:
    """The label and RAS position in each row."""
    table, system = _fcsv_table(text)
    table.require_whole_last_row()
    for line, cells in table.rows():
        if len(cells) > _FCSV_STATUS_COLUMN and cells[_FCSV_STATUS_COLUMN] in _FCSV_UNPLACED:
            raise InputError(f"the point on line {line} {NOT_PLACED}")
        yield table.cell(cells, "label"), table.position(line, cells) * SIGNS_TO_RAS[system]


def write_table(points: Points, path: Path) -> None:
    """Labels and LPS positions, as .fcsv, .csv or .tsv."""
    rows = zip(points.names, (points.positions * SIGNS_TO_RAS["LPS"]).round(6).tolist(), strict=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",", lineterminator="\n")
        if path.suffix == ".fcsv":
            file.write(_FCSV_HEADER)
            writer.writerows([n, *at, 0, 0, 0, 1, 1, 1, 0, name, "", ""] for n, (name, at) in enumerate(rows, 1))
        else:
            writer.writerow(["label", *"lps"])
            writer.writerows([re.sub(f"^{_FORMULA}", "'", name), *at] for name, at in rows)


def write_moved_table(source: Path, points: Points, path: Path) -> None:
    """A copy of the table in which the positions have changed."""
    text = read_text(source)
    is_fcsv = path.suffix == ".fcsv"
    table, system = (_fcsv_table if is_fcsv else _csv_table)(text)
    # Excel takes a file for UTF-8 only by its mark, so one that it saved gets that.
    is_plain = source.read_text("utf-8", "replace") == text
    with path.open("w", encoding="utf-8" if is_plain else "utf-8-sig", newline="") as file:
        file.writelines(io.StringIO(text).readlines()[: table.header_line])
        writer = csv.writer(file, delimiter=table.delimiter, lineterminator="\n")
        positions = (points.positions * SIGNS_TO_RAS[system]).round(6).tolist()
        for (_, cells), position in zip(table.rows(), positions, strict=True):
            row = cells if is_fcsv else [re.sub(_FORMULA_BUT_NO_NUMBER, "'", cell) for cell in cells]
            for axis, number in zip(table.axes, position, strict=True):
                row[table.columns.index(axis)] = str(number).replace(".", "," if table.delimiter == ";" else ".")
            writer.writerow(row)


def _csv_table(text: str) -> tuple[_Table, str]:
    table = _Table(text, ("lps", "ras"))
    return table, table.axes.upper()


def _fcsv_table(text: str) -> tuple[_Table, str]:
    table = _Table(_FCSV_COLUMNS.sub("", text, count=1), ("xyz",))
    if not (stated := _FCSV_SYSTEM.search(text)):
        if text.startswith(_SLICER_3):
            return table, "RAS"
        raise InputError(
            "no CoordinateSystem is stated: Slicer takes LPS for that, while other tools mean RAS; "
            'add the line "# CoordinateSystem = LPS" or "# CoordinateSystem = RAS" at the top'
        )
    system = _FCSV_SYSTEM_CODES.get(stated[1], stated[1].upper())
    if system not in SIGNS_TO_RAS:
        raise InputError(f"the CoordinateSystem is {system!r}, not LPS or RAS")
    return table, system


class _Table:
    """The rows under the first line that names one of the given sets of three axes."""

    def __init__(self, text: str, axis_sets: Sequence[str]) -> None:
        def axes_among(cells: list[str]) -> str:
            columns = [cell.lower() for cell in cells]
            return next((axes for axes in axis_sets if all(columns.count(axis) == 1 for axis in axes)), "")

        header = find_header(text, lambda cells: bool(axes_among(cells)))
        if header is None:
            wanted = " or ".join(",".join(axes) for axes in axis_sets)
            raise InputError(f"no header line names the columns {wanted} once each, so the coordinates are unknown")
        self._text, self._rows = text, header.rows(self._holds_a_point)
        self.header_line = header.row.line
        self.delimiter = header.delimiter
        self.columns = [cell.lower() for cell in header.row.cells]
        self._places = {column: place for place, column in enumerate(self.columns)}
        self.axes = axes_among(header.row.cells)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number, but for blank rows and comments."""
        for line, cells in self._rows:
            is_comment = cells and cells[0].startswith("#") and not all(self.cell(cells, axis) for axis in self.axes)
            if any(cells) and not is_comment:
                yield line, cells

    def _holds_a_point(self, cells: list[str]) -> bool:
        try:
            self.position(0, cells)
        except InputError:
            return False
        return True

    def require_whole_last_row(self) -> None:
        """Slicer fills every row and ends every line. A file that was cut within a number would still read."""
        if self._text.endswith("\n"):
            return
        *_, (_, before, _), (line, last, _) = Row(0, [], []), *split_rows(self._text, self.delimiter)
        is_short = any(last) and not last[0].startswith("#") and len(last) < min(len(before), len(self.columns))
        if is_short and line > self.header_line + 1:
            raise InputError(f"the file is truncated: line {line} breaks off after {len(last)} cells")

    def cell(self, cells: list[str], column: str) -> str:
        place = self._places.get(column, len(cells))
        return cells[place] if place < len(cells) else ""

    def position(self, line: int, cells: list[str]) -> np.ndarray:
        if len(cells) == 1:
            raise InputError(f"line {line} is not separated by {self.delimiter!r}, as the header is")
        return np.array([self._number(line, axis, self.cell(cells, axis)) for axis in self.axes])

    def _number(self, line: int, axis: str, cell: str) -> float:
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        spelled = cell.replace(",", ".") if self.delimiter == ";" else cell
        try:
            number = float(spelled.replace("\N{MINUS SIGN}", "-"))  # as copied from a paper
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"line {line} has {cell!r} in column {axis}, not a number of millimetres such as -12.5")
        return number
