"""Tables as HTML."""

from __future__ import annotations

from html import escape
from itertools import groupby

from attgan.inspection.pass_fail import CHECKS, FAIL, NOT_JUDGED, NOT_MEASURED, PASS
from attgan.report.table import Cell, Table

_CROSS, _TICK = "\N{BALLOT X}", "\N{CHECK MARK}"
LEGEND = f"{_CROSS} marks a figure that is out of tolerance."


def html_table(table: Table) -> str:
    """Without the columns that are empty."""
    head = ""
    body = [""] * len(table.rows)
    for name, cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        if any(cell is not None for cell in cells):
            style = "" if any(isinstance(cell, str) for cell in cells) else ' class="number"'
            head += f"<th{style}>{escape(name)}</th>"
            body = [f"{row}<td{style}>{_readable(cell)}</td>" for row, cell in zip(body, cells, strict=True)]
    return f"<table><thead><tr>{head}</tr></thead>{''.join(f'<tr>{row}</tr>' for row in body)}</table>"


def pass_fail_html(table: Table) -> str:
    """Narrow enough to print: headings are grouped, marks stand for the column of failures, and flags get a line."""
    groups, parts = zip(*(_heading(check.title) for check in CHECKS), strict=True)
    spans = "".join(f'<th colspan="{len(list(same))}">{group}</th>' for group, same in groupby(groups))
    limits = "".join(f"<td>{escape(str(limit))}</td>" for limit in table.rows[0][2:-2])
    lines = [
        f'<table class="judged"><thead><tr><th rowspan="2">Structure</th><th rowspan="2">Result</th>{spans}</tr>',
        f"<tr>{''.join(f'<th>{part}</th>' for part in parts)}</tr>",
        f'<tr class="limits"><td colspan="2">Tolerance</td>{limits}</tr></thead>',
    ]
    for row, (name, result, *values, _, flags) in enumerate(table.rows[1:], 1):
        cells = "".join(_figure(value, (row, column) in table.failed) for column, value in enumerate(values, 2))
        words = {PASS: f"{_TICK}&nbsp;pass", FAIL: f"{_CROSS}&nbsp;FAIL"}.get(str(result), result)
        style = "unknown" if result == NOT_JUDGED else result
        note = ""
        if flags:
            note = f'<tr><td></td><td colspan="{len(CHECKS) + 1}" class="flags">{_readable(flags)}</td></tr>'
        lines.append(f'<tbody><tr><td>{_readable(name)}</td><td class="{style}">{words}</td>{cells}</tr>{note}</tbody>')
    return "\n".join([*lines, "</table>"])


def _heading(title: str) -> tuple[str, str]:
    """Its group, with the unit, and its last word: mean or max."""
    bare = title.removesuffix(" (mm)")
    group, _, part = bare.rpartition(" ")
    return (group + title[len(bare) :], part) if group else (title, "")


def _figure(value: Cell, failed: bool) -> str:
    if failed:
        return f'<td class="fail">{_CROSS}&nbsp;{_readable(value)}</td>'
    return f'<td class="unknown">{value}</td>' if value == NOT_MEASURED else f"<td>{_readable(value)}</td>"


def _readable(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else escape(str(cell))
