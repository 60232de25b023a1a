"""What the default FCNet matches: each image, and its detail.

Brightness tells blood from muscle from afar. The detail places faint edges, and does not mind a change of brightness.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

from attgan.methods.fcnet.axes import along_axes, blur_matrix
from attgan.methods.fcnet.recipe import Recipe
from attgan.methods.fcnet.scene import Scene

_BRIGHTEST = 0.97  # the quantile that becomes 1
_DARKEST_SLICE = 0.3  # of the brightest; an empty slice holds only noise, which is not scaled up
_LIT = 0.2  # darker pixels say nothing about the gain
_SAMPLE = 4000
_FLAT = 1e-3  # variance


def channels_of(scene: Scene, recipe: Recipe) -> Tensor:
    """Shaped [frame, part, 2, *shape]."""
    frames, parts, *shape = scene.frames.shape
    brightest = _brightness(scene).view(frames, parts, *[1] * len(shape))
    sigmas = recipe.detail_sigma * scene.pixel
    blur = [blur_matrix(np.arange(size), size, it, scene.frames.device) for size, it in zip(shape, sigmas, strict=True)]
    channels = scene.frames.new_empty(frames, parts, 2, *shape)
    for frame, scale, both in zip(scene.frames, brightest, channels, strict=True):
        image = torch.div(frame, scale, out=both[:, 0]).clamp_(max=1)
        detail = image - along_axes(image, blur)
        both[:, 1] = along_axes(detail.square(), blur).add_(_FLAT).rsqrt_().mul_(detail).mul_(recipe.detail)
    return channels


def _brightness(scene: Scene) -> Tensor:
    """What becomes 1 in each image: the reference slice's bright end, times the image's gain against that slice.

    An image's own quantile would fall as the blood pool shrinks, and make the pool look larger.
    """
    sample = scene.frames.flatten(2)[..., :: scene.frames[0, 0].numel() // _SAMPLE | 1]
    reference = sample[scene.reference]
    brightest = reference.kthvalue(math.ceil(_BRIGHTEST * reference.shape[-1]))[0]
    brightest = brightest.maximum(_DARKEST_SLICE * reference.max()).clamp(min=1e-3)
    lit = torch.minimum(sample, reference) > _LIT * brightest[:, None]
    gains = torch.where(lit, sample / reference, torch.nan).nanmedian(-1)[0]
    return brightest * gains.nan_to_num(1)
