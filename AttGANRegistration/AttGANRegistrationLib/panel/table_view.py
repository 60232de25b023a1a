"""Lists one of the engine's tables in a Qt table."""

from __future__ import annotations

from typing import Any

import qt

from attgan.report.tables import Table

_MOST_ROWS_IN_SIGHT = 9


def fill_table(widget: Any, table: Table) -> None:
    widget.clear()
    widget.columnCount = len(table.columns)
    widget.rowCount = len(table.rows)
    widget.setHorizontalHeaderLabels([_in_two_lines(title) for title in table.columns])
    widget.verticalHeader().hide()
    for row, cells in enumerate(table.rows):
        for column, cell in enumerate(cells):
            mark = "\N{BALLOT X} " if (row, column) in table.failed else ""
            widget.setItem(row, column, qt.QTableWidgetItem(mark + _text(cell)))
    header = widget.horizontalHeader()
    is_prose = table.key in ("summary", "decisions")
    header.setSectionResizeMode(qt.QHeaderView.Stretch if is_prose else qt.QHeaderView.Interactive)
    widget.verticalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)  # sentences wrap
    if not is_prose:
        widget.resizeColumnsToContents()
    rows = min(len(table.rows), _MOST_ROWS_IN_SIGHT) + 3  # with room for the header and a scroll bar
    widget.setFixedHeight(rows * widget.verticalHeader().defaultSectionSize)


def _in_two_lines(title: str) -> str:
    """Broken at the space that is nearest to its middle."""
    spaces = [place for place, letter in enumerate(title) if letter == " "]
    cut = min(spaces, key=lambda place: abs(2 * place - len(title)), default=0)
    return f"{title[:cut]}\n{title[cut + 1 :]}" if cut else title


def _text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
