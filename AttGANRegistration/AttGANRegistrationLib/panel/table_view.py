"""Lists one of the engine's tables in a Qt table."""

from __future__ import annotations

from typing import Any

import qt

from attgan.report.tables import Table

_MOST_ROWS_IN_SIGHT = 9


def fill_table(widget: Any, table: Table) -> None:
    widget.clear()
    widget.columnCount, widget.rowCount = len(table.columns), len(table.rows)
    widget.setHorizontalHeaderLabels(["\n".join(title.rsplit(" ", 1)) for title in table.columns])
    widget.verticalHeader().hide()
    for row, cells in enumerate(table.rows):
        for column, cell in enumerate(cells):
            widget.setItem(row, column, qt.QTableWidgetItem(_text(cell)))
    header, is_prose = widget.horizontalHeader(), table.key == "summary"
    header.setSectionResizeMode(qt.QHeaderView.Stretch if is_prose else qt.QHeaderView.Interactive)
    widget.verticalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)  # sentences wrap
    widget.resizeColumnsToContents()
    rows = min(len(table.rows), _MOST_ROWS_IN_SIGHT) + 3  # with room for the header and a scroll bar
    widget.setFixedHeight(rows * widget.verticalHeader().defaultSectionSize)


def _text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
