"""Outline once, get every frame."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from attgan.geometry import Volume
from attgan.heart.blending import Family
from attgan.heart.outlines import Box, Outline, box_around, labels_of, mask_of
from attgan.heart.tracks import Indices, Tracks
from attgan.job import Tick, no_tick

_MARGIN = 4  # voxels round all that the outlines ever reach
_STATE_POINTS = 3000
_TOUCHING = -0.75  # the sum of two structures' distances is about 0 where each is the other's nearest neighbour


def arrange(drawn: dict[int, Outline], box: Box) -> tuple[dict[int, int], list[list[int]]]:
    """Each label's layer, which is the one it was drawn in if it can be; and groups of labels that never overlap.

    Structures that only touch may have been drawn in separate layers. In one group, they go on tiling.
    """
    clashes = set().union(*(_overlaps(outline, box) for outline in drawn.values()))
    layer_of: dict[int, int] = {}
    for outline in drawn.values():
        for number, layer in enumerate(outline):
            for label in sorted(labels_of((layer,)) - layer_of.keys()):
                taken = {own for other, own in layer_of.items() if (label, other) in clashes}
                layer_of[label] = next(free for free in itertools.count(number) if free not in taken)
    groups: list[list[int]] = []
    for number in sorted(set(layer_of.values())):
        labels = [label for label, own in layer_of.items() if own == number]
        fitting = next((group for group in groups if clashes.isdisjoint(itertools.product(group, labels))), None)
        if fitting is None:
            groups.append(labels)
        else:
            fitting += labels
    return layer_of, groups


def _overlaps(outline: Outline, box: Box) -> set[tuple[int, int]]:
    if len(outline) == 1:
        return set()
    masks = {label: mask_of(outline, label, box) for label in labels_of(outline)}
    return {(a, b) for a, b in itertools.permutations(masks, 2) if (masks[a] & masks[b]).any()}


def propagate(drawn: dict[int, Outline], tracks: Tracks, tick: Tick = no_tick) -> list[Outline]:
    """The outline of every frame. `drawn` lies on the cine's grid, as `onto_cine` leaves it."""
    box, states = _follow(drawn, tracks)
    layer_of, groups = arrange(drawn, box)
    held = {frame: labels_of(outline) for frame, outline in drawn.items()}
    families = [_families(group, drawn, held, tracks, box) for group in groups]
    layers = [layer for outline in drawn.values() for layer in outline]
    kind = np.result_type(*(layer.array.dtype for layer in layers))
    count = max(*map(len, drawn.values()), max(layer_of.values()) + 1)
    outlines = []
    for frame in range(len(tracks)):
        tick(frame / len(tracks))
        arrays = [np.zeros(tracks.grid.shape, kind) for _ in range(count)]
        for group, members in zip(groups, families, strict=True):
            found = _label_map(members, frame, states, tracks, box)
            for label in group:
                np.copyto(arrays[layer_of[label]][box], kind.type(label), where=found == label)
        outlines.append(tuple(Volume(array, tracks.grid, layers[0].name) for array in arrays))
    return outlines


def _follow(drawn: dict[int, Outline], tracks: Tracks) -> tuple[Box, np.ndarray]:
    """The box that the outlines stay in, and for each frame the positions of some of their tissue as one row."""
    corners = []
    states = []
    for frame, outline in drawn.items():
        marked = np.logical_or.reduce([layer.array != 0 for layer in outline])
        inner = marked.copy()
        for axis, shift in itertools.product(tracks.axes, (-1, 1)):
            inner &= np.roll(marked, shift, axis)
        voxels = np.array(np.unravel_index(np.flatnonzero(marked), marked.shape))
        rim = ~inner[tuple(voxels)]
        sample = voxels[:, :: -(-voxels.shape[1] // _STATE_POINTS)]
        paths = tracks.paths(np.hstack([sample, voxels[:, rim]]), frame)
        corners += [voxels.min(1), voxels.max(1), paths.min((0, 2)), paths.max((0, 2))]
        states.append((paths[..., : sample.shape[1]] * tracks.grid.spacing[:, None]).reshape(len(paths), -1))
    reach = np.transpose(corners)
    wide, tight = (box_around(reach, margin, tracks.grid.shape) for margin in (_MARGIN, 0))
    return tuple(wide[axis] if axis in tracks.axes else tight[axis] for axis in range(3)), np.hstack(states)


def _families(
    group: list[int], drawn: dict[int, Outline], held: dict[int, set[int]], tracks: Tracks, box: Box
) -> list[Family]:
    by_frames: dict[tuple[int, ...], list[int]] = {}
    for label in group:
        by_frames.setdefault(tuple(frame for frame in drawn if label in held[frame]), []).append(label)
    return [Family(labels, {n: drawn[n] for n in frames}, tracks, box) for frames, labels in by_frames.items()]


def _label_map(families: list[Family], frame: int, states: np.ndarray, tracks: Tracks, box: Box) -> np.ndarray:
    """One group of structures on one frame, within `box`."""
    origins = functools.cache(functools.partial(tracks.from_reference, tracks.landing(tracks.forward[frame], box)))
    found = np.zeros([part.stop - part.start for part in box], int)
    settled: list[Family] = []
    # What was drawn here goes first, and then what was drawn most often.
    for family in sorted(families, key=lambda family: (frame not in family.frames, -len(family.frames))):
        if frame in family.frames:
            for label, mask in family.masks[frame].items():
                found[mask] = label
        else:
            weights = family.weights(frame, states)
            np.copyto(found, family.label_map(origins, weights), where=found == 0)
            source = max(weights, key=weights.__getitem__)
            for other in (other for other in settled if source in other.frames):
                _close_gaps(found, family, other, origins(source), source)
        settled.append(family)
    return found


def _close_gaps(found: np.ndarray, family: Family, other: Family, origins: Indices, source: int) -> None:
    """Where a neighbour has drawn back further than the motion says, the structure that touched it follows."""
    own, theirs = (each.pulled(origins, source, tuple(each.frames)) for each in (family, other))
    for neighbour in other.labels:
        left = (found == 0) & (theirs[neighbour] > _TOUCHING / 2)
        for label in family.labels:
            found[left & (own[label] + theirs[neighbour] > _TOUCHING)] = label
