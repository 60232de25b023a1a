"""How well things agree after a registration: labels and points."""

from __future__ import annotations

import numpy as np


def dice_by_label(first: np.ndarray, second: np.ndarray, labels: np.ndarray) -> dict[int, float]:
    """The overlap of each of the sorted `labels`."""

    def sizes(values: np.ndarray) -> np.ndarray:
        found, counts = np.unique(values, return_counts=True)
        totals = np.zeros(len(labels))
        totals[np.isin(labels, found)] = counts[np.isin(found, labels)]
        return totals

    dice = 2 * sizes(first[first == second]) / np.maximum(sizes(first) + sizes(second), 1)
    return dict(zip(map(int, labels), map(float, dice), strict=True))


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first - second, axis=-1)
