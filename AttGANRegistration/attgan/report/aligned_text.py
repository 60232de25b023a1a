"""A table for a terminal."""

from __future__ import annotations

from attgan.report.tables import Table


def aligned_text(table: Table) -> str:
    rows = [
        [f"{cell:.3f}" if isinstance(cell, float) else "-" if cell is None else str(cell) for cell in row]
        for row in (table.columns, *table.rows)
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
