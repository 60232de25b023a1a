"""A cine from a 4D file or a DICOM folder, and the structures that are drawn on its frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.heart.outlines import Outline
from attgan.images.cine import MOST_VOXELS, Cine
from attgan.images.resample import same_grid
from attgan.inspection.subject import LabelLayer
from attgan.io.formats import reading_image
from attgan.io.images import limits
from attgan.io.images.stacks import InMemory, Source, Stack, Wanted, even_axis, frame_times, read_series, read_stack
from attgan.io.images.volumes import read_grid, read_structures, read_volume
from attgan.transforms.apply import share_left_out
from attgan.transforms.chain import Chain

CINE = Wanted(most_voxels=MOST_VOXELS)
_NOTICEABLE_SHARE = 0.01


def read_cine(path: str | Path) -> Cine:
    """Read a cine.

    Args:
        path: A 4D NIfTI or NRRD, a .seq.nrrd or a DICOM folder.

    Returns:
        The frames, indexed [frame, k, j, i], on a grid in RAS millimetres, with their times in the file's unit.
    """
    return as_cine(read_cine_stack(path))


def read_cine_stack(path: Source) -> Stack:
    """With the frames' axis as the file words it: Slicer plays only sequences with the same axis in step."""
    if not isinstance(path, InMemory) and (stack := _read_dicom_cine(path)):
        return stack
    stack = read_stack(path, CINE)
    if stack.is_segmentation:
        raise InputError(f"{path}: this is a segmentation, not a cine")
    if len(stack.frames) < 2:
        k, j, i = stack.grid.shape
        advice = f"; if its third axis is time, save it as a 4D image of {i} x {j} x 1 x {k}" if k > 1 else ""
        raise InputError(f"{path}: this is a single image of {i} x {j} x {k} voxels, not a cine{advice}")
    return stack


def read_frames(sources: Sequence[Source]) -> Stack:
    """A cine from an image for each frame. They have no times, so they are counted."""
    if len(sources) < 2:
        raise InputError(f"a cine needs at least two frames, and this list has {len(sources)}")
    grid = read_grid(sources[0])
    limits.require_frames_fit(len(sources), grid, MOST_VOXELS)
    volumes = [read_volume(source) for source in sources]
    for volume in volumes:
        if not same_grid(volume.grid, grid):
            raise InputError(f"{volume.name}: the frames of a cine lie on one grid, and this is not the first one's")
    frames = np.stack([volume.array for volume in volumes])
    return Stack(frames, grid, axis=even_axis(len(frames), 0, 1, ""), notices=volumes[0].notices)


def _read_dicom_cine(path: str | Path) -> Stack | None:
    with reading_image(path) as (file, kind):
        if kind != "dicom":
            return None
        from attgan.io.dicom.series import find_cine

        if not file.is_dir():
            raise InputError("a DICOM cine is read from its folder; give that")
        return read_series(find_cine(file), path, CINE)


def as_cine(stack: Stack) -> Cine:
    """Frames that are marked with words, or with numbers that do not rise, are counted instead."""
    assert stack.axis
    if (times := frame_times(stack.axis)) is not None:
        return Cine(stack.frames, stack.grid, times, stack.axis.unit, stack.name, stack.notices)
    return Cine(stack.frames, stack.grid, np.arange(len(stack.frames), dtype=float), "", stack.name, stack.notices)


def read_outlines(files: Mapping[int, Source], grid: Grid) -> tuple[dict[int, Outline], dict[int, str]]:
    """The layers of each frame's file, which must lie within `grid`, and the name of each value in segmentations.

    Label maps are paired by value and segments by name. A segment keeps its value, unless an earlier one has that.
    """
    read = {frame: read_structures(path, MOST_VOXELS) for frame, path in files.items()}
    if len({layers[0].paired_by_name for layers in read.values()}) > 1:
        raise InputError("label maps cannot be paired with segmentations; give the labels of all frames as one kind")
    values: dict[str, int] = {}
    outlines = {}
    for frame, layers in read.items():
        names = [name for layer in layers for name in layer.names.values()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{files[frame]}: several segments are named {twice[0]!r}; give each its own name")
        outside = max(share_left_out(layer.labels, grid, Chain((np.eye(4),))) for layer in layers)
        if outside > _NOTICEABLE_SHARE:
            raise InputError(f"{files[frame]}: {outside:.0%} of the labels lie outside the cine; are they of another?")
        outlines[frame] = tuple(_renumbered(layer, values) for layer in layers)
    return outlines, {value: name for name, value in values.items()}


def _renumbered(layer: LabelLayer, values: dict[str, int]) -> Volume:
    """New names are added to `values`."""
    if not layer.paired_by_name:
        return layer.labels
    for own, name in layer.names.items():
        values.setdefault(name, next(value for value in count(own) if value not in values.values()))
    labels = np.zeros(layer.labels.grid.shape, np.min_scalar_type(max(values.values(), default=0)))
    for own, name in layer.names.items():
        labels[layer.labels.array == own] = values[name]
    return replace(layer.labels, array=labels)
