"""Structures drawn on frames of a cine, from label maps or segmentations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from attgan.applying.images import share_left_out
from attgan.chains import Chain
from attgan.cine import MOST_VOXELS
from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.heart.outlines import Outline
from attgan.inspection.subject import LabelLayer
from attgan.io.volumes import read_structures

_NOTICEABLE_SHARE = 0.01


def read_outlines(files: Mapping[int, Path], grid: Grid) -> tuple[dict[int, Outline], dict[int, str]]:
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
