"""How far from its start a fixed point ends after going to the moving image and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.geometry import Volume, transform_points
from attgan.inspection.sample import Sample, in_moving_view
from attgan.inspection.subject import Subject
from attgan.job import Tick, no_tick
from attgan.quality.agreement import distances
from attgan.quality.inversion import invert_points

_CHUNK = 20_000


def round_trip(
    subject: Subject, sample: Sample, overall: np.ndarray, tick: Tick
) -> tuple[dict[str, Any], Volume | None]:
    """The figures and the map. `overall` is the affine that is nearest to the mapping."""
    inverse, errors = subject.inverse, misses(subject, sample.points, sample.landed, overall, tick)
    figures: dict[str, Any] = {"inverse": "stored" if inverse else "computed"}
    if (counted := errors[~np.isnan(errors) & sample.anatomy]).size:
        figures |= {"inverse_error_mm": float(counted.mean()), "inverse_error_max_mm": float(counted.max())}
    deforms = subject.forward.field or (inverse and inverse.field)
    return figures, Volume(np.nan_to_num(errors), sample.grid, "Inverse error") if deforms else None


def misses(
    subject: Subject, points: np.ndarray, landed: np.ndarray, overall: np.ndarray, tick: Tick = no_tick
) -> np.ndarray:
    """NaN where no inverse is owed: beyond the moving image's view, or the grid of the stored inverse."""
    inverse, errors, undo = subject.inverse, np.full(points.shape[:-1], np.nan, np.float32), np.linalg.inv(overall)
    owed = in_moving_view(subject, landed)
    if inverse and inverse.field:
        owed &= inverse.field.grid.contains(landed)
    for start in range(0, len(chosen := np.flatnonzero(owed)), _CHUNK):
        tick(start / len(chosen))
        part = np.unravel_index(chosen[start : start + _CHUNK], owed.shape)
        there = landed[part]
        back = inverse(there) if inverse else invert_points(subject.forward, there, transform_points(undo, there))
        errors[part] = distances(back, points[part])
    return errors
