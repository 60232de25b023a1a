"""Dose-volume histograms: how much of each structure gets at least each dose."""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from attgan.geometry import Volume, transform_points
from attgan.images.metrics import voxel_ml
from attgan.images.resample import read_at

SHARES = (98, 95, 50, 2)  # D98 is the dose that 98% of a structure gets at least
_FEWEST_STEPS = 200
_PIECE = 1_000_000  # voxels


class StructureDose(TypedDict):
    """Doses are in the dose's own units. What lies outside the dose's grid counts as 0."""

    name: str
    volume_ml: float
    outside_percent: float
    min: float
    mean: float
    max: float
    dose_at_percent: dict[str, float]  # by each of `SHARES`
    histogram_percent: list[float]  # that gets at least each of the levels


def dose_levels(dose: Volume) -> np.ndarray:
    """In round steps, from 0 to past the peak."""
    peak = max(float(dose.array.max()), 1e-6)
    step = 10 ** np.floor(np.log10(peak / _FEWEST_STEPS))
    return np.asarray((np.arange(peak // step + 2) * step).round(12))


def structure_dose(name: str, labels: Volume, value: int, dose: Volume, levels: np.ndarray) -> StructureDose | None:
    """From the dose at the centre of each voxel of the structure, interpolated linearly. None for an empty one."""
    voxels = np.flatnonzero(labels.array == value)
    if not voxels.size:
        return None
    pieces = []
    for piece in np.array_split(voxels, voxels.size // _PIECE + 1):
        indices = np.column_stack(np.unravel_index(piece, labels.grid.shape))
        pieces.append(
            read_at(dose.array, transform_points(labels.grid.index_to_index(dose.grid), indices).T, 1, np.nan)
        )
    found = np.concatenate(pieces)
    doses = np.sort(np.nan_to_num(found))
    return {
        "name": name,
        "volume_ml": voxels.size * voxel_ml(labels.grid),
        "outside_percent": 100 * float(np.isnan(found).mean()),
        "min": float(doses[0]),
        "mean": float(doses.mean(dtype=float)),
        "max": float(doses[-1]),
        "dose_at_percent": {str(share): float(np.percentile(doses, 100 - share)) for share in SHARES},
        "histogram_percent": (100 - 100 * np.searchsorted(doses, levels.astype(doses.dtype)) / doses.size).tolist(),
    }
