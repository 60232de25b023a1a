"""The figures of a whole transform: image match, landmark error (TRE), inverse error and Jacobian."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.metrics import correlation, distances, local_correlation, nmse, shared_information
from attgan.images.resample import same_grid, slabs
from attgan.inspection.figures import InverseFigures, JacobianFigures, LandmarkFigures, MatchFigures
from attgan.inspection.sample import BACKGROUND_LEVEL, Sample, in_moving_view
from attgan.inspection.subject import Subject
from attgan.job import Tick, no_tick
from attgan.transforms.invert import invert_points
from attgan.transforms.jacobian import JACOBIAN_MEANING, jacobian
from attgan.transforms.sampling import sample_steps

EXTREME = 16  # times the median Jacobian, or that many times less
JACOBIAN_FLOOR = 1e-3  # stands in for a fold, which has no logarithm
_FEWEST_VOXELS = 30
_CHUNK = 20_000
_DOUBLINGS, _BINS_PER_DOUBLING = 3, 8  # the histogram runs from 1/8 to 8

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], float]
_MEASURES = (nmse, correlation, local_correlation, shared_information)  # each names its own figures


def match_figures(subject: Subject, sample: Sample, measures: Sequence[Measure] = _MEASURES) -> MatchFigures:
    if subject.fixed is None or subject.moving is None:
        return {}
    fixed = sample.fixed
    # Landing on a mask is landing in the image, so masks leave the overlap alone.
    counted = sample.anatomy if fixed is None else sample.anatomy | (sample.masked & (fixed > BACKGROUND_LEVEL))
    figures = {"overlap": float(in_moving_view(subject, sample.landed[counted]).mean())}
    for when, moving in (("before", sample.before), ("after", sample.after)):
        if fixed is None or moving is None:
            continue
        # Background that lies on background would flatter any result.
        region = (sample.anatomy | (moving > BACKGROUND_LEVEL)) & ~np.isnan(fixed + moving)
        if np.count_nonzero(region) >= _FEWEST_VOXELS:
            for measure in measures:
                figures[f"{measure.__name__}_{when}"] = measure(fixed, moving, region)
    return cast(MatchFigures, figures)


def landmark_figures(subject: Subject) -> LandmarkFigures:
    if subject.fixed_points is None or subject.moving_points is None:
        return {}
    start, target = subject.fixed_points.positions, subject.moving_points.positions
    if len(start) != len(target):
        raise InputError(f"points are paired by row, but there are {len(start)} fixed and {len(target)} moving points")
    if not len(start):
        return {}
    if not np.isfinite([start, target]).all():
        raise InputError("a landmark's position is not a number")
    before, after = (
        distances(landed, target) for landed in (transform_points(subject.before, start), subject.forward(start))
    )
    return {
        "landmarks": [
            {"name": name, "error_before_mm": float(old), "error_mm": float(new)}
            for name, old, new in zip(subject.fixed_points.names, before, after, strict=True)
        ],
        "landmark_error_before_mm": float(before.mean()),
        "landmark_error_mm": float(after.mean()),
        "landmark_error_max_mm": float(after.max()),
    }


def round_trip(
    subject: Subject, sample: Sample, overall: np.ndarray, tick: Tick
) -> tuple[InverseFigures, Volume | None]:
    """The figures and the map. `overall` is the affine that is nearest to the mapping."""
    inverse = subject.inverse
    errors = misses(subject, sample.points, sample.landed, overall, tick)
    figures: InverseFigures = {"inverse": "stored" if inverse else "computed"}
    if (counted := errors[~np.isnan(errors) & sample.anatomy]).size:
        figures |= {"inverse_error_mm": float(counted.mean()), "inverse_error_max_mm": float(counted.max())}
    deforms = subject.forward.field or (inverse and inverse.field)
    return figures, Volume(np.nan_to_num(errors), sample.grid, "Inverse error") if deforms else None


def misses(
    subject: Subject, points: np.ndarray, landed: np.ndarray, overall: np.ndarray, tick: Tick = no_tick
) -> np.ndarray:
    """NaN where no inverse is owed: beyond the moving image's view, or the grid of the stored inverse."""
    inverse = subject.inverse
    errors = np.full(points.shape[:-1], np.nan, np.float32)
    undo = np.linalg.inv(overall)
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


def jacobian_map(forward: Mapping, grid: Grid, tick: Tick) -> Volume:
    values = np.full(grid.shape, np.linalg.det(forward.linear), np.float32)
    if field := forward.field:
        own_grid = same_grid(field.grid, grid)
        held = np.empty((3, 0, *grid.shape[1:]), np.float32)
        first = 0
        for rows, _ in slabs(grid, tick, least_rows=6):
            # Differences need a row on either side. Those that the last slab sampled are kept.
            start = max(rows.start - 1, 0)
            stop = min(rows.stop + 1, grid.shape[0])
            new = slice(first + held.shape[1], stop)
            steps = field.steps[:, new] if own_grid else sample_steps(forward, grid, new, forward.linear)
            held = np.concatenate([held[:, start - first :], steps], 1)
            first = start
            values[rows] *= jacobian(held)[rows.start - start : rows.stop - start]
    return Volume(values, grid, "Jacobian")


def jacobian_figures(values: np.ndarray, sample: Sample) -> JacobianFigures:
    """The range and the count are of the whole grid, and the others of the anatomy."""
    sizes = np.maximum(values[sample.picks][sample.anatomy], JACOBIAN_FLOOR, dtype=float)
    logs = np.log(sizes)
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
        "moving_to_fixed_volume": float(sizes.mean()),
        "jacobian_meaning": JACOBIAN_MEANING,
        "jacobian_histogram": {
            "jacobian": np.exp2(np.arange(-reach, reach + 1) / _BINS_PER_DOUBLING).tolist(),
            "share": (np.bincount(bins, minlength=2 * reach + 1) / bins.size).tolist(),
        },
    }
