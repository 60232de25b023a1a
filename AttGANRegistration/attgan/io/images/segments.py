"""What the header of a .seg.nrrd says about its segments."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.inspection.subject import LabelLayer
from attgan.io.formats import reading_image
from attgan.io.images import nrrd_mha
from attgan.io.images.limits import MAX_VOXELS
from attgan.io.images.stacks import InMemory, Source, Stack, Wanted, read_stack
from attgan.transforms.structure_flags import TAG

_PARAMETERS = "Segmentation_ConversionParameters"


@dataclass(frozen=True, eq=False)
class Segmentation(Volume):
    """Segments as one label map, with the layers and notes of their file."""

    stack: Stack | None = None


def read_segmentation(path: Source, most_voxels: int = MAX_VOXELS) -> Stack | None:
    """None for any other image, of which only the header is read."""
    if isinstance(path, InMemory):
        return path.stack if path.stack.is_segmentation else None
    with reading_image(path) as (file, kind):
        is_segmentation = kind == "itk" and nrrd_mha.read_header(file).HasMetaDataKey("Segment0_ID")
    return read_stack(path, Wanted(most_voxels=most_voxels)) if is_segmentation else None


def layers_of(stack: Stack) -> tuple[LabelLayer, ...]:
    names: list[dict[int, str]] = [{} for _ in stack.frames]
    for segment in (key.removesuffix("ID") for key in stack.notes if re.fullmatch(r"Segment\d+_ID", key)):
        # Before Slicer 4.11 each segment had a layer of its own, and the value 1.
        layer = stack.notes.get(f"{segment}Layer", segment[7:-1])
        value = stack.notes.get(f"{segment}LabelValue", "1")
        try:
            names[int(layer)][int(value)] = stack.notes.get(f"{segment}Name", segment[:-1])
        except (ValueError, IndexError):
            raise InputError(f"{stack.name}: the header is damaged: {segment[:-1]} has no layer or no value") from None
    return tuple(LabelLayer(stack.volume(layer), named, paired_by_name=True) for layer, named in enumerate(names))


def as_label_map(stack: Stack, allow_overlap: bool) -> Volume:
    """A segment keeps its value unless an earlier one has that. Where segments overlap, the later layer is on top."""
    return stack.volume() if len(stack.frames) == 1 else _merged(stack, allow_overlap)[0]


def numbered_like(stack: Stack, other: Stack) -> Volume | None:
    """As a label map with the values of its namesakes in `other`'s, and no other segment. None if no name is shared."""
    (labels, names), partners = _merged(stack, allow_overlap=False), _merged(other, allow_overlap=True)[1]
    if set(names.values()).isdisjoint(partners.values()):
        return None
    array = np.zeros(labels.grid.shape, np.min_scalar_type(max(partners)))
    for name in set(names.values()):  # those that share a name are paired in their order
        ours, theirs = (sorted(value for value in side if side[value] == name) for side in (names, partners))
        for own, value in zip(ours, theirs, strict=False):
            array[labels.array == own] = value
    return replace(labels, array=array)


def _merged(stack: Stack, allow_overlap: bool) -> tuple[Volume, dict[int, str]]:
    if len(stack.frames) == 1:
        return stack.volume(), layers_of(stack)[0].names
    segments = [(layer.labels, own, name) for layer in layers_of(stack) for own, name in layer.names.items()]
    stated = {own for _, own, _ in segments}
    names = dict[int, str]()
    merged = np.zeros(stack.grid.shape, np.min_scalar_type(max(stated | {0}) + len(segments)))
    for labels, own, name in segments:
        inside = labels.array == own
        if not allow_overlap and (under := int(merged[inside].max(initial=0))):
            raise InputError(
                f"{stack.name}: one label map cannot hold overlapping segments, such as {names[under]!r} and {name!r}; "
                "`attgan inspect` scores them and `attgan apply` carries them"
            )
        value = next(free for free in count(1) if free not in names and free not in stated) if own in names else own
        merged[inside], names[value] = value, name
    return replace(stack.volume(), array=merged), names


def without_old_flags(stack: Stack) -> Stack:
    """Those that Slicer's Carry left on the segments were about another scan."""
    old = re.compile(rf"{re.escape(TAG)}:[^|]*\|?")
    notes = {key: old.sub("", text) if key.endswith("_Tags") else text for key, text in stack.notes.items()}
    return replace(stack, notes=notes)


def notes_on_grid(notes: dict[str, str], grid: Grid) -> dict[str, str]:
    """The notes for the same segments on another grid. Slicer crops each to its stated extent."""
    extent = [end for size in grid.shape[::-1] for end in (0, size - 1)]
    moved = {key: " ".join(map(str, extent)) if key.endswith("_Extent") else text for key, text in notes.items()}
    moved["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    if _PARAMETERS in notes:
        geometry = "".join(f"{number!r};" for number in [*grid.ijk_to_ras.ravel().tolist(), *extent])
        moved[_PARAMETERS] = re.sub(r"(?<=Reference image geometry\|)[^|]*", geometry, notes[_PARAMETERS])
    return moved
