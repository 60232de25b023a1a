"""The choice of metric: local NCC for one contrast, and mutual information with MIND for two."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from attgan.job import Tick, no_tick
from attgan.methods.estimate import Estimate
from attgan.methods.linear.optimise import LinearFit
from attgan.methods.metrics.contrast import Relation
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.descent import Refinement
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import keep_field
from attgan.settings import LINEAR_METHODS, Settings

_TRIAL = Settings(effort=0.4)
_TRIAL_VOXELS = 150_000
_FAINT, _FIRM = 0.15, 0.7
_BENT, _CURVED, _STRAIGHT = 0.8, 0.955, 0.97  # the line's correlation, as a share of the curve's
_RULE = (
    "One contrast (ncc) if, in the anatomy, the correlation nearly reaches the correlation ratio, "
    "which allows any curve. In doubt, they are compared again after a coarse trial registration."
)


def is_measured(settings: Settings) -> bool:
    """Not if the user named one; nor for FCNet by itself, which has only its own."""
    return settings.metric == "auto" and (settings.linear_stage != "none" or settings.method != "fcnet")


def choose_metric(fit: LinearFit, linear: np.ndarray) -> tuple[np.ndarray, Decision]:
    """`linear` was fitted by correlation. With two contrasts, one fitted by mutual information takes its place."""
    pyramid = fit.pyramid
    evidence: dict[str, float] = {}

    def noted(relation: Relation, when: str = "") -> Relation:
        evidence[f"correlation{when}"] = relation.overall
        evidence[f"correlation_in_anatomy{when}"] = relation.by_line
        evidence[f"correlation_ratio{when}"] = relation.by_curve
        return relation

    @cache
    def straightens() -> bool:
        """Unlike shapes bend the relation too, so it is judged again once the coarse ones are matched."""
        return _is_straight(noted(_after_a_trial(pyramid, linear, "ncc"), "_after_ncc_trial"))

    def decided(metric: str) -> Decision:
        return Decision("metric", metric, evidence, _RULE)

    aligned = noted(Relation.of(pyramid.levels[-1], Estimate(linear)))
    if aligned.overall > _FIRM:
        if aligned.by_line >= _FAINT and not _differs(aligned):
            return linear, decided("ncc")
        if _is_nearly_straight(aligned) and straightens():
            return linear, decided("ncc")
    # Even without a linear stage, the trial needs the images aligned.
    by_information = replace(fit, kind="affine" if fit.kind == "none" else fit.kind).run(mutual=True)
    tried = noted(_after_a_trial(pyramid, by_information, "mi"), "_after_mi_trial")
    # Information too can settle on a wrong pairing of shapes, so a close case goes by correlation's trial.
    if not _differs(tried) or (_is_nearly_straight(tried) and straightens()):
        return linear, decided("ncc")
    return (linear if fit.kind == "none" else by_information), decided("mi+mind")


def align(fit: LinearFit, metric: str, tick: Tick = no_tick) -> tuple[np.ndarray, Decision | None]:
    """The linear stages in one call, with the choice of metric if that is "auto"."""
    linear = fit.run(metric not in ("auto", "ncc"), tick)
    return choose_metric(fit, linear) if metric == "auto" else (linear, None)


def as_it_can_run(metric: Decision, settings: Settings) -> Decision:
    metric = replace(metric, value=settings.usable_metric(str(metric.value)))
    if metric.value != "ncc" and not settings.refines and settings.method not in LINEAR_METHODS:
        return replace(metric, warning="The contrasts differ, and only the refinement can deform across them.")
    return metric


def metric_of_both_ways(forward: Decision, backward: Decision) -> Decision:
    """Two contrasts if either direction finds two. The evidence is that direction's."""
    decisive = forward if forward.value != "ncc" or backward.value == "ncc" else backward
    return replace(decisive, value="ncc" if decisive.value == "ncc" else "mi")


def _after_a_trial(pyramid: Pyramid, linear: np.ndarray, metric: str) -> Relation:
    coarse = pyramid.up_to(_TRIAL_VOXELS)
    refined, _ = Refinement(_TRIAL, no_tick).coarse_to_fine(coarse, Estimate(linear), metric)
    kept, _ = keep_field(refined, coarse.levels[-1], metric)
    return Relation.of(pyramid.levels[-1], kept)


def _differs(relation: Relation) -> bool:
    is_curved = relation.by_curve > _FAINT and relation.by_line < _CURVED * relation.by_curve
    return relation.overall < -_FAINT or is_curved


def _is_nearly_straight(relation: Relation) -> bool:
    return relation.overall > 0 and relation.by_line > _BENT * relation.by_curve


def _is_straight(relation: Relation) -> bool:
    return relation.by_line > max(_STRAIGHT * relation.by_curve, _FAINT)
