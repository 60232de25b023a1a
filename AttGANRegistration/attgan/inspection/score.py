"""The one scorer: the figures of a whole transform, for a registration's report and for an inspection alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.inspection.alignment.measure import measure_alignment
from attgan.inspection.figures import AlignmentFigures, Score, ShapeFigures
from attgan.inspection.folds import find_folds, fold_figures
from attgan.inspection.metrics import jacobian_figures, jacobian_map, landmark_figures, match_figures, round_trip
from attgan.inspection.patients import patient_figures
from attgan.inspection.progress import stage
from attgan.inspection.sample import Sample, take_sample
from attgan.inspection.structures import structures_at
from attgan.inspection.subject import Known, Subject
from attgan.job import Progress, no_progress
from attgan.system.threads import meanwhile
from attgan.transforms.sampling import overall_affine


@dataclass(frozen=True, eq=False)
class Scored:
    """The figures, and what they were taken from. The maps are as in `Inspection`."""

    figures: Score
    sample: Sample
    overall: np.ndarray  # the affine that is nearest to the mapping
    jacobian: Volume
    folds: Volume | None
    inverse_error: Volume | None
    likely_error: Volume | None


def score(subject: Subject, known: Known, progress: Progress = no_progress) -> Scored:
    forward = subject.forward
    grid = subject.grid
    if grid is None:
        raise InputError("a linear transform has no grid of its own, so it needs a reference image")
    landmarks = landmark_figures(subject)

    tick = stage(progress, "Comparing the images", 0, 0.2)
    sample = take_sample(subject, grid)
    overall = overall_affine(forward)
    shape = _shape_figures(subject, overall, grid, sample)
    with meanwhile(partial(match_figures, subject, sample)) as match:
        aligned = known.aligned or measure_alignment(subject, sample, overall, tick)
    alignment = _with_structures(aligned.figures, subject)

    tick = stage(progress, "Measuring volume change", 0.2, 0.4)
    jacobian = known.jacobian or jacobian_map(forward, grid, tick)
    if shape["mirrored"]:
        jacobian = Volume(-jacobian.array, grid, jacobian.name)

    folded = [
        None if known.fold_free else find_folds(mapping, stage(progress, "Looking for folds", start, stop))
        for mapping, start, stop in ((forward, 0.4, 0.55), (subject.inverse, 0.55, 0.7))
    ]
    tick = stage(progress, "Looking for folds", 0.7, 0.7)
    folds, fold_map = fold_figures(subject, sample, grid, folded[0], folded[1], tick)
    inverse, inverse_map = round_trip(subject, sample, overall, stage(progress, "Checking the inverse", 0.7, 1))

    figures: Score = {
        **shape,
        **folds,
        **jacobian_figures(jacobian.array, sample),
        **match(),
        **alignment,
        **patient_figures(subject, sample, alignment),
        **inverse,
        **landmarks,
    }
    return Scored(figures, sample, overall, jacobian, fold_map, inverse_map, aligned.likely_error)


def _with_structures(figures: AlignmentFigures, subject: Subject) -> AlignmentFigures:
    places = figures.get("worst_places", [])
    names = structures_at(subject, np.array([place["ras"] for place in places])) if places else []
    return figures | {"worst_places": [place | {"structure": name} for place, name in zip(places, names, strict=True)]}


def _shape_figures(subject: Subject, overall: np.ndarray, grid: Grid, sample: Sample) -> ShapeFigures:
    forward = subject.forward
    factors = np.linalg.svd(overall[:3, :3], compute_uv=False)
    return {
        "affine": forward.linear.astype(float).tolist(),
        "affine_determinant": float(np.linalg.det(forward.linear)),
        "overall_stretch": float(max(factors.max(), 1 / factors.min())),
        "mirrored": bool(np.linalg.det(overall) < 0),
        "voxel_size_mm": min(_voxel_sides(grid)),
        "coarsest_voxel_mm": max(_voxel_sides(grid) + _voxel_sides(subject.moving.grid if subject.moving else grid)),
        "statistics_over": "anatomy" if sample.from_image else "grid",
    }


def _voxel_sides(grid: Grid) -> list[float]:
    """Without the thickness of a single slice, which is arbitrary."""
    return grid.spacing[np.array(grid.shape) >= min(max(grid.shape), 2)].tolist()
