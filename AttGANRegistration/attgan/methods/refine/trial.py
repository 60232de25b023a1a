"""How much deformation the images bear out: coarse fits, each more supple than the last, judged on finer detail.

A field that follows what only one image shows still climbs its metric. But the edges that it has not seen agree less.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from attgan.job import Tick, no_tick
from attgan.methods.estimate import Estimate
from attgan.methods.linear.starts import centre_of_mass, without_stretch
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.metrics.forces import ANY_CONTRAST
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.refine.blending import better_of
from attgan.methods.refine.descent import Refinement
from attgan.methods.refine.search import search_shifts
from attgan.settings import Settings

# How much smoother than usual each field is, in the units of the setting `closeness`.
SMOOTHER = {"stiff": 1.5, "firm": 0.5, "supple": 0.0}
_JUDGED_VOXELS = 400_000
_EFFORT = 1 / 3


def judge_of(pyramid: Pyramid) -> EdgeAgreement:
    return EdgeAgreement(pyramid.level_with(_JUDGED_VOXELS))


@dataclass(eq=False)
class Trial:
    """The estimates from rigid to supple, and how well the edges agree under each."""

    judge: EdgeAgreement
    effort: float
    sees_between_slices: bool  # the judge's voxels are much finer than an image's
    estimates: dict[str, Estimate] = field(default_factory=dict)
    agreements: dict[str, float] = field(default_factory=dict)

    def run(self, pyramid: Pyramid, linear: np.ndarray, tick: Tick) -> None:
        levels = Pyramid(pyramid.level_at(2 * self.judge.level.grid.spacing[0])).levels
        refinement = Refinement(Settings(effort=max(_EFFORT * min(self.effort, 1), 0.1)), no_tick, ANY_CONTRAST)
        top = levels[-1]
        self.offer("rigid", Estimate(without_stretch(linear, centre_of_mass(top.fixed * top.fixed_known, top.grid))))
        self.offer("affine", estimate := Estimate(linear))
        for done, (name, smoother) in enumerate(SMOOTHER.items()):
            tick(done / len(SMOOTHER))
            self.offer(name, estimate := refinement.coarse_to_fine(levels, estimate, smoother))

    def search(self, pyramid: Pyramid) -> None:
        """Gradient steps do not find an organ that has slid far, so without this all would seem to be still."""
        still = self.estimates["affine"]
        if moved := better_of(still, search_shifts(pyramid, still.linear), self.judge, self.judge.level.grid):
            self.offer("supple", moved)

    def is_as_coarse(self, level: Level) -> bool:
        """Whether a field from this level has seen about as little of the judge's detail as the trial's have."""
        return level.spacing > math.sqrt(2) * self.judge.level.spacing

    @property
    def best(self) -> float:
        return max(self.agreements.values())

    def offer(self, name: str, estimate: Estimate) -> float:
        """Its agreement. It is kept if no earlier one of this name was better."""
        if (agreement := self.judge.within_overlap(estimate)) > self.agreements.get(name, -math.inf):
            self.estimates[name] = estimate
            self.agreements[name] = agreement
        return agreement
