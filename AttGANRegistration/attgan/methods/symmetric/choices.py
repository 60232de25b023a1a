"""What the symmetric method decides for itself: whether to align first, and whether the scans have one contrast."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from attgan.intensity import is_ct
from attgan.job import Inputs, Tick
from attgan.methods.symmetric.stage import Meeting
from attgan.settings import Settings

KEPT_STIFF = (
    "The contrasts differ, so the field was kept stiff: it cannot measure small changes, nor follow large ones. "
    "If the scans have one contrast after all, choose the metric ncc."
)
_TRIAL_VOXELS = 300_000
_ONE_CONTRAST = 0.95  # a T1 and a proton-density head reach 0.84


def for_one_patient(inputs: Inputs, settings: Settings) -> Settings:
    if settings.linear == "rigid" and inputs.initial:  # the user's own alignment is kept as it is
        settings = replace(settings, linear="none")
    if settings.metric == "auto" and is_ct(inputs.fixed) and is_ct(inputs.moving):
        settings = replace(settings, metric="ncc")
    return settings


def alike_after_all(meet: Callable[..., Meeting], tick: Tick) -> bool:
    """A cone beam's clipped, shifted units can pass for another contrast, so a coarse trial has the last word."""
    return meet(lambda _: tick(0), alike=True, most_voxels=_TRIAL_VOXELS).agreement > _ONE_CONTRAST
