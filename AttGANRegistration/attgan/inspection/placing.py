"""The structures of one image's labels, placed on the subject's grid."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.metrics import voxel_ml
from attgan.images.resample import same_grid, warp_volume
from attgan.images.runs import Runs
from attgan.images.structure_names import structure_name
from attgan.inspection.sample import values_at
from attgan.inspection.subject import LabelLayer, Subject
from attgan.job import Tick
from attgan.transforms.structure_flags import Flags, flag_labels, push_against

Box = tuple[slice, ...]
_STAY = Mapping(np.eye(4))


@dataclass(frozen=True, eq=False)
class Region:
    """Where a structure lies on the subject's grid: the voxels of `codes` that hold `code`, all within `box`."""

    codes: np.ndarray
    code: int
    box: Box | None

    def mask(self, box: Box) -> np.ndarray:
        return self.codes[box] == self.code

    def values(self, array: np.ndarray) -> np.ndarray:
        """Those of an array on the same grid."""
        return array[self.box][self.mask(self.box)] if self.box else np.empty(0)


@dataclass(frozen=True, eq=False)
class Structure:
    side: str
    name: str | None
    label: int
    volume_ml: float  # on its own grid
    regions: list[Region]  # after the registration; and before it, for a moving one that may have a partner
    flags: Flags
    landmarks: np.ndarray  # which of its image's landmarks lie in it

    @property
    def title(self) -> str:
        return structure_name(self.label, self.name)


def placed(
    subject: Subject, side: str, layers: tuple[LabelLayer, ...], grid: Grid, tick: Tick, carried: Volume | None = None
) -> list[Structure]:
    """`carried` is the only moving layer, if it has been warped already."""
    return [structure for layer in layers for structure in _structures(subject, side, layer, grid, tick, carried)]


def without_overlap(layers: tuple[LabelLayer, ...], tick: Tick) -> tuple[LabelLayer, ...]:
    """Each layer without what an earlier one covers."""
    kept = []
    for count, layer in enumerate(layers):
        array = layer.labels.array.copy()
        grid = layer.labels.grid
        for earlier in layers[:count]:
            array[warp_volume(earlier.labels, grid, _STAY, "nearest", 0, tick).array != 0] = 0
        kept.append(LabelLayer(Volume(array, grid)))
    return tuple(kept)


def _structures(
    subject: Subject, side: str, layer: LabelLayer, grid: Grid, tick: Tick, carried: Volume | None
) -> Iterator[Structure]:
    codes, labels, counts = _numbered(layer)

    def through(mapping: Mapping) -> Volume:
        return warp_volume(codes, grid, mapping, "nearest", 0, tick)

    if side == "fixed":
        warped = [codes if same_grid(codes.grid, grid) else through(_STAY)]
    else:
        warped = [_numbered_as(labels, carried) if carried else through(subject.forward)]
        if subject.fixed_structures:
            warped.append(through(Mapping(subject.before)))
    boxes = [ndimage.find_objects(part.array, len(labels)) for part in warped]
    flags = _flags(subject, side, codes, warped[0])
    points = getattr(subject, f"{side}_points")
    at_landmarks = values_at(codes, points.positions, 0, 0) if points else np.empty(0)
    for code, (label, count) in enumerate(zip(labels, counts, strict=True), 1):
        regions = [Region(part.array, code, found[code - 1]) for part, found in zip(warped, boxes, strict=True)]
        name = layer.names.get(label)
        size = count * voxel_ml(codes.grid)
        flagged = flags.get(code, Flags(empty=True))
        yield Structure(side, name, label, size, regions, flagged, at_landmarks == code)


def _numbered(layer: LabelLayer) -> tuple[Volume, list[int], list[int]]:
    """Numbered from 1, so that no table is as long as the highest label; with each number's label and voxel count."""
    array = layer.labels.array
    runs = Runs.of(array)
    labelled = (runs.values != 0) & np.isfinite(runs.values)
    found, places = np.unique(runs.values[labelled], return_inverse=True)
    if found.dtype.kind == "f" and (found % 1).any():
        raise InputError(f"{layer.labels.name or 'a label map'} holds values that are not whole numbers")
    labels = list(map(int, found))
    undrawn = sorted(set(layer.names) - {0, *labels}) if layer.paired_by_name else []
    codes = np.zeros(len(labelled), np.min_scalar_type(len(labels) + len(undrawn)))
    codes[labelled] = places + 1
    counts = np.bincount(places, runs.lengths[labelled]).astype(int).tolist() + [0] * len(undrawn)
    return Volume(codes.repeat(runs.lengths).reshape(array.shape), layer.labels.grid), labels + undrawn, counts


def _numbered_as(labels: list[int], carried: Volume) -> Volume:
    """Each of its values is 0 or among the `labels`."""
    runs = Runs.of(carried.array)
    found, places = np.unique(runs.values, return_inverse=True)
    numbers = {label: code for code, label in enumerate(labels, 1)}
    codes = np.array([numbers.get(value, 0) for value in found.tolist()], np.min_scalar_type(len(labels)))
    return Volume(codes[places].repeat(runs.lengths).reshape(carried.array.shape), carried.grid)


def _flags(subject: Subject, side: str, codes: Volume, warped: Volume) -> dict[int, Flags]:
    fixed_view, moving_view = subject.views
    if side == "moving":
        return flag_labels(codes, push_against(subject.forward, subject.inverse), fixed_view, warped)
    # A fixed structure is resampled where it lies, but it is the moving image that must have seen it.
    seen = flag_labels(codes, subject.forward, moving_view) if moving_view else {}
    here = flag_labels(codes, _STAY, None, warped)
    return {code: replace(it, outside_view=seen.get(code, it).outside_view) for code, it in here.items()}
