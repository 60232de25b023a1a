"""The weights of separable filters."""

from __future__ import annotations

import math

Taps = tuple[float, ...]


def gaussian(sigma: float) -> Taps:
    """A Gaussian cut where it falls below 1% of its peak."""
    radius = int(3.03 * sigma)
    weights = [math.exp(-0.5 * (offset / sigma) ** 2) if offset else 1.0 for offset in range(-radius, radius + 1)]
    return tuple(weight / sum(weights) for weight in weights)


def box(width: int) -> Taps:
    return (1 / width,) * width


CENTRAL = (-0.5, 0.0, 0.5)  # the derivative
WINDOW = box(5)  # of local correlation
