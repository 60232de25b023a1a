"""Figures for each labelled structure, measured on the subject's grid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.inspection.sample import values_at
from attgan.inspection.subject import LabelLayer, Subject
from attgan.job import Tick
from attgan.quality.surfaces import surface_distances
from attgan.warping import warp_volume

Box = tuple[slice, ...]
_SAME_SIZE = 0.05  # percent


@dataclass(frozen=True, eq=False)
class _Region:
    """Where a structure lies on the subject's grid: the voxels of `codes` that hold `code`, all within `box`."""

    codes: np.ndarray
    code: int
    box: Box | None

    def mask(self, box: Box) -> np.ndarray:
        return self.codes[box] == self.code


@dataclass(frozen=True, eq=False)
class _Structure:
    name: str | None
    label: int
    volume_ml: float  # on its own grid
    regions: list[_Region]  # through each mapping that was asked for


def structure_figures(subject: Subject, jacobian: Volume, tick: Tick) -> dict[str, Any]:
    layers, grid = (*subject.fixed_structures, *subject.moving_structures), jacobian.grid
    if not layers:
        return {}
    by_name = any(layer.paired_by_name for layer in layers)
    mappings = [subject.forward, Mapping(subject.before)] if subject.fixed_structures else [subject.forward]
    fixed = _keyed(subject.fixed_structures, [Mapping(np.eye(4))], grid, by_name, lambda _: tick(0))
    moving = _keyed(subject.moving_structures, mappings, grid, by_name, lambda _: tick(0.2))
    rows, keys = [], list(fixed | moving)
    for done, key in enumerate(keys if by_name else sorted(keys)):
        tick(0.4 + 0.6 * done / len(keys))
        rows.append(_row(fixed.get(key), moving.get(key), jacobian))
    figures: dict[str, Any] = {"structures": rows}
    if paired := [row for row in rows if row["dice"] is not None]:
        figures |= {key: float(np.mean([row[key] for row in paired])) for key in ("dice_before", "dice")}
    return figures


def structures_at(subject: Subject, points: np.ndarray) -> list[str | None]:
    """The name of a structure at each fixed point: the fixed image's, or else the moving one that lands there."""
    names: list[str | None] = [None] * len(points)
    for layers, places in ((subject.fixed_structures, points), (subject.moving_structures, subject.forward(points))):
        for layer in layers:
            for row, label in enumerate(map(int, np.nan_to_num(values_at(layer.labels, places, 0, 0)))):
                if label and names[row] is None:
                    names[row] = layer.names.get(label) or _unnamed(label)
    return names


def _unnamed(label: int) -> str:
    return f"Label {label}"


def _keyed(
    layers: tuple[LabelLayer, ...], mappings: list[Mapping], grid: Grid, by_name: bool, tick: Tick
) -> dict[tuple[Any, int], _Structure]:
    """Structures by what pairs them. Those that share a name or a value are paired in their order."""
    found, seen = {}, Counter[Any]()
    for layer in layers:
        for structure in _structures(layer, mappings, grid, tick):
            key = (structure.name or _unnamed(structure.label)) if by_name else structure.label
            found[key, seen[key]] = structure
            seen[key] += 1
    return found


def _structures(layer: LabelLayer, mappings: list[Mapping], grid: Grid, tick: Tick) -> Iterator[_Structure]:
    array, own = layer.labels.array, layer.labels.grid
    labelled = (array != 0) & np.isfinite(array)
    labels, counts = np.unique(values := array[labelled], return_counts=True)
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise InputError(f"{layer.labels.name or 'a label map'} holds values that are not whole numbers")
    # Numbered from 1, so that no table is as long as the highest label.
    codes = np.zeros(own.shape, np.min_scalar_type(len(labels)))
    codes[labelled] = np.searchsorted(labels, values) + 1
    placed = [warp_volume(Volume(codes, own), grid, mapping, "nearest", 0, tick).array for mapping in mappings]
    boxes = [ndimage.find_objects(part, len(labels)) for part in placed]
    for row, label in enumerate(map(int, labels)):
        regions = [_Region(part, row + 1, found[row]) for part, found in zip(placed, boxes, strict=True)]
        yield _Structure(layer.names.get(label), label, int(counts[row]) * _voxel_ml(own), regions)


def _row(fixed: _Structure | None, moving: _Structure | None, jacobian: Volume) -> dict[str, Any]:
    first = fixed or moving
    assert first is not None
    row: dict[str, Any] = {
        "name": first.name or (moving and moving.name) or _unnamed(first.label),
        "label": first.label,
        **dict.fromkeys(("dice_before", "dice", "hd95_mm", "mean_surface_distance_mm")),
        "fixed_volume_ml": fixed and fixed.volume_ml,
        "moving_volume_ml": moving and moving.volume_ml,
        **dict.fromkeys(("warped_volume_ml", "volume_change_percent", "volume_change")),
    }
    if moving:
        row["warped_volume_ml"] = int(_masks(moving.regions[0])[0].sum()) * _voxel_ml(jacobian.grid)
    if box := first.regions[0].box:
        change = 100 * (float(jacobian.array[box][first.regions[0].mask(box)].mean(dtype=float)) - 1)
        words = "same size" if abs(change) < _SAME_SIZE else "larger in moving" if change > 0 else "larger in fixed"
        row |= {"volume_change_percent": change, "volume_change": words}
        if fixed and moving:
            after, before = (_masks(fixed.regions[0], region) for region in moving.regions)
            row |= {"dice_before": _dice(*before), "dice": _dice(*after)}
            if gaps := surface_distances(after[0], after[1], jacobian.grid.axes):
                row["hd95_mm"], row["mean_surface_distance_mm"] = gaps
    return row


def _masks(*regions: _Region) -> list[np.ndarray]:
    """In one box, which has a margin wherever the grid goes on."""
    spans = zip(*[region.box for region in regions if region.box] or [(slice(0, 0),) * 3], strict=True)
    box = tuple(slice(max(min(s.start for s in span) - 1, 0), max(s.stop for s in span) + 1) for span in spans)
    return [region.mask(box) for region in regions]


def _dice(first: np.ndarray, second: np.ndarray) -> float:
    return float(2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second)))


def _voxel_ml(grid: Grid) -> float:
    return abs(float(np.linalg.det(grid.axes))) / 1000
