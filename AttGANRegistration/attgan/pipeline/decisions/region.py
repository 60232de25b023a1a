"""What is decided when one region is registered again: the method, how freely it deforms, and whether that is kept."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from attgan.errors import InputError
from attgan.methods.refine.trial import Trial
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import supported_freedom
from attgan.settings import Settings

MENDED, UNCHANGED = "mended", "unchanged"
FILLED_IN = "smooth"
_PLAIN_GAIN = 0.1  # of edge agreement; between two contrasts, correlation can favour the wrong match
_MISSED = 4  # tolerances of a guide


class Match(NamedTuple):
    """Within the region."""

    edge_agreement: float
    local_correlation: float


def settle_for_a_region(settings: Settings) -> tuple[Settings, list[Decision]]:
    """Refuses what the refinement alone cannot honour."""
    others = {
        f"the method {settings.method}": settings.method not in ("auto", "refine"),
        "a run without the refinement": not settings.refines,
        "a model": bool(settings.model),
        "attention maps": settings.attention,
        "the perceptual network": settings.perceptual == "on",
    }
    for other, asked in others.items():
        if asked:
            raise InputError(
                f"a region is registered by the refinement alone, which rules out {other}; "
                "leave that out, or the preset that sets it"
            )
    rule = "A region is registered by the refinement alone, with no linear stage."
    return replace(settings, method="refine", linear="none"), [Decision("method", "refine", {"why": "a region"}, rule)]


def metric_in_the_region(agreements: dict[str, float]) -> Decision:
    """From the best edge agreement that a trial reached with each metric."""
    return Decision(
        "metric",
        max(agreements, key=agreements.__getitem__),
        {f"edge_agreement_{metric.replace('+', '_')}": reached for metric, reached in agreements.items()},
        "A region is too small to tell whether the contrasts differ. Unless a metric is named, it is tried with "
        "correlation and without, and the way whose edges agree better is taken.",
    )


def freedom_in_the_region(trial: Trial) -> Decision:
    return Decision(
        "deformation_in_region",
        supported_freedom(trial),
        {f"edge_agreement_{name}": reached for name, reached in trial.agreements.items()},
        "A smooth filling from the region's surroundings competes with coarse trials, from stiff to supple. "
        "The first is taken that no other clearly beats.",
    )


def keep_region(before: Match, after: Match, *, guided: bool) -> Decision:
    gain = after.edge_agreement - before.edge_agreement
    better = gain > _PLAIN_GAIN or (gain > 0 and after.local_correlation >= before.local_correlation)
    evidence = {
        "edge_agreement_before": before.edge_agreement,
        "edge_agreement_after": after.edge_agreement,
        "local_correlation_before": before.local_correlation,
        "local_correlation_after": after.local_correlation,
        "guided": guided,
    }
    rule = (
        "The new field is kept if it is guided, or if the edges agree better within the region. Unless they gain "
        f"{_PLAIN_GAIN}, local correlation must not fall either. Outside the region, the initial transform stays."
    )
    if better or guided:
        return Decision("region", MENDED, evidence, rule)
    notice = "Nothing matched the region better than the initial transform, so that was kept. Guide landmarks may help."
    return Decision("region", UNCHANGED, evidence, rule, notice)


def with_guides_missed(decision: Decision, worst_miss: float, tolerance: float) -> Decision:
    decision = decision.with_evidence(guides_missed_by_mm=worst_miss)
    if worst_miss <= _MISSED * tolerance:
        return decision
    warning = (
        f"A guide landmark is still {worst_miss:.1f} mm from its partner. "
        "Check the pair, or choose a region that leaves more room around it."
    )
    return replace(decision, warning=warning)
