"""The linear stages in order, and the choice of the metric, which can only be made once the images are aligned."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple

import numpy as np

from attgan.job import Tick, no_tick
from attgan.methods.estimate import Estimate
from attgan.methods.linear.optimise import align_affine, align_rigid
from attgan.methods.metrics.contrast import Relation
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.descent import refine
from attgan.settings import Settings

Stage = Callable[[str], AbstractContextManager[Tick]]
_TRIAL, _TRIAL_VOXELS = Settings(search=False, effort=0.4), 150_000


class Alignment(NamedTuple):
    linear: np.ndarray
    metric: str


def untimed(name: str) -> AbstractContextManager[Tick]:
    return nullcontext(no_tick)


def align(
    pair: Pyramid, given: np.ndarray, kind: str, metric: str, stage: Stage = untimed, *, trusted: bool = False
) -> Alignment:
    """`kind` is none, rigid or affine. A `trusted` start has no rivals."""

    def fit(mutual: bool, stage: Stage = untimed) -> np.ndarray:
        with stage("rigid") as tick:
            estimate = align_rigid(pair, Estimate(given), tick, finish=kind == "rigid", mutual=mutual, alone=trusted)
        if kind == "rigid":
            return estimate.linear
        with stage("affine") as tick:
            return align_affine(pair, estimate, tick, given=None if trusted else given, mutual=mutual).linear

    if metric != "auto":
        return Alignment(given if kind == "none" else fit(metric != "ncc", stage), metric)
    linear = given if kind == "none" else fit(False, stage)
    with stage("metric"):
        if not (relation := Relation.of(pair.levels[-1], Estimate(linear))).doubtful:
            return Alignment(linear, "ncc")
        # Unlike shapes bend the relation too, so it is judged again once the coarse ones are matched.
        straightens = cache(lambda: _after_a_trial(pair, linear, "ncc").straight)
        if relation.firm and relation.nearly_straight and straightens():
            return Alignment(linear, "ncc")
        relation = _after_a_trial(pair, other := fit(True), "mi")
        # Information too can settle on a wrong pairing of shapes, so a close case goes by correlation's trial.
        if not relation.differs or (relation.nearly_straight and straightens()):
            return Alignment(linear, "ncc")
    return Alignment(linear if kind == "none" else other, "mi+mind")


def _after_a_trial(pair: Pyramid, linear: np.ndarray, metric: str) -> Relation:
    matched = refine(pair.up_to(_TRIAL_VOXELS), Estimate(linear), no_tick, settings=_TRIAL, metric=metric)
    return Relation.of(pair.levels[-1], matched)
