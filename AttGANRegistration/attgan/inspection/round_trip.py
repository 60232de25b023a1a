"""How far from its start a fixed point ends after going to the moving image and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.geometry import Volume, transform_points
from attgan.inspection.sample import Sample
from attgan.inspection.subject import Subject
from attgan.job import Tick
from attgan.quality.agreement import distances
from attgan.quality.inversion import invert_points

_CHUNK = 20_000


def round_trip(
    subject: Subject, sample: Sample, overall: np.ndarray, tick: Tick
) -> tuple[dict[str, Any], Volume | None]:
    """The figures and the map. `overall` is the affine that is nearest to the mapping."""
    inverse, errors, undo = subject.inverse, np.zeros(sample.grid.shape, np.float32), np.linalg.inv(overall)
    # No inverse is owed to a point that leaves the moving image, or the grid of the stored inverse.
    owed = np.ones(errors.shape, bool)
    for limit in (subject.moving, inverse and inverse.field):
        if limit:
            owed &= limit.grid.contains(sample.landed)
    for start in range(0, len(chosen := np.flatnonzero(owed)), _CHUNK):
        tick(start / len(chosen))
        part = np.unravel_index(chosen[start : start + _CHUNK], owed.shape)
        landed = sample.landed[part]
        back = inverse(landed) if inverse else invert_points(subject.forward, landed, transform_points(undo, landed))
        errors[part] = distances(back, sample.points[part])
    figures: dict[str, Any] = {"inverse": "stored" if inverse else "computed"}
    if (counted := errors[owed & sample.anatomy]).size:
        figures |= {"inverse_error_mm": float(counted.mean()), "inverse_error_max_mm": float(counted.max())}
    deforms = subject.forward.field or (inverse and inverse.field)
    return figures, Volume(errors, sample.grid, "Inverse error") if deforms else None
