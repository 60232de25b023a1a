"""What the symmetric method decides, for two scans of one patient."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.geometry import Volume, transform_points
from attgan.job import Inputs
from attgan.methods.linear.align import JUDGED_VOXELS
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.pyramid import Pyramid
from attgan.pipeline.decisions.ct import both_are_ct, is_ct
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.skull_stripped import is_cut_out
from attgan.settings import Settings

_AGREEMENT = 0.05  # of the fixed grid's width
_ONE_CONTRAST = 0.9  # one head in two contrasts reaches 0.86
_TELLING = 0.5  # mean local correlation
_KEPT_STIFF = (
    "The contrasts differ, so the field was kept stiff: it cannot measure small changes, nor follow large ones. "
    "If the scans have one contrast after all, choose the metric ncc."
)


def settle_for_one_patient(inputs: Inputs, settings: Settings) -> tuple[Settings, list[Decision]]:
    if settings.method != "symmetric":
        return settings, []
    decisions = []
    if settings.linear == "rigid" and inputs.initial:
        settings = replace(settings, linear="none")
        rule = "For one patient, the user's own alignment is kept as it is."
        decisions.append(Decision("linear_stage", "none", {"initial_transform": True}, rule))
    settings, of_the_metric = for_two_cts(inputs, settings)
    return settings, decisions + of_the_metric


def for_two_cts(inputs: Inputs, settings: Settings) -> tuple[Settings, list[Decision]]:
    if settings.metric == "auto" and both_are_ct(inputs):
        rule = "Two CTs of one patient have one contrast."
        return replace(settings, metric="ncc"), [Decision("metric", "ncc", {"both_are_ct": True}, rule)]
    return settings, []


def both_stripped(fixed: Volume, moving: Volume, unscaled_fixed: Volume) -> Decision:
    """Of scaled images. The air around a CT can be blank too, but there the outline is the skin."""
    cut_out = is_cut_out(fixed.array) and is_cut_out(moving.array)
    ct = bool(is_ct("fixed", unscaled_fixed).value)
    rule = "Two images that float in a blank background, and are no CT, were cut out by a tool."
    return Decision("both_stripped", cut_out and not ct, {"blank_around_both": cut_out, "ct": ct}, rule)


def join_both_ways(
    forward: np.ndarray, backward: np.ndarray, pyramid: Pyramid, swapped: Pyramid
) -> tuple[np.ndarray, Decision]:
    """Of two fits from fixed to moving, the second of which was made with the images swapped."""
    from scipy.linalg import sqrtm  # slow to load, and seldom needed

    grid = pyramid.levels[0].grid
    points = grid.points()
    apart = np.linalg.norm(transform_points(forward, points) - transform_points(backward, points), axis=-1).mean()
    limit = _AGREEMENT * max(grid.spacing * grid.shape)
    rule = "The alignments of the two directions are averaged. If they lie too far apart, the better match is taken."
    evidence = {"apart_mm": apart, "limit_mm": limit}
    if apart < limit:
        mean = forward @ sqrtm(np.linalg.inv(forward) @ backward).real
        return mean, Decision("alignment_of_both_ways", "averaged", evidence, rule)

    judges = [EdgeAgreement(it.level_with(JUDGED_VOXELS)) for it in (pyramid, swapped)]

    def match(linear: np.ndarray) -> float:
        return judges[0](linear) + judges[1](np.linalg.inv(linear))

    better = max(forward, backward, key=match)
    return better, Decision("alignment_of_both_ways", "forward" if better is forward else "backward", evidence, rule)


def metric_for_one_patient(agreement: float) -> Decision:
    rule = f"One contrast (ncc) if a coarse trial with it reaches a local correlation of {_ONE_CONTRAST}."
    return Decision("metric", "ncc" if agreement > _ONE_CONTRAST else "mi", {"reached_in_trial": agreement}, rule)


def stiff_across_contrasts(metric: str) -> Decision:
    stiff = metric != "ncc"
    rule = "Across contrasts the field is kept stiff, or it would follow edges that only one image has."
    return Decision("stiff_field", stiff, {"metric": metric}, rule, _KEPT_STIFF if stiff else "")


def distrust_outlines(agreement_inside: float) -> Decision:
    """A shape that is even inside cannot be matched without its outline."""
    rule = f"Outlines that a tool drew hardly count, if the local correlation inside them is over {_TELLING}."
    return Decision("outlines_distrusted", agreement_inside > _TELLING, {"correlation_inside": agreement_inside}, rule)
