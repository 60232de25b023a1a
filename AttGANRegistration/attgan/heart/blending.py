"""Structures that were drawn on the same frames, and their outline between those frames."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from attgan.heart.distances import UNION, Distances, nearest, signed_distance
from attgan.heart.outlines import Box, Outline, mask_of
from attgan.heart.tracks import Indices, Tracks, voxels_of

_CLOCK_SHARE = 0.02  # of the squared range of motion: where two drawn frames differ by less, time takes over


class Family:
    """Structures that do not overlap, within `box`.

    Between two drawn frames, a structure either stays in a slice, and its two distances are blended; or only one
    frame has it there, and it dwindles towards the other.
    """

    def __init__(self, labels: list[int], drawn: dict[int, Outline], tracks: Tracks, box: Box) -> None:
        self.labels = labels
        self.frames = sorted(drawn)
        self._tracks = tracks
        self._box = box
        self.masks = {n: {label: mask_of(outline, label, box) for label in labels} for n, outline in drawn.items()}
        self._staying, self._leaving = functools.cache(self._find_staying), functools.cache(self._find_leaving)

    def weights(self, frame: int, states: np.ndarray) -> dict[int, float]:
        """The share of the drawn frames round another. `states[n]` holds the outlined tissue's positions in frame n."""
        count = len(states)
        before = min(self.frames, key=lambda drawn: (frame - drawn) % count)
        after = min(self.frames, key=lambda drawn: (drawn - frame) % count)
        if before == after:
            return {before: 1.0}
        whole = states[after] - states[before]
        gone = states[frame] - states[before]
        pull = _CLOCK_SHARE * np.square(states - states[before]).sum(1).max() + 1e-6
        clock = (frame - before) % count / ((after - before) % count)
        share = float(np.clip((gone @ whole + pull * clock) / (whole @ whole + pull), 0, 1))
        return {before: 1 - share, after: share}

    def label_map(self, origins: Callable[[int], Indices], weights: dict[int, float]) -> np.ndarray:
        """`origins` says where one frame's voxels lie in a drawn frame."""
        pairs = list(zip(weights, reversed(weights), strict=True))
        parts = [(weights[source], self.pulled(origins(source), source, (other,))) for source, other in pairs]
        blend = {label: np.sum([share * own[label] for share, own in parts], 0) for label in parts[0][1]}
        found = nearest(blend)
        for source, other in pairs:
            for leaving in self._leaving(source, other) if weights[source] else ():
                np.copyto(found, self._dwindled(origins(source), *leaving, weights[source]), where=found == 0)
        return found

    def pulled(self, origins: Indices, source: int, others: tuple[int, ...]) -> Distances:
        """The distances of a drawn frame, without the slices in which one of the `others` lacks a structure."""
        return self._read(self._staying(source, others), origins)

    def _dwindled(self, origins: Indices, distances: Distances, anchor: Indices, share: float) -> np.ndarray:
        """Scaled about the anchor to this share of its area, which keeps the structures side by side."""
        scaled = list(origins)
        inside = np.ones((), bool)
        for axis in self._tracks.axes:
            scaled[axis] = anchor[axis] + (origins[axis] - anchor[axis]) / share**0.5
            inside = inside & (scaled[axis] > -1) & (scaled[axis] < self._tracks.grid.shape[axis])
        return nearest(self._read(distances, scaled)) * inside

    def _find_staying(self, source: int, others: tuple[int, ...]) -> Distances:
        return self._distances(self._shared(source, others))

    def _find_leaving(self, source: int, other: int) -> list[tuple[Distances, Indices]]:
        """Each cluster, with its anchor in each slice: the middle of where it touches what stays, or else its own."""
        shared = self._shared(source, (other,))
        axes = self._tracks.axes
        found = []
        for cluster in _clusters({label: mask & ~shared[label] for label, mask in self.masks[source].items()}, axes):
            touching = _union(cluster) & ndimage.maximum_filter(_union(shared), 3, axes=axes)
            chosen = np.where(touching.any(axes, keepdims=True), touching, _union(cluster))
            count = chosen.sum(axes, keepdims=True).clip(1)
            anchor = [(along * chosen).sum(axes, keepdims=True) / count for along in voxels_of(self._box)]
            found.append((self._distances(cluster), anchor))
        return found

    def _shared(self, source: int, others: tuple[int, ...]) -> dict[int, np.ndarray]:
        axes = self._tracks.axes
        return {
            label: mask & np.all([self.masks[other][label].any(axes, keepdims=True) for other in others], 0)
            for label, mask in self.masks[source].items()
        }

    def _distances(self, masks: dict[int, np.ndarray]) -> Distances:
        spacing, across = self._tracks.grid.spacing, self._tracks.across
        every = masks | {UNION: _union(masks)}
        return {label: signed_distance(mask, spacing, across) for label, mask in every.items()}

    def _read(self, distances: Distances, indices: Indices) -> Distances:
        read = self._tracks.reader(indices, self._box)
        return {label: read(distance) for label, distance in distances.items()}


def _clusters(masks: dict[int, np.ndarray], axes: tuple[int, ...]) -> list[dict[int, np.ndarray]]:
    """The masks that hold anything, with those that touch put together."""
    clusters: list[dict[int, np.ndarray]] = []
    for label, mask in masks.items():
        if mask.any():
            near = ndimage.maximum_filter(mask, 3, axes=axes)
            joined = {label: mask}
            apart = []
            for cluster in clusters:
                if (near & _union(cluster)).any():
                    joined |= cluster
                else:
                    apart.append(cluster)
            clusters = [*apart, joined]
    return clusters


def _union(masks: dict[int, np.ndarray]) -> np.ndarray:
    return np.logical_or.reduce(list(masks.values()))
