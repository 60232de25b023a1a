"""The reliability curves of a cohort."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.report.charts import COLOURS, Chart, draw_charts


def reliability_plot(figures: dict[str, Any]) -> bytes:
    """From `attgan.cohort.summarise`, with a step at each case. Of many structures, only the mean and the weakest."""
    cases, (*names, overall) = figures["cases"], figures["structures"]
    title = f"Reliability R(d): the share of {len(cases)} {'case' if len(cases) == 1 else 'cases'} with a Dice above d"
    if len(names) >= len(COLOURS):
        title += f" (the weakest {len(COLOURS) - 1} of {len(names)} structures)"
        names = sorted(names, key=lambda name: figures["structures"][name]["mean"])[: len(COLOURS) - 1]
    dice = {name: sorted(row[name] for row in cases.values() if name in row) for name in [*names, overall]}
    start = max(np.floor(10 * min(values[0] for values in dice.values()) - 0.5) / 10, 0)
    lines = [
        (name, np.r_[min(start, 0.7), np.repeat(values, 2), 1], np.linspace(1, 0, len(values) + 1).repeat(2))
        for name, values in dice.items()
    ]
    return draw_charts([Chart(title, "Dice d", lines)])
