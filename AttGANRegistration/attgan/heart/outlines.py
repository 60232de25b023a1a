"""The structures of one frame, and the checks on those that a user drew."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.cine import Cine
from attgan.images.resample import same_grid, warp_volume

Outline = tuple[Volume, ...]
"""Label layers on the cine's grid. A value names one structure in all layers; those that overlap need several."""
Box = tuple[slice, ...]


def labels_of(outline: Outline) -> set[int]:
    return {int(label) for layer in outline for label in np.unique(layer.array[layer.array != 0])}


def mask_of(outline: Outline, label: int, box: Box = ()) -> np.ndarray:
    mask = outline[0].array[box] == label
    for layer in outline[1:]:
        mask |= layer.array[box] == label
    return mask


def box_around(indices: np.ndarray, margin: int, shape: tuple[int, ...]) -> Box:
    """The part of an array that holds the indices, shaped [3, count], and a margin of voxels."""
    low = np.floor(indices.min(1)) - margin
    high = np.ceil(indices.max(1)) + margin + 1
    return tuple(slice(int(max(a, 0)), int(min(b, size))) for a, b, size in zip(low, high, shape, strict=True))


def onto_grid(outline: Outline, grid: Grid) -> Outline:
    """The outline as whole numbers on the cine's grid. It must mark something there."""
    name = next((layer.name for layer in outline if layer.name), "the outline")
    layers = [_whole(layer, name) for layer in outline]
    if not any(layer.array.any() for layer in layers):
        raise InputError(f"{name} is empty")
    placed = tuple(
        Volume(layer.array, grid, layer.name)
        if same_grid(layer.grid, grid)
        else warp_volume(layer, grid, Mapping(np.eye(4)), "nearest", 0)
        for layer in layers
    )
    if not any(layer.array.any() for layer in placed):
        raise InputError(f"{name} does not overlap the cine")
    return placed


def onto_cine(drawn: dict[int, Outline], cine: Cine) -> dict[int, Outline]:
    """`onto_grid` for each drawn frame, in the order of the frames."""
    for frame in drawn:
        cine.check_frame(frame)
    return {int(frame): onto_grid(drawn[frame], cine.grid) for frame in sorted(drawn)}


def _whole(layer: Volume, name: str) -> Volume:
    values = layer.array
    if values.dtype.kind in "iu":
        return layer
    if values.dtype.kind not in "bf" or not (np.isfinite(values).all() and (values == np.rint(values)).all()):
        raise InputError(f"{name} holds values that are not whole numbers, so it is no label map")
    small = values.min() >= 0 and values.max() <= np.iinfo(np.uint8).max
    return Volume(values.astype(np.uint8 if small else np.int32), layer.grid, layer.name)
