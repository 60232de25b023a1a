"""A cine from a 4D file or a DICOM folder."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from attgan.cine import MOST_VOXELS, Cine
from attgan.errors import InputError
from attgan.io.image_formats import reading_image
from attgan.io.stacks import Stack, Wanted, read_series, read_stack

CINE = Wanted(most_voxels=MOST_VOXELS)


def read_cine(path: str | Path) -> Cine:
    return as_cine(read_cine_stack(path))


def read_cine_stack(path: str | Path) -> Stack:
    """With the frames' axis as the file words it: Slicer plays only sequences with the same axis in step."""
    with reading_image(path) as (file, kind):
        if kind == "dicom":
            from attgan.io.dicom import find_cine

            if not file.is_dir():
                raise InputError("a DICOM cine is read from its folder; give that")
            return read_series(find_cine(file), path, CINE)
    stack = read_stack(path, CINE)
    if stack.is_segmentation:
        raise InputError(f"{path}: this is a segmentation, not a cine")
    if len(stack.frames) < 2:
        k, j, i = stack.grid.shape
        advice = f"; if its third axis is time, save it as a 4D image of {i} x {j} x 1 x {k}" if k > 1 else ""
        raise InputError(f"{path}: this is a single image of {i} x {j} x {k} voxels, not a cine{advice}")
    return stack


def as_cine(stack: Stack) -> Cine:
    """Frames that are marked with words, or with numbers that do not rise, are counted instead."""
    assert stack.axis
    try:
        times = np.array(stack.axis.values, float)
    except ValueError:
        times = np.zeros(2)
    if np.isfinite(times).all() and (np.diff(times) > 0).all():
        return Cine(stack.frames, stack.grid, times, stack.axis.unit, stack.name, stack.notices)
    return Cine(stack.frames, stack.grid, np.arange(len(stack.frames), dtype=float), "", stack.name, stack.notices)
