"""Recognises two frames of a cardiac cine, which are best registered within their slices."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from attgan.geometry import Volume
from attgan.images.cine import slice_axis
from attgan.images.intensity import scale_intensities
from attgan.images.masks import masked
from attgan.job import Inputs
from attgan.settings import Settings

NOTICE = (
    "The images share thick slices and differ in one place, as two frames of a heartbeat do, so FCNet registered them "
    "within those slices. For motion through them, choose the method refine."
)
_CHOICES_OF_METHOD = ("preset", "method", "refine", "recipe", "model", "attention")
_THINNEST = 4.9  # mm
_MOST_SLICES = 22  # a short-axis stack has no more; an abdomen or a head has, and moves through its slices
_HEART, _BLUR = 140, 2.5  # mm
_CONFINED = 4.5  # a held breath gives 9 to 150; breathing, under 3


def for_a_heartbeat(inputs: Inputs, settings: Settings) -> Settings | None:
    """The cardiac preset's method, where the images call for it and the user has chosen nothing that it would undo."""
    usual = Settings()
    is_chosen = any(getattr(settings, name) != getattr(usual, name) for name in _CHOICES_OF_METHOD)
    if is_chosen or settings.metric not in ("auto", "ncc") or inputs.initial or inputs.fixed_guides:
        return None
    if not _on_thick_shared_slices(inputs.fixed, inputs.moving):
        return None
    fixed = masked(inputs.fixed, inputs.fixed_mask, inputs.fixed_ignore)
    if not _changes_in_one_place(fixed, masked(inputs.moving, inputs.moving_mask, inputs.moving_ignore)):
        return None
    return replace(settings, method="fcnet", linear="none" if settings.linear == usual.linear else settings.linear)


def _on_thick_shared_slices(fixed: Volume, moving: Volume) -> bool:
    axis, grid = slice_axis(fixed.grid), fixed.grid
    same = grid.shape == moving.grid.shape and np.allclose(grid.index_to_index(moving.grid), np.eye(4), atol=1e-6)
    return bool(same and axis is not None and 1 < grid.shape[axis] <= _MOST_SLICES and grid.spacing[axis] > _THINNEST)


def _changes_in_one_place(fixed: Volume, moving: Volume) -> bool:
    """Whether most of the difference lies in a box the size of a heart, far more than its share of the edges."""
    axis = int(fixed.grid.spacing.argmax())
    pixel = np.delete(fixed.grid.spacing, axis)
    missing = ~np.isfinite(fixed.array) | ~np.isfinite(moving.array)
    stacks = (np.moveaxis(np.where(missing, 0, scale_intensities(it).array), axis, 0) for it in (fixed, moving))
    first, second = (ndimage.gaussian_filter(stack, (0, *(_BLUR / pixel))) for stack in stacks)
    anatomy = first + second > 0.1
    if not first[anatomy].any() or not second[anatomy].any():
        return False
    second *= first[anatomy].sum() / second[anatomy].sum()
    maps = np.square(first - second).sum(0), np.square(np.gradient(first, axis=(1, 2))).sum((0, 1))
    if not 1e-4 < maps[0].sum() / (first[anatomy].var() * anatomy.sum() + 1e-9) < 0.3:
        return False
    size = np.maximum(np.rint(_HEART / pixel), 1)
    changed, edged = (ndimage.uniform_filter(it * size.prod() / it.sum(), size, mode="constant") for it in maps)
    share, expected = changed.max(), edged.flat[changed.argmax()]
    return bool(share > 0.5 and expected < 0.8 and share * (1 - expected) > _CONFINED * (1 - share) * expected)
