"""The linear stages, run in both directions and averaged."""

from __future__ import annotations

from contextlib import nullcontext

import numpy as np

from attgan.geometry import transform_points
from attgan.job import Tick
from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Pyramid
from attgan.pipeline.decisions.metric import Alignment, align

_AGREEMENT = 0.05  # of the fixed grid's width


def align_both_ways(
    pair: Pyramid, swapped: Pyramid, given: np.ndarray, kind: str, metric: str, tick: Tick, *, trusted: bool
) -> Alignment:
    from scipy.linalg import sqrtm  # slow to load, and seldom needed

    def one_way(pair: Pyramid, start: np.ndarray, share: float) -> Alignment:
        return align(pair, start, kind, metric, lambda _: nullcontext(lambda _: tick(share)), trusted=trusted)

    there, back = one_way(pair, given, 0), one_way(swapped, np.linalg.inv(given), 0.5)
    metric = there.metric if there.metric != "ncc" else back.metric
    if kind == "none":
        return Alignment(given, metric)
    first, second, grid = there.linear, np.linalg.inv(back.linear), pair.levels[0].grid
    points = grid.points()
    apart = np.linalg.norm(transform_points(first, points) - transform_points(second, points), axis=-1).mean()
    if apart < _AGREEMENT * max(grid.spacing * grid.shape):
        return Alignment(first @ sqrtm(np.linalg.inv(first) @ second).real, metric)

    def match(linear: np.ndarray) -> float:
        return pair.levels[-1].match(Estimate(linear)) + swapped.levels[-1].match(Estimate(np.linalg.inv(linear)))

    return Alignment(max(first, second, key=match), metric)  # one of them went astray
