"""The Jacobian determinant of the whole mapping: its map and its statistics."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.geometry import Grid, Mapping, Volume
from attgan.inspection.sample import Sample
from attgan.job import Tick
from attgan.quality.determinants import JACOBIAN_MEANING, jacobian
from attgan.sampling import sample_steps
from attgan.warping import same_grid, slabs

EXTREME = 16
_DOUBLINGS, _BINS_PER_DOUBLING = 3, 8  # the histogram runs from 1/8 to 8
_FLOOR = 1e-3  # stands in for a fold, which has no logarithm


def jacobian_map(forward: Mapping, grid: Grid, tick: Tick) -> Volume:
    values = np.full(grid.shape, np.linalg.det(forward.linear), np.float32)
    if field := forward.field:
        own_grid = same_grid(field.grid, grid)
        held, first = np.empty((3, 0, *grid.shape[1:]), np.float32), 0
        for rows, _ in slabs(grid, tick, least_rows=6):
            # Differences need a row on either side. Those that the last slab sampled are kept.
            start, stop = max(rows.start - 1, 0), min(rows.stop + 1, grid.shape[0])
            new = slice(first + held.shape[1], stop)
            steps = field.steps[:, new] if own_grid else sample_steps(forward, grid, new, forward.linear)
            held, first = np.concatenate([held[:, start - first :], steps], 1), start
            values[rows] *= jacobian(held)[rows.start - start : rows.stop - start]
    return Volume(values, grid, "Jacobian")


def jacobian_figures(values: np.ndarray, sample: Sample) -> dict[str, Any]:
    logs = np.log(np.maximum(values[sample.picks][sample.anatomy], _FLOOR, dtype=float))
    reach = _DOUBLINGS * _BINS_PER_DOUBLING
    bins = np.rint(logs / np.log(2) * _BINS_PER_DOUBLING).clip(-reach, reach).astype(int) + reach
    nonpositive = int(np.count_nonzero(values <= 0))
    return {
        "nonpositive_voxels": nonpositive,
        "nonpositive_share": nonpositive / values.size,
        "jacobian_min": float(values.min()),
        "jacobian_max": float(values.max()),
        "jacobian_sd_log": float(logs.std()),
        "jacobian_extreme_share": float(np.mean(np.abs(logs - np.median(logs)) > np.log(EXTREME))),
        "jacobian_meaning": JACOBIAN_MEANING,
        "jacobian_histogram": {
            "jacobian": np.exp2(np.arange(-reach, reach + 1) / _BINS_PER_DOUBLING).tolist(),
            "share": (np.bincount(bins, minlength=2 * reach + 1) / bins.size).tolist(),
        },
    }
