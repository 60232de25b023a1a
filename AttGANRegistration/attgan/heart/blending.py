"""Structures that were drawn on the same frames, and their outline between those frames."""

from __future__ import annotations

import numpy as np

from attgan.heart.distances import ABSENT, signed_distance
from attgan.heart.outlines import Box, Outline, mask_of
from attgan.heart.tracks import Tracks

UNION = 0  # no structure has this label
Distances = dict[int, np.ndarray]
"""The signed distance of each label, and of their `UNION`."""
_CLOCK_SHARE = 0.02  # of the squared range of motion: where two drawn frames differ by less, time takes over


class Family:
    """Structures that do not overlap. Their union says where there is any, and the nearest takes the voxel."""

    def __init__(self, labels: list[int], drawn: dict[int, Outline], tracks: Tracks, box: Box) -> None:
        self.labels, self.frames, self._axes = labels, sorted(drawn), tracks.axes
        self.distances: dict[int, Distances] = {}
        for frame, outline in drawn.items():
            masks = {label: mask_of(outline, label, box) for label in labels}
            masks[UNION] = np.logical_or.reduce(list(masks.values()))
            self.distances[frame] = {
                label: signed_distance(mask, tracks.grid.spacing, tracks.across) for label, mask in masks.items()
            }

    def weights(self, frame: int, states: np.ndarray) -> dict[int, float]:
        """The share of each drawn frame. `states[n]` holds the positions of the outlined tissue in frame n."""
        if frame in self.frames or len(self.frames) == 1:
            return {frame if frame in self.frames else self.frames[0]: 1.0}
        count = len(states)
        before = min(self.frames, key=lambda drawn: (frame - drawn) % count)
        after = min(self.frames, key=lambda drawn: (drawn - frame) % count)
        whole, gone = states[after] - states[before], states[frame] - states[before]
        pull = _CLOCK_SHARE * np.square(states - states[before]).sum(1).max() + 1e-6
        clock = (frame - before) % count / ((after - before) % count)
        share = float(np.clip((gone @ whole + pull * clock) / (whole @ whole + pull), 0, 1))
        return {before: 1 - share, after: share}

    def label_map(self, pulled: dict[int, Distances], weights: dict[int, float]) -> np.ndarray:
        """From each drawn frame's distances as they lie on one frame."""
        if len(weights) == 1:
            (blend,) = (pulled[frame] for frame in weights)
        else:
            (first, share), (second, rest) = ((pulled[frame], weight) for frame, weight in weights.items())
            first, second = self._completed(first, second), self._completed(second, first)
            blend = {label: share * first[label] + rest * second[label] for label in first}
        found, nearest = np.full(blend[UNION].shape, self.labels[0]), blend[self.labels[0]]
        for label in self.labels[1:]:
            np.putmask(found, blend[label] > nearest, label)
            nearest = np.maximum(nearest, blend[label])
        return found * (blend[UNION] > 0)

    def everywhere(self, label: int) -> np.ndarray:
        """Whether each slice has the structure on all drawn frames."""
        return np.logical_and.reduce([self._peak(own[label]) > 0 for own in self.distances.values()])

    def _completed(self, own: Distances, other: Distances) -> Distances:
        """Where a slice lacks a structure that it has in the other frame, the structure has just dwindled to nothing.

        It does so into its own middle, or against a neighbour that stays.
        """
        completed = dict(own)
        for label in own:
            peak = self._peak(other[label])
            lacking = (self._peak(own[label]) < ABSENT / 2) & (peak > 0)
            if lacking.any():
                dwindled = np.where(lacking, other[label] - peak - 0.5, ABSENT)
                flattened = np.where(lacking, -np.abs(np.maximum.reduce([own[each] for each in self.labels])), ABSENT)
                completed[label] = np.maximum.reduce([completed[label], dwindled, flattened])
                completed[UNION] = np.maximum(completed[UNION], dwindled)
        return completed

    def _peak(self, distance: np.ndarray) -> np.ndarray:
        return distance.max(self._axes, keepdims=True)
