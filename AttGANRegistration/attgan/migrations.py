"""The version of every format that users store, and how each earlier one is read. Needs no library.

What a user stored opens whole in every later release. So a change to a format takes a new number here, a step from the
last one, and a stored file of that one in the tests. A new key that readers can do without is no such change.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

RESULTS_FORMAT = 1  # report.json, of a pair or a cine
INSPECTION_FORMAT = 3
MODEL_FORMAT = 3  # and checkpoints
BATCH_FORMAT = 1
EVALUATION_FORMAT = 1
RELIABILITY_FORMAT = 1
FUSION_FORMAT = 1
TEMPLATE_FORMAT = 1
DOSE_FORMAT = 1
EXPORT_FORMAT = 1
SCENE_FORMAT = 5  # the attributes, references and parameters that the module stores in a Slicer scene

# In an earlier report, these were taken on other voxels, so they cannot be set beside today's.
REDEFINED_FIGURES = ("local_correlation_after", "inverse_error_mm")

# A report has had checksums since version 0.7. These keys show that one without them is ours.
_KEYS_BEFORE_CHECKSUMS = {
    "report.json": {"versions", "kernels", "quality"},
    "inspection.json": {"verdict", "folded_cells"},
    "reliability.json": {"cases", "levels", "structures"},
    "evaluation.json": {"pairs", "summary", "structures"},
    "batch.json": {"source", "pairs", "atlas"},
}


def is_report_without_checksums(name: str, report: dict[str, Any]) -> bool:
    return name in _KEYS_BEFORE_CHECKSUMS and {"format_version", *_KEYS_BEFORE_CHECKSUMS[name]} <= report.keys()


def is_earlier_quality(quality: Mapping[str, Any]) -> bool:
    """Whether a pair's report is from before the registration and the inspection shared their figures."""
    return "local_correlation_after" not in quality


def quality_under_todays_names(quality: Mapping[str, Any]) -> dict[str, Any]:
    """What an earlier report called the correlation was a local one."""
    if not is_earlier_quality(quality):
        return dict(quality)
    return {f"local_{key}" if key.startswith("correlation_") else key: value for key, value in quality.items()}


def scene_version(stored: str) -> str:
    """The version to mark a scene's parameters with. No step is needed: each format only lacks what the next added."""
    is_earlier = stored in ("", *map(str, range(1, SCENE_FORMAT)))
    return str(SCENE_FORMAT) if is_earlier else stored


def inspection_from_format_1(figures: dict[str, Any], checked: Iterable[str]) -> dict[str, Any]:
    """Of the figures that are `checked` against tolerances, what format 1 did not measure stays unmeasured."""
    unmeasured: dict[str, Any] = {**dict.fromkeys(checked), "folded_cells": None, "flags": []}
    # Its Jacobian's range was of the whole grid, padding and all.
    whole = {key: figures.get(key) for key in unmeasured if key.startswith(("landmark", "inverse"))}
    added = {"format_version": 2, "whole_image": unmeasured | whole}
    if "structures" in figures:
        added["structures"] = [unmeasured | {"volume_change_ml": None} | row for row in figures["structures"]]
    return figures | added


def inspection_from_format_2(figures: dict[str, Any]) -> dict[str, Any]:
    """Its verdict kept no findings, so each reason gets the verdict's level. It had no likely error."""
    verdict = figures["verdict"]
    findings = [{"level": verdict["level"], "sentence": reason} for reason in verdict["reasons"]]
    return figures | {"format_version": 3, "findings": findings, "tolerances_set": [], "worst_places": []}


def model_architecture(description: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had only gated 3D generators, so the name is all that counts of it. None was half-way before 3."""
    stored = description["architecture"]
    return {"name": stored["name"]} if description["format_version"] == 1 else stored


def model_tensor(stored: Tensor, like: Tensor, description: dict[str, Any]) -> Tensor:
    """Formats 1 and 2 lack the generator's last inputs and outputs. With zeros there, it computes what it did."""
    if description["format_version"] > 2 or stored.ndim != like.ndim:
        return stored
    padded = stored.new_zeros([max(sizes) for sizes in zip(stored.shape, like.shape, strict=True)])
    padded[tuple(map(slice, stored.shape))] = stored
    return padded


def is_newer_weight(name: str, description: dict[str, Any]) -> bool:
    """Formats 1 and 2 lack the attention over shifts. Training that goes on from them starts it afresh."""
    return description["format_version"] <= 2 and ".shift_attention." in name
