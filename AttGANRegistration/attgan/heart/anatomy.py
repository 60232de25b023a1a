"""Refuses roles that the shapes of the outlines contradict. It never gives a role, and passes what it cannot tell."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.heart.outlines import Outline, box_around, labels_of, mask_of
from attgan.heart.roles import TITLES, Roles
from attgan.images.cine import slice_axis

# Shares of a structure's rim. The myocardium lines nearly all of the left ventricle, and a third of the right.
_ENCLOSED, _BESIDE = 0.75, 0.5
_HOLLOW = 0.2  # the cavity lines this much of a thick wall, and a papillary muscle less of the cavity
_ROUND, _CRESCENT = 0.9, 0.85  # left ventricles have 0.93 and more; right ones, up to 0.83
_MOST_STRUCTURES = 8  # beyond these, only those with a role are looked at


def check_anatomy(outline: Outline, roles: Roles) -> None:
    held = labels_of(outline)
    named = {role: label for role, label in roles.labels.items() if label in held}
    if not named:
        return
    grid = outline[0].grid
    marked = np.logical_or.reduce([layer.array != 0 for layer in outline])
    box = box_around(np.array(np.nonzero(marked)), 1, grid.shape)
    masks = {
        label: mask_of(outline, label, box) for label in (held if len(held) <= _MOST_STRUCTURES else named.values())
    }
    if found := _against_the_wall(_linings(masks, grid), named, roles) or _against_the_shapes(masks, grid, named):
        role, why = found
        called = _called(named[role], roles)
        why = why.replace(f"{called} lies", "it lies")
        raise InputError(f"{called} cannot be the {TITLES[role]}: {why}; are the roles swapped?")


def _called(label: int, roles: Roles) -> str:
    return f'"{roles.names[label]}"' if roles.names.get(label) else f"label {label}"


def _linings(masks: Mapping[int, np.ndarray], grid: Grid) -> dict[tuple[int, int], float]:
    """For a structure and another, the share of what surrounds the first that is the second."""
    axes = tuple(axis for axis in range(3) if axis != slice_axis(grid))
    rims = {label: ndimage.maximum_filter(mask, 3, axes=axes) & ~mask for label, mask in masks.items()}
    return {
        (inner, outer): float((rims[inner] & masks[outer]).sum() / max(int(rims[inner].sum()), 1))
        for inner, outer in itertools.permutations(masks, 2)
    }


def _against_the_wall(
    linings: Mapping[tuple[int, int], float], named: Mapping[str, int], roles: Roles
) -> tuple[str, str] | None:
    cavity, myocardium, right = (named.get(role) for role in TITLES)
    enclosed = [pair for pair, share in linings.items() if share > _ENCLOSED]
    # A papillary muscle lies within the cavity, and a scar within the wall: neither says anything about roles.
    if (cavity, myocardium) in enclosed:
        return None
    for pool, wall in enclosed:
        inside = f"{_called(pool, roles)} lies within {_called(wall, roles)}, as the left ventricle does in its wall"
        outside = [other for other, lining in linings if lining == wall and 0.1 < linings[other, wall] < _BESIDE]
        if pool == myocardium and (wall == cavity or outside):
            return "myocardium", inside
        if pool == right and (wall == myocardium or outside) and (cavity, wall) not in enclosed:
            return "right_ventricle", inside
        if cavity in outside and not any(inner == cavity for inner, _ in enclosed):
            return "cavity", f"{inside}, and it lies outside"
        if cavity in (pool, None) and myocardium in outside and linings[wall, myocardium] < _BESIDE:
            return "myocardium", f"{inside}, and it lies outside"
        if wall in (cavity, right) and linings[wall, pool] > _HOLLOW:
            return ("cavity" if wall == cavity else "right_ventricle"), inside
    return None


def _against_the_shapes(
    masks: Mapping[int, np.ndarray], grid: Grid, named: Mapping[str, int]
) -> tuple[str, str] | None:
    """For both ventricles in a short-axis stack, without a wall."""
    across = slice_axis(grid)
    if across is None or grid.shape[across] < 3 or not {"cavity", "right_ventricle"} <= named.keys():
        return None
    left, right = (_roundness(masks[named[role]], across, grid) for role in ("cavity", "right_ventricle"))
    if left < _CRESCENT and right > _ROUND:
        return "cavity", "it is a crescent, and the right ventricle is round"
    return None


def _roundness(mask: np.ndarray, across: int, grid: Grid) -> float:
    """The area of its slices, over that of discs which are as spread out."""
    spacing = np.delete(grid.spacing, across)
    slices = [np.argwhere(own) * spacing for own in np.moveaxis(mask, across, 0) if own.any()]
    discs = sum(2 * np.pi * (places.var(0) + spacing**2 / 12).sum() for places in slices)
    return float(np.count_nonzero(mask) * spacing.prod() / discs)
