"""The warnings of `attgan apply` on structures that come out empty, cut or outside the reference's view."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from attgan.chains import Chain
from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io.segments import layers_of
from attgan.io.stacks import Stack, read_stack
from attgan.structure_flags import TAG, View, flag_labels, flag_sentences


def flag_warnings(source: Stack, carried: Stack, chain: Chain, reference: Path | None) -> list[str]:
    view = _view(reference, carried.grid) if reference else None
    return flag_sentences(_named_words(source, carried, chain, view))


def without_old_flags(stack: Stack) -> Stack:
    """Those that Slicer's Carry left on the segments were about another scan."""
    old = re.compile(rf"{re.escape(TAG)}:[^|]*\|?")
    notes = {key: old.sub("", text) if key.endswith("_Tags") else text for key, text in stack.notes.items()}
    return replace(stack, notes=notes)


def _named_words(source: Stack, carried: Stack, chain: Chain, view: View | None) -> Iterator[tuple[str, str]]:
    layers, push = layers_of(source) if source.is_segmentation else (), chain.inverted()
    for place, frame in enumerate(source.frames):
        names = layers[place].names if layers else {}
        labels = source.volume(place)
        if layers:  # A layer can hold voxels that no segment owns.
            labels = replace(labels, array=frame * np.isin(frame, list(names)))
        for label, flags in flag_labels(labels, push, view, carried.volume(place), names).items():
            name = f'"{names[label]}"' if layers else f"Label {label}"
            yield f"{name} in frame {place}" if source.axis else name, flags.words


def _view(reference: Path, grid: Grid) -> View:
    try:
        stack = read_stack(reference)
    except InputError:  # A displacement field or a colour image gives only a grid.
        return View(grid)
    return View(grid) if stack.is_segmentation else View.of(stack.volume())
