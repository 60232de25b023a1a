"""Sorts single slices into an even stack or a cine: by position, then by the rank of their time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid

_ALIKE_SHARE = 0.05
_WIDER = 1.25  # A missing slice doubles a gap, or widens it by half where the spacing doubles.
_LEAST_AT_END, _LEAST_WITHIN = 3, 4  # wide gaps in a row that are a spacing of their own
_ROUNDING = 0.1  # slices

_SAME_PLACE_MM = 0.05
_ROUNDING_PIXELS, _STRAY_PIXELS = 0.1, 0.5
_UNEVEN_SHARE, _DRIFT_SHARE = 0.05, 0.25  # of the gap between slices
_MOST_NAMED = 4


def missing_slices(gaps: np.ndarray) -> list[int]:
    """The gaps in short stretches that are wider than the gaps beside them."""
    found: set[int] = set()
    for start, length in product(range(len(gaps)), range(1, _LEAST_WITHIN)):
        stop = start + length
        beside = [gaps[place] for place in (start - 1, stop) if 0 <= place < len(gaps)]
        is_short = length < (_LEAST_WITHIN if len(beside) == 2 else _LEAST_AT_END)
        if beside and is_short and stop <= len(gaps) and gaps[start:stop].min() > _WIDER * max(beside):
            found.update(range(start, stop))
    return sorted(found)


def missing_frames(gaps: np.ndarray) -> list[int]:
    """As `missing_slices`, for a file that lists all its frames: there, only one gap in an even stack is suspect."""
    wider = np.flatnonzero(gaps > (1 + _ALIKE_SHARE) * gaps.min())
    return missing_slices(gaps) if len(wider) == 1 else []


def even_count(gaps: np.ndarray) -> int:
    """How many slices span the stack at its finest spacing. The one gap where two blocks meet is no spacing."""
    repeated = gaps[1:][np.abs(np.diff(gaps)) <= _ALIKE_SHARE * gaps[1:]]
    finest = repeated[repeated <= (1 + _ALIKE_SHARE) * repeated.min()].mean() if repeated.size else gaps.min()
    return max(math.ceil(gaps.sum() / finest - _ROUNDING), len(gaps)) + 1


def evenly_spaced(slices: np.ndarray, gaps: np.ndarray, count: int, is_labels: bool) -> np.ndarray:
    """From the first slice to the last. An image is linear between its slices, and labels take the nearest one."""
    heights = np.concatenate([[0], np.cumsum(gaps)])
    places = np.interp(np.linspace(0, heights[-1], count), heights, np.arange(len(slices))).round(4)
    if is_labels:
        return slices[(places + 0.5).astype(int)]
    even = np.empty((count, *slices.shape[1:]), slices.dtype)
    for number, place in enumerate(places):
        share = np.float64(place % 1)
        plane = (1 - share) * slices[math.floor(place)].astype(float) + share * slices[math.ceil(place)]
        even[number] = plane if even.dtype.kind == "f" else np.rint(plane)
    return even


@dataclass(frozen=True, eq=False)
class Slice:
    """Where and when one image was taken. Its grid has the shape (1, rows, columns); `series` is for messages."""

    grid: Grid
    time: float
    series: str = ""


def arrange(slices: Sequence[Slice]) -> tuple[np.ndarray, Grid, np.ndarray]:
    """`order[phase, k]`, the number of the image that goes there; the grid of a phase; and the time of each phase.

    Each slice is taken in a breath-hold of its own, at another heart rate, so only the rank of a time counts, and a
    phase gets the median of its slices' times. Slices ascend along the images' normal, as in Slicer and ITK.
    """
    places, normal, origins = _by_position(slices)
    times = np.array([one.time for one in slices])
    places = [place[times[place].argsort(kind="stable")] for place in places]
    names = [_name(number, [slices[n] for n in place]) for number, place in enumerate(places)]
    for name, place in zip(names, places, strict=True):
        _require_one_cycle(name, [slices[n] for n in place])
    counts = [len(place) for place in places]
    usual = max(counts, key=lambda count: (counts.count(count), count))
    if odd := [f"{name} has {count}" for name, count in zip(names, counts, strict=True) if count != usual]:
        raise InputError(f"the slices have unequal numbers of phases: {listed(odd)}, and the others have {usual}")
    if usual < 2:
        raise InputError("there is one image at each position, so this is a single volume and no cine")
    order = np.transpose(places)
    if flaw := _unevenness(origins[order] @ normal, names):
        raise InputError(flaw)
    grid = _grid(slices[order[0, 0]].grid, normal, origins[order], names, np.arange(len(names)))
    return order, grid, np.median(times[order], 1)


def arrange_volume(slices: Sequence[Slice], is_one_file: bool = False) -> tuple[np.ndarray, Grid, np.ndarray | None]:
    """The numbers of the images in ascending order, and their grid.

    If they are unevenly spaced, that is an even grid to resample them onto, and their gaps come with it.
    """
    places, normal, origins = _by_position(slices)
    names = [_name(number, [slices[n] for n in place]) for number, place in enumerate(places)]
    if many := [f"{name} has {len(place)}" for name, place in zip(names, places, strict=True) if len(place) > 1]:
        raise InputError(
            f"several images lie at one position, as copies, echoes or time points do: {listed(many)}; "
            "put the files of one volume in a folder of their own"
        )
    order = np.concatenate(places)
    first = slices[order[0]].grid
    stack = origins[order][None]
    heights = origins[order] @ normal
    if not _unevenness(heights[None], names):
        return order, _grid(first, normal, stack, names, np.arange(len(order))), None
    gaps = np.diff(heights)
    if missing := missing_frames(gaps) if is_one_file else missing_slices(gaps):
        raise InputError(_wide_gaps(missing, gaps, float(np.median(np.delete(gaps, missing))), names))
    places_on_grid = (heights - heights[0]) / gaps.sum() * (even_count(gaps) - 1)
    return order, _grid(first, normal, stack, names, places_on_grid), gaps


def _by_position(slices: Sequence[Slice]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """The numbers of the images at each position, in ascending order; their normal; and the origin of each."""
    _require_alike(slices, "sizes", lambda a, b: a.shape == b.shape)
    _require_alike(slices, "orientations", lambda a, b: _agree(a.axes / a.spacing, b.axes / b.spacing, a))
    _require_alike(slices, "pixel spacings", lambda a, b: _agree(a.spacing / b.spacing, np.ones(3), a))
    normal = np.cross(*slices[0].grid.axes.T[:0:-1])
    normal /= np.linalg.norm(normal)
    origins = np.array([one.grid.index_to_world[:3, 3] for one in slices])
    heights = origins @ normal
    ascending = heights.argsort(kind="stable")
    same_place = min(_SAME_PLACE_MM, _ROUNDING_PIXELS * slices[0].grid.spacing[1:].min())  # A micro-CT's are closer.
    return np.split(ascending, np.flatnonzero(np.diff(heights[ascending]) > same_place) + 1), normal, origins


def _agree(first: np.ndarray, second: np.ndarray, grid: Grid) -> bool:
    """Whether these differ so little along the two axes of the image that its far corner stays in place."""
    return bool(np.abs(first - second)[..., 1:].max() * max(grid.shape) < _STRAY_PIXELS)


def _require_alike(slices: Sequence[Slice], what: str, alike: Callable[[Grid, Grid], bool]) -> None:
    kinds: list[list[Slice]] = []
    for one in slices:
        if kind := next((kind for kind in kinds if alike(kind[0].grid, one.grid)), None):
            kind.append(one)
        else:
            kinds.append([one])
    if len(kinds) > 1:
        described = (f"{len(kind)} of one{_series(kind)}" for kind in sorted(kinds, key=len, reverse=True))
        raise InputError(f"the images have mixed {what}: {listed(described)}; give one stack alone")


def _require_one_cycle(name: str, images: list[Slice]) -> None:
    if 1 < len({one.series for one in images}) < len(images):  # One series for each phase is in order.
        raise InputError(f"{name} was taken more than once; keep one of these series")
    times = np.array([one.time for one in images])
    if (twice := times[1:][np.diff(times) == 0]).size:
        raise InputError(f"{name} has duplicates: several images at the time {twice[0]:g}; keep one of each phase")


def _unevenness(heights: np.ndarray, names: list[str]) -> str:
    """Why no even grid holds slices at these heights, indexed [phase, slice]. Empty if one does."""
    gaps = np.diff(heights[0])
    if not gaps.size:
        return ""
    if (wide := np.flatnonzero(gaps - gaps.min() > _UNEVEN_SHARE * gaps.min())).size:
        return _wide_gaps(wide, gaps, gaps.min(), names)
    drift = np.abs(heights - np.linspace(heights[0, 0], heights[0, -1], len(names))).max(0)
    if drift.max() > _DRIFT_SHARE * gaps.mean():
        return (
            f"the slice spacing is unequal: it changes along the stack, from {gaps.min():.4g} to {gaps.max():.4g} mm, "
            f"which would put {names[drift.argmax()]} {drift.max():.2g} mm out of its place"
        )
    return ""


def _wide_gaps(wide: Iterable[int], gaps: np.ndarray, usual: float, names: list[str]) -> str:
    found = listed(f"{gaps[n]:.4g} mm from {names[n]} to {names[n + 1]}" for n in wide)
    return f"the slice spacing is unequal: {found}, and {usual:.4g} mm elsewhere; is one missing?"


def _grid(first: Grid, normal: np.ndarray, origins: np.ndarray, names: list[str], places: np.ndarray) -> Grid:
    """`origins` is indexed [phase, slice], and `places` are indices on the grid. One slice keeps its thickness."""
    count = round(places[-1]) + 1
    pixel = first.spacing[1:].min()
    step = (origins[0, -1] - origins[0, 0]) / (count - 1) if count > 1 else normal * first.spacing[0]
    misses = origins - origins[0, 0] - places[:, None] * step
    aside = np.linalg.norm(np.cross(misses, normal), axis=-1).max(0)
    if (shifted := np.flatnonzero(aside > _STRAY_PIXELS * pixel)).size:
        found = listed(f"{names[n]} by {aside[n]:.3g} mm" for n in shifted)
        raise InputError(f"some images are shifted sideways out of the stack: {found}")
    if np.linalg.norm(np.cross(step, normal)) * (count - 1) < _ROUNDING_PIXELS * pixel:
        step = normal * (step @ normal)
    matrix = first.index_to_world.copy()
    matrix[:3, 0] = step
    return Grid((count, *first.shape[1:]), matrix)


def _name(number: int, images: list[Slice]) -> str:
    return f"slice {number}{_series(images)}"


def _series(images: list[Slice]) -> str:
    named = listed(sorted({one.series for one in images} - {""}, key=lambda name: (len(name), name)))
    return f" (series {named})" if named else ""


def listed(items: Iterable[str]) -> str:
    every = list(items)
    return ", ".join(every[:_MOST_NAMED]) + (f" and {len(every) - _MOST_NAMED} more" if every[_MOST_NAMED:] else "")
