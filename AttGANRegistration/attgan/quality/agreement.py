"""How well things agree after a registration: labels, points, and a mapping with its inverse."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Transform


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


def inverse_errors(transform: Transform, fixed_points: np.ndarray) -> np.ndarray:
    """How far from its start each point ends, in millimetres, after going forward and back."""
    return distances(transform.inverse(transform.forward(fixed_points)), fixed_points)
