"""The default FCNet's values, for slices and for volumes. Lengths are in working pixels."""

from __future__ import annotations

from dataclasses import dataclass, replace

from attgan.kernels.penalties import Stiffness


@dataclass(frozen=True)
class Recipe:
    levels: tuple[tuple[float, int], ...]  # the spacing, and the number of steps
    cell: float  # of the finest control grid
    rate: float
    stiffness: Stiffness
    across_slices: float  # the cost of a difference between neighbouring slices
    detail: float  # the weight of the locally normalised image, beside the image itself
    detail_sigma: float
    frames_per_step: int

    def with_closeness(self, closeness: float) -> Recipe:
        *smoothness, squeezing = self.stiffness
        stretching, bending, swirling = (weight / 4**closeness for weight in smoothness)
        return replace(self, stiffness=Stiffness(stretching, bending, swirling, squeezing))


SLICES = Recipe(
    levels=((2, 50), (1, 30)),
    cell=4,
    rate=3e-3,
    stiffness=Stiffness(stretching=2e-4, bending=0.15, swirling=0.02, squeezing=1e-3),
    across_slices=2e-4,
    detail=0.15,
    detail_sigma=2.5,
    frames_per_step=5,
)
VOLUMES = Recipe(
    levels=((4, 50), (2, 60), (1, 30)),
    cell=3,
    rate=2e-3,
    stiffness=Stiffness(stretching=4e-3, bending=0.05, swirling=0, squeezing=2e-3),
    across_slices=0,
    detail=0.4,
    detail_sigma=1.5,
    frames_per_step=2,
)
