"""Recognises a heartbeat, in two frames or in a sequence. It is best registered within its slices."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from attgan.geometry import Grid, Volume
from attgan.images.cine import Cine, slice_axis
from attgan.images.intensity import scale_intensities
from attgan.images.masks import masked
from attgan.images.uptake import measure_uptake, telling_pair
from attgan.job import Inputs
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.slices import THIN_STACK

_THINNEST = 4.9  # mm
_MOST_SLICES = 22  # a short-axis stack has no more; an abdomen has, and moves through its slices
_HEART, _BLUR = 140, 2.5  # mm
_BACKGROUND = 0.05
_CONFINED = 4.5  # a held breath gives 9 to 150; breathing, under 3
_LESS_CONFINED = 3
_WHOLE_VIEW = 0.8  # of the edges
_HEAD_AREA, _HEAD_RIM = 550, 0.2  # a head is smaller than a chest, and lies within its view; a lesion changes one place
_RULE = (
    f"A heartbeat has one grid of up to {_MOST_SLICES} slices, 5 mm or more apart, "
    "that show more than a head, with most of the change in a box the size of a heart."
)
_OF_A_SEQUENCE = (
    f"A heartbeat has up to {_MOST_SLICES} thick slices, no contrast uptake, and most of its change in a box the size "
    "of a heart. In other sequences, brightness is not matched, since it may change."
)


class _Change(NamedTuple):
    """Of the squared difference between the images, and the box that holds most of it."""

    change_over_variance: float  # the anatomy's
    share_of_change_in_box: float
    share_of_edges_in_box: float


def is_heartbeat(inputs: Inputs) -> Decision:
    grid, other = inputs.fixed.grid, inputs.moving.grid
    axis = slice_axis(grid)
    one_grid = grid.shape == other.shape and np.allclose(grid.index_to_index(other), np.eye(4), atol=1e-6)
    decision = Decision("heartbeat", False, {"one_grid": one_grid, "stack_of_slices": axis is not None}, _RULE)
    if not one_grid or axis is None:
        return decision
    decision = decision.with_evidence(slices=grid.shape[axis], slice_spacing_mm=grid.spacing[axis])
    if not (1 < grid.shape[axis] <= _MOST_SLICES and grid.spacing[axis] > _THINNEST):
        return decision
    fixed = masked(inputs.fixed, inputs.fixed_mask, inputs.fixed_ignore)
    area, rim = _section(inputs.fixed)
    decision = decision.with_evidence(section_cm2=area, share_of_rim_on_anatomy=rim)
    if area < _HEAD_AREA and rim < _HEAD_RIM:
        return decision
    change = _measure_change(fixed, masked(inputs.moving, inputs.moving_mask, inputs.moving_ignore))
    decision = decision.with_evidence(**change._asdict())
    return replace(decision, value=_is_confined(change))


def is_beating(cine: Cine) -> Decision:
    """Less strict than for a pair: most sequences of a few thick slices are hearts, also where they are cropped."""
    axis = slice_axis(cine.grid)
    decision = Decision("heartbeat", False, {"stack_of_slices": axis is not None}, _OF_A_SEQUENCE)
    if axis is None:
        return decision
    decision = decision.with_evidence(slices=cine.grid.shape[axis])
    if cine.grid.shape[axis] > _MOST_SLICES:
        return decision
    pair = telling_pair(cine)
    if not np.nan_to_num(pair).any((1, 2, 3)).all():
        return decision
    uptake = measure_uptake(pair, cine.grid)
    change = _measure_change(Volume(pair[0], cine.grid), Volume(pair[1], cine.grid))
    decision = decision.with_evidence(**uptake._asdict(), **change._asdict())
    fills_the_view = change.share_of_edges_in_box >= _WHOLE_VIEW
    # Noise can hold half of a heart's change. A deep stack needs more than that, to tell it from a diaphragm.
    is_enough = change.share_of_change_in_box > 0.5 or cine.grid.shape[axis] <= THIN_STACK
    is_confined = fills_the_view or (is_enough and _stands_out(change, _LESS_CONFINED))
    return replace(decision, value=is_confined and not uptake.is_plain)


def _section(image: Volume) -> tuple[float, float]:
    """The largest area of anatomy in a slice, and the share of the slices' rims that it covers."""
    anatomy = _blurred_slices(scale_intensities(image).array, image.grid) > _BACKGROUND
    rim = np.pad(np.zeros(np.array(anatomy.shape[1:]) - 2, bool), 1, constant_values=True)
    return float(anatomy.sum((1, 2)).max() * _pixel(image.grid).prod() / 100), float(anatomy[:, rim].mean())


def _pixel(grid: Grid) -> np.ndarray:
    return np.delete(grid.spacing, slice_axis(grid) or 0)


def _blurred_slices(array: np.ndarray, grid: Grid) -> np.ndarray:
    slices = np.moveaxis(np.nan_to_num(array), slice_axis(grid) or 0, 0)
    return ndimage.gaussian_filter(slices, (0, *(_BLUR / _pixel(grid))))


def _is_confined(change: _Change) -> bool:
    """Whether the box holds most of the change, and far more than its share of the edges."""
    size, share, expected = change
    return 1e-4 < size < 0.3 and share > 0.5 and expected < _WHOLE_VIEW and _stands_out(change, _CONFINED)


def _stands_out(change: _Change, odds: float) -> bool:
    _, share, expected = change
    return share * (1 - expected) > odds * (1 - share) * expected


def _measure_change(fixed: Volume, moving: Volume) -> _Change:
    missing = ~np.isfinite(fixed.array) | ~np.isfinite(moving.array)
    stacks = (np.where(missing, 0, scale_intensities(it).array) for it in (fixed, moving))
    first, second = (_blurred_slices(stack, fixed.grid) for stack in stacks)
    anatomy = first + second > 2 * _BACKGROUND
    if not first[anatomy].any() or not second[anatomy].any():
        return _Change(0, 0, 0)
    second *= first[anatomy].sum() / second[anatomy].sum()
    maps = np.square(first - second).sum(0), np.square(np.gradient(first, axis=(1, 2))).sum((0, 1))
    amount = float(maps[0].sum() / (first[anatomy].var() * anatomy.sum() + 1e-9))
    if not all(it.any() for it in maps):
        return _Change(amount, 0, 0)
    box = np.maximum(np.rint(_HEART / _pixel(fixed.grid)), 1)
    changed, edged = (ndimage.uniform_filter(it * box.prod() / it.sum(), box, mode="constant") for it in maps)
    return _Change(amount, float(changed.max()), float(edged.flat[changed.argmax()]))
