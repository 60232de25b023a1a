"""Rigid and affine alignment. Rivals climb from several starts and up both metrics, and their edges decide."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from attgan.job import Tick, no_tick
from attgan.methods.linear.optimise import Climb
from attgan.methods.linear.starts import ShiftSearch, centred, in_reach, turned
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.pyramid import Level, Pyramid

# Voxels of the levels on which turns are screened, rivals climb, their edges are judged, and the winner ends.
_SCREENED, _CLIMBED, JUDGED_VOXELS, _FINISHED = 3_000, 30_000, 150_000, 1_000_000
_LARGER_VIEW = 8  # a moving image that is larger than this many fixed ones makes a search coarser
_TURNS_CLIMBED, _TURNS_JUDGED, _FIRST_STEPS = 8, 2, 6
_TIE = 0.002  # of edge agreement; the earlier rival wins it, so that a symmetric shape is not moved for nothing


class Alignment(NamedTuple):
    linear: np.ndarray
    metric: str  # that it climbed: ncc or mi
    agreement: float  # of the edges


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The linear stages of one pair."""

    pyramid: Pyramid
    start: np.ndarray
    metrics: tuple[str, ...] = ("ncc", "mi")
    trusted: bool = False  # such a start has no rivals

    @cached_property
    def agreement(self) -> EdgeAgreement:
        return EdgeAgreement(self.pyramid.level_with(JUDGED_VOXELS))

    @cached_property
    def _coarse(self) -> Level:
        return self.pyramid.level_with(_CLIMBED)

    @cached_property
    def _given(self) -> np.ndarray:
        return in_reach(self.pyramid.levels[-1], self.start)

    def upright(self, tick: Tick = no_tick) -> Alignment:
        """Rigid, from the start as it is given, and from the shifts that its edges and its masses suggest."""
        starts = [self._given]
        if not self.trusted:
            together = centred(self._coarse, self._given)
            starts += [
                ShiftSearch(self.pyramid.level_with(_CLIMBED, _LARGER_VIEW * JUDGED_VOXELS))(together)[1],
                together,
            ]
        rivals = []
        for done, metric in enumerate(self.metrics):
            tick(done / len(self.metrics))
            climb = self._climb(self._coarse, metric, rigid=True)
            rivals += [self._judged(climb(start), metric) for start in starts]
        return _best(rivals)

    def turned(self, tick: Tick = no_tick) -> Alignment:
        """Rigid, from the most promising of all turns."""
        level = self.pyramid.level_with(_SCREENED, _LARGER_VIEW * _SCREENED)
        shifted = sorted(map(ShiftSearch(level), turned(level, centred(level, self._given))), key=lambda it: -it[0])
        tick(0.5)
        metric = self.metrics[-1]
        climb = self._climb(level, metric, rigid=True)
        climbed = [climb(start, steps=_FIRST_STEPS) for _, start in shifted[:_TURNS_CLIMBED]]
        climbed.sort(key=EdgeAgreement(self._coarse), reverse=True)
        climb = self._climb(self._coarse, metric, rigid=True)
        return _best([self._judged(climb(start), metric) for start in climbed[:_TURNS_JUDGED]])

    def rigid(self, pose: Alignment) -> Alignment:
        return self._finish([pose.linear], rigid=True)

    def affine(self, pose: Alignment) -> Alignment:
        """The rigid stage turns a round shape to mimic a stretch or a shear, so an unturned start competes."""
        starts = [pose.linear] if self.trusted else [pose.linear, centred(self._coarse, self._given)]
        return self._finish(starts, rigid=False)

    def _finish(self, starts: list[np.ndarray], *, rigid: bool) -> Alignment:
        rivals = []
        for metric in self.metrics:
            climb = self._climb(self._coarse, metric, rigid=rigid)
            linear = _best([self._judged(climb(start), metric) for start in starts]).linear
            # On a coarse level, a part can fit as well in a wrong place, so the given start is offered again.
            linear = self._climb(self.agreement.level, metric, rigid=rigid)(linear, self._given)
            rivals.append(self._judged(linear, metric))
        best = _best(rivals)
        finest = self.pyramid.levels_up_to(_FINISHED)[-1]
        if finest.grid.spacing[0] >= self.agreement.level.grid.spacing[0]:
            return best
        return best._replace(linear=self._climb(finest, best.metric, rigid=rigid)(best.linear, self._given))

    def _climb(self, level: Level, metric: str, *, rigid: bool) -> Climb:
        return Climb(level, rigid=rigid, metric=metric, given=self.start)

    def _judged(self, linear: np.ndarray, metric: str) -> Alignment:
        return Alignment(linear, metric, self.agreement(linear))


def _best(rivals: list[Alignment]) -> Alignment:
    most = max(rival.agreement for rival in rivals)
    return next(rival for rival in rivals if rival.agreement >= most - _TIE)
