"""What an evaluation saves beside its JSON."""

from __future__ import annotations

from attgan.evaluation.figures import STAGES, dice_of, tables
from attgan.evaluation.schema import Evaluation, Stage
from attgan.images.structure_names import distinct_names
from attgan.report.charts import box_plot, legible
from attgan.report.csv_text import csv_bytes

REPORT, _PLOT = "evaluation.json", "dice_by_structure.png"
FILES = ["means.csv", "by_pair.csv", "dice_by_structure.csv", "dice_by_pair.csv", _PLOT]
_PLOTTED: tuple[Stage, ...] = ("linear", "registered")


def files(figures: Evaluation) -> dict[str, bytes]:
    contents = {f"{table.key}.csv": csv_bytes(table) for table in tables(figures)}
    return contents | ({_PLOT: _dice_plot(figures)} if figures["structures"] else {})


def _dice_plot(figures: Evaluation) -> bytes:
    names = {one["label"]: legible(one["label"], one["name"]) for one in figures["structures"]}
    rows = [
        (name, [dice_of(figures["pairs"].values(), stage, label) for stage in _PLOTTED])
        for label, name in distinct_names(names, names).items()
    ]
    count = figures["summary"]["dice"]["registered"]["pairs"]
    title = f"Dice by structure, largest first, over {count} {'pair' if count == 1 else 'pairs'}"
    return box_plot(title, [STAGES[stage] for stage in _PLOTTED], rows)
