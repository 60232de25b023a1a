"""Other contrasts and thick slices, simulated from a scan whose fluid is dark and whose densest tissue is bright."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor

_KINDS = {"FLAIR": 0.35, "T2": 0.25, "proton density": 0.1, "any": 0.3}


def other_contrast(
    image: Tensor, inside: Tensor, levels: Sequence[float], random: np.random.Generator, kind: str = ""
) -> Tensor:
    """The image through one random curve where `inside` is 1, and through another where it is 0.

    `levels` are the image's brightness of fluid, grey and white matter. The `kind` is drawn, if none is given.
    """
    values = to_array(image)
    fluid, grey, white = levels
    knots = [0, fluid, (fluid + grey) / 2, grey, (grey + white) / 2, white, 1.15 * white]
    within = to_tensor(np.interp(values, knots, _tissue_curve(kind, random)), image.device)
    heights = np.cumsum(random.exponential(1, 4)) if random.random() < 0.75 else random.random(4)
    outer = [0, *(heights / heights.max() * random.uniform(0.6, 2.6))]
    without = to_tensor(np.interp(values, [0.03, 0.25, 0.5, 0.75, 1], outer), image.device)
    return torch.lerp(without, within, inside)


def _tissue_curve(kind: str, random: np.random.Generator) -> np.ndarray:
    """The new brightness of nothing, fluid, grey and white matter, of their mixtures, and of anything brighter."""
    kind = kind or random.choice(list(_KINDS), p=list(_KINDS.values()))
    uniform = random.uniform
    if kind == "T1":
        fluid, grey, white = uniform(0.05, 0.35), uniform(0.52, 0.75), 1.0
    elif kind == "FLAIR":
        fluid, grey, white = uniform(0.03, 0.3), 1.0, uniform(0.65, 1.15)
    elif kind == "T2":
        fluid, grey = 1.0, uniform(0.35, 0.7)
        white = grey * uniform(0.5, 0.9)
    elif kind == "proton density":
        fluid, grey, white = uniform(0.7, 1.1), 1.0, uniform(0.7, 0.92)
    else:
        fluid, grey, white = random.random(3)
    curve = np.array([fluid * random.random(), fluid, (fluid + grey) / 2, grey, (grey + white) / 2, white, white])
    curve[-1] += 0.7 * (white - grey)
    curve += random.normal(0, 0.2 if kind == "any" else 0.03, len(curve))
    return (curve - min(curve.min(), 0)) / (curve.max() - min(curve.min(), 0))


def thick_slices(image: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """As if scanned in slices of 1.5 to 3.5 voxels along some axis, and interpolated back."""
    axis, thickness = random.integers(3), random.uniform(1.5, 3.5)
    sigmas = random.uniform(0, 0.5, 3)
    sigmas[axis] = 0.3 * thickness
    blurred = kernels.smooth(image[None], [taps.gaussian(sigma) for sigma in sigmas])
    stride = np.eye(4)
    stride[axis, axis] = thickness
    shape = np.ceil((np.array(image.shape) - 1) / stride.diagonal()[:3]).astype(int) + 1
    return kernels.resample(kernels.resample(blurred, shape.tolist(), stride), image.shape, np.linalg.inv(stride))[0]
