"""What is decided for two scans of one patient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from attgan.geometry import Volume
from attgan.images.intensity import is_ct
from attgan.job import Inputs, Tick
from attgan.methods.symmetric.stage import HalfwayResult
from attgan.settings import Settings

KEPT_STIFF = (
    "The contrasts differ, so the field was kept stiff: it cannot measure small changes, nor follow large ones. "
    "If the scans have one contrast after all, choose the metric ncc."
)
_TRIAL_VOXELS = 300_000
_ONE_CONTRAST = 0.95  # a T1 and a proton-density head reach 0.84

_MUSCLE, _SOFT = 60, 300  # HU; soft tissue lies within this much of water
_ABOVE_MUSCLE, _RAMP = 90, 100


def for_one_patient(inputs: Inputs, settings: Settings) -> Settings:
    if settings.linear == "rigid" and inputs.initial:  # the user's own alignment is kept as it is
        settings = replace(settings, linear="none")
    if settings.metric == "auto" and is_ct(inputs.fixed) and is_ct(inputs.moving):
        settings = replace(settings, metric="ncc")
    return settings


def alike_after_all(meet: Callable[..., HalfwayResult], tick: Tick) -> bool:
    """A cone beam's clipped, shifted units can pass for another contrast, so a coarse trial has the last word."""
    return meet(lambda _: tick(0), alike=True, most_voxels=_TRIAL_VOXELS).agreement > _ONE_CONTRAST


def bone_of(image: Volume) -> Volume | None:
    """From 0 to 1; None unless the image is a CT. A cone-beam scan whose units are too high gets a higher threshold."""
    if not is_ct(image):
        return None
    some = image.array[::3, ::3, ::3]
    soft = some[np.abs(some) < _SOFT]
    least = max(_MUSCLE, np.percentile(soft, 75) if soft.size else 0) + _ABOVE_MUSCLE
    shares = np.subtract(image.array, least, dtype=np.float32)
    shares /= _RAMP
    return Volume(np.fmax(shares, 0, out=shares).clip(max=1, out=shares), image.grid)
