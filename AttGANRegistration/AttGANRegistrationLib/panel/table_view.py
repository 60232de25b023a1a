"""Shows tables: one of the engine's in a Qt table, or a few figures in a label."""

from __future__ import annotations

import html
from typing import Any

import qt

from attgan.report.tables import Table

_MOST_ROWS_IN_SIGHT = 9
_TITLE_CELL = '<td style="white-space:nowrap;padding-right:8px">'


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


def fill_short_list(widget: Any, titles: list[str], rows: list[list[str]]) -> None:
    """Tight rows that are all in sight. The last column takes the width that is left."""
    widget.clear()
    widget.columnCount = len(titles)
    widget.rowCount = len(rows)
    widget.setHorizontalHeaderLabels(titles)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            widget.setItem(row, column, qt.QTableWidgetItem(cell))
    height = widget.fontMetrics().lineSpacing() + 3
    side = widget.verticalHeader()
    side.hide()
    side.minimumSectionSize = height
    side.defaultSectionSize = height
    top = widget.horizontalHeader()
    top.setFixedHeight(height + 2)
    top.highlightSections = False
    top.stretchLastSection = True
    top.setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    widget.setFixedHeight((len(rows) + 1) * height + 2 + 2 * widget.frameWidth)


def figures_html(rows: dict[str, str]) -> str:
    """Unlike a Qt table, a label wraps its cells and is as high as they are."""
    lines = []
    stripe = qt.QApplication.palette().color(qt.QPalette.Base).name()
    for number, (title, value) in enumerate(rows.items()):
        shade = "" if number % 2 else f' bgcolor="{stripe}"'
        lines.append(f"<tr{shade}>{_TITLE_CELL}{html.escape(title)}</td><td>{html.escape(value)}</td></tr>")
    return f'<table width="100%" cellspacing="0" cellpadding="1">{"".join(lines)}</table>'


def offer_page(pages: Any, page: Any, offered: bool) -> None:
    index = pages.indexOf(page)
    if not offered and pages.currentIndex == index:
        pages.currentIndex = 0
    pages.setTabVisible(index, offered)


def _in_two_lines(title: str) -> str:
    """Broken at the space that is nearest to its middle."""
    spaces = [place for place, letter in enumerate(title) if letter == " "]
    cut = min(spaces, key=lambda place: abs(2 * place - len(title)), default=0)
    return f"{title[:cut]}\n{title[cut + 1 :]}" if cut else title


def _text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
