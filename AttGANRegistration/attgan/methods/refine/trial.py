"""How much deformation the images bear out: coarse fits, each more supple than the last, judged on finer detail.

A field that follows what only one image shows still climbs its metric. But the edges that it has not seen agree less.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from attgan.job import Tick, no_tick
from attgan.methods.estimate import Estimate
from attgan.methods.linear.starts import centre_of_mass, without_stretch
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.metrics.forces import ANY_CONTRAST
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.descent import Refinement
from attgan.settings import Settings

# How much smoother than usual each field is, in the units of the setting `closeness`.
SMOOTHER = {"stiff": 1.5, "firm": 0.5, "supple": 0.0}
_JUDGED_VOXELS = 400_000
_EFFORT = 0.25


def judge_of(pyramid: Pyramid) -> EdgeAgreement:
    return EdgeAgreement(pyramid.level_with(_JUDGED_VOXELS))


@dataclass(frozen=True)
class Trial:
    agreements: dict[str, float]  # of the edges, from rigid to supple

    @classmethod
    def run(cls, judge: EdgeAgreement, pyramid: Pyramid, linear: np.ndarray, effort: float, tick: Tick) -> Trial:
        coarse = Pyramid(pyramid.level_at(2 * judge.level.grid.spacing[0]))
        top = coarse.levels[-1]
        rigid = without_stretch(linear, centre_of_mass(top.fixed * top.fixed_known, top.grid))
        agreements = {"rigid": judge.within_overlap(Estimate(rigid)), "affine": judge.within_overlap(Estimate(linear))}
        estimate = Estimate(linear)
        refinement = Refinement(Settings(effort=max(_EFFORT * min(effort, 1), 0.1)), no_tick, ANY_CONTRAST)
        for done, (name, smoother) in enumerate(SMOOTHER.items()):
            tick(done / len(SMOOTHER))
            estimate = refinement.coarse_to_fine(coarse.levels, estimate, smoother)
            agreements[name] = judge.within_overlap(estimate)
        return cls(agreements)

    @property
    def best(self) -> float:
        return max(self.agreements.values())
