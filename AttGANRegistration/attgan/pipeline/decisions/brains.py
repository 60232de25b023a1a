"""Whether both images are brains, which are all that the perceptual network knows."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from attgan.methods.layers import FEWEST_SLICES
from attgan.methods.perceptual.features import Brain, PerceivedBrains, aligned_images, can_perceive, tissue_volumes
from attgan.methods.perceptual.network import SPACING, load_perception
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.trial import SMOOTHER
from attgan.pipeline.decisions.decision import Decision

# In mL, with wide margins round the brains of children and adults. The network takes some of a neck for brain too.
_BRAIN = {
    "cortex": (250, 1600),
    "white matter": (200, 1500),
    "thalamus": (6, 35),
    "putamen": (3, 22),
    "hippocampus": (2.5, 20),
    "brain stem": (8, 60),
}
_RULE = (
    "The perceptual network's classes help to match if it finds a brain's amount of each in both images, "
    "and the images bear out a deformation. If just one is a T1 scan, their contrasts differ. "
    "It is not shown a CT, whose range from air to bone leaves a brain no contrast."
)


def shows_brain(shares: Tensor) -> bool:
    """The network finds classes in any image, but in these amounts only in a whole brain."""
    volumes = tissue_volumes(shares)
    return all(low < volumes[name] < high for name, (low, high) in _BRAIN.items())


def find_brains(
    pyramid: Pyramid, linear: np.ndarray, one_contrast: bool, freedom: str, slices: int, *, with_a_ct: bool = False
) -> tuple[PerceivedBrains | None, Decision]:
    finest = pyramid.levels[-1]
    kernels = pyramid.kernels
    head_sized = slices >= FEWEST_SLICES and can_perceive(finest.grid)
    evidence: dict[str, bool | float | str] = {"deformation": freedom, "size_of_a_head": head_sized, "ct": with_a_ct}

    def decided(value: bool) -> Decision:
        return Decision("brains", value, evidence, _RULE)

    if freedom not in SMOOTHER or not head_sized or with_a_ct:
        return None, decided(False)
    network = load_perception(3, kernels.device)
    level = pyramid.level_at(SPACING)
    seen = []
    for side, image in aligned_images(level, finest, linear):
        shares = network.shares(image)
        volumes = tissue_volumes(shares)
        evidence |= {f"{side}_{name.replace(' ', '_')}_ml": volumes[name] for name in _BRAIN}
        if not shows_brain(shares):
            return None, decided(False)
        seen.append(Brain.of(image, shares, level.grid, kernels))
        del shares
        evidence[f"{side}_is_t1"] = seen[-1].brightness.is_t1
    return PerceivedBrains.of(seen[0], seen[1], pyramid.levels, linear, one_contrast=one_contrast), decided(True)
