"""The tables of an inspection as CSV files."""

from __future__ import annotations

from typing import Any

from attgan.report.csv_text import csv_text
from attgan.report.tables import tables


def sheets(figures: dict[str, Any]) -> dict[str, bytes]:
    """By file name. The byte-order mark tells a spreadsheet that they are UTF-8."""
    return {f"{table.key}.csv": csv_text(table).encode("utf-8-sig", "replace") for table in tables(figures)}
