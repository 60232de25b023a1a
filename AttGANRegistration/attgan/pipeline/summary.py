"""The report of a run: what was asked for, what ran, and how far the result can be trusted."""

from __future__ import annotations

from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import torch

from attgan import __version__
from attgan.geometry import Volume
from attgan.images.metrics import mean_dice
from attgan.images.notices import sentences_by_role
from attgan.inspection.verdict import of_a_run, verdict_of, warnings_among
from attgan.kernels import Kernels
from attgan.migrations import RESULTS_FORMAT
from attgan.pipeline.decisions.decision import Decision, notices_of, warnings_of
from attgan.pipeline.state import State
from attgan.report.schema import PairReport, Quality, Run
from attgan.settings import Settings


def pair_report(
    state: State, decisions: list[Decision], of_the_device: list[str], seconds: dict[str, float]
) -> PairReport:
    """A notice says how the run departed from what was asked. The other warnings cast doubt on the result."""
    settings, quality = state.settings, state.quality
    decided = {decision.name: decision.value for decision in decisions}
    notices = sentences_by_role({role: part for role, part in vars(state.inputs).items() if isinstance(part, Volume)})
    notices += of_the_device + notices_of(decisions) + settings.notices() + _missing_label_notices(quality)
    findings = [*state.findings, *of_a_run(warnings_of(decisions) + notices, notices)]
    return {
        "verdict": verdict_of(findings),
        "worst_places": state.aligned.figures["worst_places"],
        **describe_run(settings, state.kernels, float(state.working_grid.spacing[0]), state.finished.extra_smoothing),
        "metric": state.metric,
        "generator": str(decided.get("generator", "not asked for")),
        "perceptual_features": bool(decided.get("brains")),
        "decisions": [decision.record() for decision in decisions],
        "quality": quality,
        "warnings": notices + warnings_among(findings),
        "notices": notices,
        "seconds": seconds,
    }


def describe_run(settings: Settings, kernels: Kernels, working_spacing: float, extra_smoothing: float) -> Run:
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


def _missing_label_notices(quality: Quality) -> list[str]:
    if not (missing := quality.get("missing_labels")):
        return []
    scores = quality["dice_by_label"]
    others = mean_dice(score for label, score in scores.items() if int(label) not in missing)
    return [
        f"The moving labels lack {len(missing)} of the {len(scores)} fixed structures, which score a Dice of 0. "
        f"The others' mean is {others:.3f}."
    ]
