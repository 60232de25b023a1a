"""Registers one pair both ways and measures the result."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.evaluation.schema import PairFigures
from attgan.evaluation.scoring import IDENTITY, Scorer
from attgan.evaluation.simulation import SMOOTHING_MM, check_smoothing, deformed_pair, smoothed
from attgan.geometry import Field, Mapping
from attgan.job import Inputs, Progress, no_progress, part_of
from attgan.pipeline import register
from attgan.pipeline.fallback import of_fallbacks
from attgan.settings import Settings

_OF_THE_RUN = ("settings", "versions", "device", "kernels", "threads")


def evaluate_pair(
    inputs: Inputs, settings: Settings | None = None, progress: Progress = no_progress, truth: Mapping | None = None
) -> PairFigures:
    """The figures under "unregistered", "linear" and "registered". `truth` is the right forward mapping, if known."""
    if inputs.initial:
        raise InputError("an evaluation takes no start transform, since it also registers the other way")
    scorer = Scorer(inputs, truth)
    # The other way goes first: it pays for imports and compiled kernels, and the timed run does not.
    result = register(_images(inputs, "moving", "fixed"), settings, part_of(progress, 0, 0.45))
    back, of_the_way_back = result.transform.forward, result.report
    del result
    result = register(_images(inputs, "fixed", "moving"), settings, part_of(progress, 0.45, 0.9))
    progress("Scoring", 0.9)
    forward, report = result.transform.forward, result.report
    whole = scorer.whole(result)
    return {
        "unregistered": scorer.score(IDENTITY),
        "linear": scorer.score(Mapping(forward.linear)),
        "registered": {
            **scorer.score(forward),
            "nonpositive_voxels": whole["nonpositive_voxels"],
            "nonpositive_percent": 100 * whole["nonpositive_share"],
            "folded_cells": report["quality"]["folded_cells"],
            "symmetry_error_mm": scorer.round_trip_error(forward, back),
            "inverse_error_mm": whole.get("inverse_error_mm"),
            "seconds": report["seconds"]["total"],
        },
        "structure_ml": scorer.structure_ml,
        "generator": report["generator"],
        "warnings": list(dict.fromkeys(report["warnings"] + of_fallbacks(of_the_way_back["notices"]))),
        "run": {key: value for key, value in report.items() if key in _OF_THE_RUN},
    }


def evaluate_simulated(
    inputs: Inputs,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    smoothing_mm: float = SMOOTHING_MM,
) -> PairFigures:
    """The same figures, and the field's error, for the fixed image under a smoothed deformation of this pair."""
    check_smoothing(smoothing_mm)
    # None of the settings under test shape the truth, so that every method meets the same simulated pair.
    plain = Settings.from_preset(method="refine", device=settings.device if settings else "auto")
    result = register(_images(inputs, "fixed", "moving"), plain, part_of(progress, 0, 0.3))
    field = result.transform.forward.field
    fallbacks = of_fallbacks(result.report["notices"])
    del result
    progress("Simulating", 0.3)
    grid = inputs.fixed.grid
    truth = smoothed(field or Field(np.zeros((3, *grid.shape), np.float32), grid), smoothing_mm)
    figures = evaluate_pair(deformed_pair(inputs, truth), settings, part_of(progress, 0.35, 1), truth)
    figures["warnings"] += [notice for notice in fallbacks if notice not in figures["warnings"]]
    if field is None:
        figures["warnings"].append("An affine alone aligns this pair, so the simulated deformation is zero.")
    return figures


def _images(inputs: Inputs, fixed: str, moving: str) -> Inputs:
    """The images and masks of those sides. Labels stay out of the registration, and out of its time."""
    sides = {"fixed": fixed, "moving": moving}
    parts = ("", "_mask", "_ignore")
    return Inputs(**{role + part: getattr(inputs, side + part) for role, side in sides.items() for part in parts})
