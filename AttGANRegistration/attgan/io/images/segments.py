"""What the header of a .seg.nrrd says about its segments. DICOM structures are read into the same form."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.inspection.subject import LabelLayer
from attgan.io.formats import format_of, reading_image
from attgan.io.images import nrrd_mha
from attgan.io.images.limits import MAX_VOXELS
from attgan.io.images.stacks import InMemory, Source, Stack, Wanted, read_stack
from attgan.io.input_file import naming
from attgan.transforms.structure_flags import TAG

_PARAMETERS = "Segmentation_ConversionParameters"


@dataclass(frozen=True, eq=False)
class Segmentation(Volume):
    """Segments as one label map, with the layers and notes of their file."""

    stack: Stack | None = None
    names: dict[int, str] = field(default_factory=dict)  # by their values in this label map


def read_segmentation(path: Source, most_voxels: int = MAX_VOXELS) -> Stack | None:
    """None for any other image, of which only the header is read."""
    if isinstance(path, InMemory):
        return path.stack if path.stack.is_segmentation else None
    with reading_image(path) as (file, kind):
        is_segmentation = kind == "itk" and nrrd_mha.read_header(file).HasMetaDataKey("Segment0_ID")
    return read_stack(path, Wanted(most_voxels=most_voxels)) if is_segmentation or dicom_kind(path) else None


def dicom_kind(source: object) -> str:
    """RTSTRUCT or SEG for the path of such a file, and empty for anything else."""
    if not isinstance(source, str | Path) or format_of(Path(source)) != "dicom":
        return ""
    from attgan.io.dicom.structures import structures_kind

    with naming(source):
        return structures_kind(Path(source))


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


def as_label_map(stack: Stack, allow_overlap: bool) -> Segmentation:
    """A segment keeps its value unless an earlier one has that. Where segments overlap, the later layer is on top."""
    labels, names = _merged(stack, allow_overlap)
    return Segmentation(**vars(labels), stack=stack, names=names)


def numbered_like(labels: Segmentation, other: Segmentation) -> Segmentation:
    """With the values of their namesakes in `other`, and unused values for the rest. As it is if no name is shared."""
    if set(labels.names.values()).isdisjoint(other.names.values()):
        return labels
    unused = count(max(int(other.array.max()), *other.names) + 1)
    partners = sorted(other.names)
    values = {}
    for own, name in sorted(labels.names.items()):  # those that share a name are paired in their order
        values[own] = next((value for value in partners if other.names[value] == name), 0) or next(unused)
        partners = [value for value in partners if value != values[own]]
    array = np.zeros(labels.grid.shape, np.min_scalar_type(max(values.values())))
    for own, value in values.items():
        array[labels.array == own] = value
    return replace(labels, array=array, stack=None, names={values[own]: name for own, name in labels.names.items()})


def segment_names(*label_maps: Volume | None) -> dict[int, str]:
    """Where two of them name one value, the last one's name holds."""
    segmentations = [labels for labels in label_maps if isinstance(labels, Segmentation)]
    return {value: name for labels in segmentations for value, name in labels.names.items()}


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
