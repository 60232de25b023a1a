"""The report of a run: what was asked for, what ran, and how far the result can be trusted."""

from __future__ import annotations

from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

from attgan import __version__
from attgan.geometry import Mapping, Volume
from attgan.images.metrics import dice_by_label, distances
from attgan.images.notices import sentences_by_role
from attgan.job import Inputs, Points, Result
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.finish import Finished
from attgan.methods.resampling import resample_labels
from attgan.migrations import RESULTS_FORMAT
from attgan.pipeline.decisions.decision import Decision, notices_of, warnings_of
from attgan.pipeline.state import State
from attgan.pipeline.warnings import pair_warnings
from attgan.settings import Settings
from attgan.transforms.jacobian import JACOBIAN_MEANING, count_folds


def quality_figures(state: State, match_after: float) -> dict[str, Any]:
    inputs, result, kernels = state.inputs, state.result, state.kernels
    return {
        "correlation_before": state.match_before,
        "correlation_after": match_after,
        "overlap": state.finished.overlap,
        **fold_figures(state.finished, kernels),
        "jacobian_min": float(result.jacobian.array.min()),
        "jacobian_max": float(result.jacobian.array.max()),
        "jacobian_meaning": JACOBIAN_MEANING,
        **_label_figures(inputs, result, kernels),
        **_point_figures(inputs, result),
    }


def pair_report(
    state: State, decisions: list[Decision], of_the_device: list[str], seconds: dict[str, float]
) -> dict[str, Any]:
    """A notice says how the run departed from what was asked. The other warnings cast doubt on the result."""
    settings, quality = state.settings, state.quality
    decided = {decision.name: decision.value for decision in decisions}
    notices = sentences_by_role({role: part for role, part in vars(state.inputs).items() if isinstance(part, Volume)})
    notices += of_the_device + notices_of(decisions) + settings.notices() + _missing_label_notices(quality)
    return {
        **describe_run(settings, state.kernels, float(state.working_grid.spacing[0]), state.finished.extra_smoothing),
        "metric": state.metric,
        "generator": decided.get("generator", "not asked for"),
        "perceptual_features": decided.get("t1_brains", False),
        "decisions": [decision.record() for decision in decisions],
        "quality": quality,
        "warnings": notices + warnings_of(decisions) + pair_warnings(quality, state.result),
        "notices": notices,
        "seconds": seconds,
    }


def describe_run(
    settings: Settings, kernels: Kernels, working_spacing: float, extra_smoothing: float
) -> dict[str, Any]:
    libraries = ["numpy", "torch", *(["numba"] if kernels.name == "numba" else [])]
    return {
        "format_version": RESULTS_FORMAT,
        # Without its folder: a report gets passed on, and a path names its owner.
        "settings": {**asdict(settings), "model": Path(settings.model).name},
        "versions": {"attgan": __version__, **{name: metadata.version(name) for name in libraries}},
        "device": "cpu" if kernels.device.type == "cpu" else f"cuda ({torch.cuda.get_device_name(kernels.device)})",
        "kernels": kernels.name,
        "threads": torch.get_num_threads(),
        "working_spacing_mm": round(working_spacing, 4),
        "extra_smoothing_mm": round(extra_smoothing, 3),
    }


def fold_figures(finished: Finished, kernels: Kernels) -> dict[str, Any]:
    transform = finished.transform
    forward, inverse = (_least_determinant(mapping, kernels) for mapping in (transform.forward, transform.inverse))
    return {
        "folded_cells": count_folds(forward),
        "inverse_folded_cells": count_folds(inverse),
        "least_corner_jacobian": float(min(forward.min(), inverse.min())),
        "repaired_voxels": finished.repaired_voxels,
        "inverse_error_mm": finished.inverse_error,
    }


def _least_determinant(mapping: Mapping, kernels: Kernels) -> np.ndarray:
    if mapping.field is None:
        return np.ones(1)
    return to_array(kernels.least_determinant(to_tensor(mapping.field.steps, kernels.device)))


def _label_figures(inputs: Inputs, result: Result, kernels: Kernels) -> dict[str, Any]:
    if inputs.fixed_labels is None or inputs.moving_labels is None or result.labels is None:
        return {}
    target = resample_labels(inputs.fixed_labels, inputs.fixed.grid, kernels).array
    dice = dice_by_label(target, result.labels.array)
    missing = sorted(set(dice) - set(np.unique(inputs.moving_labels.array).tolist()))
    if len(missing) == len(dice):
        return {"dice": None, "dice_by_label": {}}
    return {
        "dice": float(np.mean(list(dice.values()))),
        "dice_by_label": {str(label): round(value, 4) for label, value in dice.items()},
        "missing_labels": missing,
    }


def _missing_label_notices(quality: dict[str, Any]) -> list[str]:
    if not (missing := quality.get("missing_labels")):
        return []
    scores = quality["dice_by_label"]
    others = np.mean([score for label, score in scores.items() if int(label) not in missing])
    return [
        f"The moving labels lack {len(missing)} of the {len(scores)} fixed structures, which score a Dice of 0. "
        f"The others' mean is {others:.3f}."
    ]


def _point_figures(inputs: Inputs, result: Result) -> dict[str, float]:
    figures: dict[str, float] = {}
    fixed, moving = inputs.scored_points()
    if fixed and moving:
        figures["landmark_error_before_mm"] = float(distances(fixed.positions, moving.positions).mean())
        figures["landmark_error_mm"] = _miss(result, fixed, moving)
    if inputs.fixed_guides and inputs.moving_guides:
        figures["guide_error_mm"] = _miss(result, inputs.fixed_guides, inputs.moving_guides)
        if inputs.fixed_points:
            figures["landmarks_left_out"] = len(inputs.fixed_points.positions) - (len(fixed.positions) if fixed else 0)
    return figures


def _miss(result: Result, fixed: Points, moving: Points) -> float:
    return float(distances(result.transform.forward(fixed.positions), moving.positions).mean())
