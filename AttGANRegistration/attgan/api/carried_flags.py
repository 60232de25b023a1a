"""What `apply` and `register` say of structures that come out empty, cut or outside the other scan's view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, PointMap
from attgan.images.structure_names import structure_name
from attgan.io.images.segments import Segmentation, layers_of
from attgan.io.images.stacks import Source, Stack, read_stack
from attgan.io.results.pair import SEGMENTS
from attgan.job import Inputs, Result
from attgan.transforms.chain import Chain
from attgan.transforms.structure_flags import View, flag_labels, flag_sentences


def flag_warnings(source: Stack, carried: Stack, chain: Chain, reference: Source | None) -> list[str]:
    view = _view(reference, carried.grid) if reference else None
    return flag_sentences(_named_words(source, carried, chain.inverted(), view, {}))


def result_flags(inputs: Inputs, result: Result, folder: Path) -> list[tuple[str, str]]:
    """The name and the words of each flagged structure of a registration whose results are in `folder`."""
    labels = inputs.moving_labels
    if labels is None or result.labels is None:
        return []
    if isinstance(labels, Segmentation) and labels.stack:
        source = labels.stack
        carried = read_stack(folder / SEGMENTS)
    else:
        source = Stack.of(labels)
        carried = Stack.of(result.labels)
    found = _named_words(source, carried, result.transform.inverse, View.of(inputs.fixed), inputs.label_names)
    return [(name, words) for name, words in found if words]


def _named_words(
    source: Stack, carried: Stack, push: PointMap, view: View | None, label_names: dict[int, str]
) -> Iterator[tuple[str, str]]:
    layers = layers_of(source) if source.is_segmentation else ()
    for place, frame in enumerate(source.frames):
        names = layers[place].names if layers else {}
        labels = source.volume(place)
        if layers:  # A layer can hold voxels that no segment owns.
            labels = replace(labels, array=frame * np.isin(frame, list(names)))
        for label, flags in flag_labels(labels, push, view, carried.volume(place), names).items():
            name = f'"{names[label]}"' if layers else structure_name(label, label_names.get(label))
            yield f"{name} in frame {place}" if source.axis else name, flags.words


def _view(reference: Source, grid: Grid) -> View:
    try:
        stack = read_stack(reference)
    except InputError:  # A displacement field or a colour image gives only a grid.
        return View(grid)
    return View(grid) if stack.is_segmentation else View.of(stack.volume())
