"""`inspect`: every figure and map of a transform, and the verdict on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Mapping, Volume
from attgan.images.resample import warp_volume
from attgan.inspection.folds import find_folds, fold_figures
from attgan.inspection.local_figures import Survey
from attgan.inspection.metrics import jacobian_figures, jacobian_map, landmark_figures, match_figures, round_trip
from attgan.inspection.reporting import Reporting, reported
from attgan.inspection.sample import take_sample
from attgan.inspection.stages import stage
from attgan.inspection.structures import structure_figures
from attgan.inspection.subject import Inspection, Known, Subject
from attgan.inspection.verdict import judge
from attgan.job import Progress, no_progress
from attgan.migrations import INSPECTION_FORMAT
from attgan.transforms.sampling import check_mapping, overall_affine


def inspect(
    subject: Subject, progress: Progress = no_progress, known: Known | None = None, reporting: Reporting | None = None
) -> Inspection:
    """Measure what the subject allows. Raises `InputError` for a transform or labels that cannot be used."""
    known = known or Known()
    forward = subject.forward
    grid = subject.grid
    if grid is None:
        raise InputError("a linear transform has no grid of its own, so it needs a reference image")
    for mapping in filter(None, (forward, subject.inverse)):
        check_mapping(mapping)
    landmarks = landmark_figures(subject)

    stage(progress, "Comparing the images", 0, 0.1)
    sample = take_sample(subject, grid)
    overall = overall_affine(forward)
    mirrored = bool(np.linalg.det(overall) < 0)
    match = match_figures(subject, sample)

    tick = stage(progress, "Measuring volume change", 0.1, 0.2)
    jacobian = known.jacobian or jacobian_map(forward, grid, tick)
    if mirrored:
        jacobian = Volume(-jacobian.array, grid, jacobian.name)

    folded = [
        None if known.fold_free else find_folds(mapping, stage(progress, "Looking for folds", start, start + 0.1))
        for mapping, start in ((forward, 0.2), (subject.inverse, 0.3))
    ]
    tick = stage(progress, "Looking for folds", 0.4, 0.4)
    folds, fold_map = fold_figures(subject, sample, grid, folded[0], folded[1], tick)
    inverse, inverse_map = round_trip(subject, sample, overall, stage(progress, "Checking the inverse", 0.4, 0.55))

    warped = known.warped
    if warped is None and subject.moving:
        warped = warp_volume(subject.moving, grid, forward, tick=stage(progress, "Warping the image", 0.55, 0.7))
    errors = np.array([row["error_mm"] for row in landmarks.get("landmarks", [])])
    survey = Survey(subject, jacobian, fold_map, overall, errors)
    figures: dict[str, Any] = {
        "format_version": INSPECTION_FORMAT,
        "name": "",  # `reported` fills in the names, of the images that were given
        "fixed_name": subject.fixed and "",
        "moving_name": subject.moving and "",
        "verdict": None,
        **_linear_figures(forward, overall),
        "mirrored": mirrored,
        "voxel_size_mm": float(grid.spacing[np.array(grid.shape) >= min(max(grid.shape), 2)].min()),
        "statistics_over": "anatomy" if sample.from_image else "grid",
        **folds,
        **jacobian_figures(jacobian.array, sample),
        **match,
        **inverse,
        **structure_figures(survey, stage(progress, "Measuring", 0.7, 1)),
        **landmarks,
    }
    # A structure is sampled more densely than the whole image, and may show a greater miss.
    for row in figures.get("structures", []) if "inverse_error_max_mm" in figures else []:
        figures["inverse_error_max_mm"] = max(figures["inverse_error_max_mm"], row["inverse_error_max_mm"] or 0.0)
    figures |= {"verdict": judge(figures), "whole_image": survey.whole_image(sample, figures)}
    figures = reported(figures, reporting or Reporting(), subject.identifiers)
    progress("Measuring", 1.0)
    return Inspection(figures, jacobian, warped, fold_map, inverse_map)


def _linear_figures(forward: Mapping, overall: np.ndarray) -> dict[str, Any]:
    factors = np.linalg.svd(overall[:3, :3], compute_uv=False)
    return {
        "affine": forward.linear.astype(float).tolist(),
        "affine_determinant": float(np.linalg.det(forward.linear)),
        "overall_stretch": float(max(factors.max(), 1 / factors.min())),
    }
