"""What an evaluation saves beside its JSON."""

from __future__ import annotations

from typing import Any

from attgan.evaluation.figures import STAGES, dice_of, tables
from attgan.report.charts import box_plot
from attgan.report.csv_text import csv_text

REPORT, _PLOT = "evaluation.json", "dice_by_structure.png"
FILES = ["means.csv", "by_pair.csv", "dice_by_structure.csv", "dice_by_pair.csv", _PLOT]


def files(figures: dict[str, Any]) -> dict[str, bytes]:
    contents = {f"{table.key}.csv": csv_text(table).encode("utf-8-sig", "replace") for table in tables(figures)}
    return contents | ({_PLOT: _dice_plot(figures)} if figures["structures"] else {})


def _dice_plot(figures: dict[str, Any]) -> bytes:
    rows = []
    for structure in figures["structures"]:
        label = structure["label"]
        name = structure["name"]
        dice = [dice_of(figures["pairs"].values(), stage, label) for stage in ("linear", "registered")]
        rows.append((f"{name} ({label})" if name else f"Label {label}", dice))
    count = figures["summary"]["dice"]["registered"]["pairs"]
    title = f"Dice by structure, largest first, over {count} {'pair' if count == 1 else 'pairs'}"
    return box_plot(title, (STAGES["linear"], STAGES["registered"]), rows)
