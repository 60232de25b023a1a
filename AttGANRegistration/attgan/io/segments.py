"""What the header of a .seg.nrrd says about its segments."""

from __future__ import annotations

import re
from pathlib import Path

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.inspection.subject import LabelLayer
from attgan.io.stacks import read_stack
from attgan.io.volumes import read_labels

_PARAMETERS = "Segmentation_ConversionParameters"


def read_structures(path: str | Path) -> tuple[LabelLayer, ...]:
    """A label map as one layer, or the layers of a segmentation with the names of their segments."""
    stack = read_stack(path) if Path(path).suffix.lower() == ".nrrd" else None
    if stack is None or not stack.is_segmentation:
        return (LabelLayer(read_labels(path)),)
    names: list[dict[int, str]] = [{} for _ in stack.frames]
    for segment in (key.removesuffix("ID") for key in stack.notes if re.fullmatch(r"Segment\d+_ID", key)):
        # Before Slicer 4.11 each segment had a layer of its own, and the value 1.
        layer, value = stack.notes.get(f"{segment}Layer", segment[7:-1]), stack.notes.get(f"{segment}LabelValue", "1")
        try:
            names[int(layer)][int(value)] = stack.notes.get(f"{segment}Name", segment[:-1])
        except (ValueError, IndexError):
            raise InputError(f"{path}: the header is damaged: {segment[:-1]} has no layer or no value") from None
    return tuple(LabelLayer(stack.volume(layer), named, paired_by_name=True) for layer, named in enumerate(names))


def notes_on_grid(notes: dict[str, str], grid: Grid) -> dict[str, str]:
    """The notes for the same segments on another grid. Slicer crops each to its stated extent."""
    extent = [end for size in grid.shape[::-1] for end in (0, size - 1)]
    moved = {key: " ".join(map(str, extent)) if key.endswith("_Extent") else text for key, text in notes.items()}
    moved["Segmentation_ReferenceImageExtentOffset"] = "0 0 0"
    if _PARAMETERS in notes:
        geometry = "".join(f"{number!r};" for number in [*grid.ijk_to_ras.ravel().tolist(), *extent])
        moved[_PARAMETERS] = re.sub(r"(?<=Reference image geometry\|)[^|]*", geometry, notes[_PARAMETERS])
    return moved
