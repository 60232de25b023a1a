"""How well things agree after a registration: labels and points."""

from __future__ import annotations

import numpy as np


def dice_by_label(true: np.ndarray, found: np.ndarray) -> dict[int, float]:
    """The overlap of each label of `true`, without 0. One that `found` lacks scores 0."""
    labels, true_sizes = np.unique(true[true != 0], return_counts=True)

    def sizes(values: np.ndarray) -> np.ndarray:
        present, counts = np.unique(values, return_counts=True)
        totals = np.zeros(len(labels))
        totals[np.isin(labels, present)] = counts[np.isin(present, labels)]
        return totals

    dice = 2 * sizes(true[true == found]) / (true_sizes + sizes(found))
    return dict(zip(map(int, labels), map(float, dice), strict=True))


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first - second, axis=-1)
