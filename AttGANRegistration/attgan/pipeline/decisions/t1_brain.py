"""Whether both images are T1 brains, which are all that the perceptual network knows."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from attgan.methods.layers import FEWEST_SLICES
from attgan.methods.perceptual.features import PerceivedBrains, aligned_images, can_perceive, tissue_volumes
from attgan.methods.perceptual.network import SPACING, load_perception
from attgan.methods.perceptual.tissue_maps import Brightness
from attgan.methods.pyramid import Pyramid
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.generator import FOR_THE_NETWORKS

# In mL, with wide margins round the brains of children and adults. The network takes some of a neck for brain too.
_BRAIN = {"cortex": (250, 1600), "white matter": (200, 1500), "deep grey matter": (25, 110), "brain stem": (15, 90)}
_LEAST_CONTRAST = 1.25  # T1 has 1.4 or more; the network takes a proton-density head for a T1 one with 1.1
_RULE = (
    "The perceptual network's features help to match if it finds a brain's amount of each tissue in both images, "
    f"with white matter over {_LEAST_CONTRAST} times as bright as grey, and the images bear out a firm or supple field."
)


def shows_brain(features: Tensor) -> bool:
    """The network finds classes in any image, but in these amounts only in a whole T1 brain."""
    volumes = tissue_volumes(features)
    return all(low < volumes[name] < high for name, (low, high) in _BRAIN.items())


def find_t1_brains(
    pyramid: Pyramid, linear: np.ndarray, one_contrast: bool, freedom: str, slices: int
) -> tuple[PerceivedBrains | None, Decision]:
    finest = pyramid.levels[-1]
    kernels = pyramid.kernels
    head_sized = slices >= FEWEST_SLICES and can_perceive(finest.grid)
    evidence: dict[str, bool | float | str] = {
        "one_contrast": one_contrast,
        "deformation": freedom,
        "size_of_a_head": head_sized,
    }

    def decided(value: bool) -> Decision:
        return Decision("t1_brains", value, evidence, _RULE)

    if not one_contrast or freedom not in FOR_THE_NETWORKS or not head_sized:
        return None, decided(False)
    network = load_perception(3, kernels.device)
    level = pyramid.level_at(SPACING)
    seen = []
    for side, image in aligned_images(level, finest, linear):
        shares, features = network.describe(image)
        volumes = tissue_volumes(features)
        evidence |= {f"{side}_{name.replace(' ', '_')}_ml": volumes[name] for name in _BRAIN}
        if not shows_brain(features):
            return None, decided(False)
        brightness = Brightness.measure(image, shares, level.grid, kernels)
        del shares
        evidence[f"{side}_white_to_grey"] = brightness.white_to_grey
        if not brightness.white_to_grey > _LEAST_CONTRAST:
            return None, decided(False)
        seen.append((features, brightness))
    return PerceivedBrains.of(seen[0], seen[1], finest, linear), decided(True)
