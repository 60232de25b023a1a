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
    detail_sigma: float  # in a level's pixels
    flat: float  # the variance under which detail is not scaled up, since it is noise
    outlier: float  # a difference beyond this pulls less and less, since no motion may explain it
    frames_per_step: int
    blur: float = 0.55  # of a level's spacing
    repeats_for_a_pair: int = 1  # of the steps; with one frame to fit, they are cheap
    rest: float = 0  # the cost of a small displacement where the image is dark
    contrast_may_change: bool = False  # then only the detail counts, and not where the brightness has changed

    def with_closeness(self, closeness: float) -> Recipe:
        *smoothness, squeezing = self.stiffness
        stretching, bending, swirling = (weight / 4**closeness for weight in smoothness)
        return replace(self, stiffness=Stiffness(stretching, bending, swirling, squeezing))


SLICES = Recipe(
    levels=((2, 33), (1, 35)),
    cell=4,
    rate=4e-3,
    stiffness=Stiffness(stretching=7e-4, bending=0.1, swirling=4e-3, squeezing=1e-3),
    across_slices=3e-4,
    detail=0.19,
    detail_sigma=2,
    flat=5e-4,
    outlier=0.15,
    frames_per_step=5,
    blur=0.48,
    repeats_for_a_pair=2,
)
VOLUMES = Recipe(
    levels=((4, 50), (2, 60), (1, 30)),
    cell=3,
    rate=2e-3,
    stiffness=Stiffness(stretching=4e-3, bending=0.05, swirling=0, squeezing=2e-3),
    across_slices=0,
    detail=0.4,
    detail_sigma=1.5,
    flat=1e-3,
    outlier=0.4,  # a lower one takes two people's unmatched gyri for outliers
    frames_per_step=2,
)
# For sequences other than a heartbeat.
ANY_VOLUMES = replace(
    VOLUMES,
    stiffness=Stiffness(stretching=2e-3, bending=0.2, swirling=0, squeezing=2e-3),
    detail=0.6,
    flat=1e-2,
    rest=5e-3,
    contrast_may_change=True,
)
ANY_SLICES = replace(
    ANY_VOLUMES,
    levels=((8, 30), (4, 40), (2, 40), (1, 30)),
    cell=6,
    stiffness=Stiffness(stretching=5e-2, bending=5, swirling=0, squeezing=1e-2),
    across_slices=SLICES.across_slices,
    frames_per_step=SLICES.frames_per_step,
)
