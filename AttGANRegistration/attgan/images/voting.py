"""The vote of atlases that lie on one scan's grid.

Each atlas votes from the voxels around, by how well its patch there matches the scan's. The votes are then weighed
against the scan's own intensity in each label, which settles the borders that it shows.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from attgan.geometry import Volume
from attgan.job import Tick, no_tick

_BLOCK = 24  # voxels along a side, so that the work stays in the processor's cache
_THICK = 2  # Along an axis with voxels this many times the finest, nothing is searched or averaged.
_WINDOW, _FAINT = 5, 0.05  # over which contrast is evened out, and the least that counts as contrast
_SEARCH_SIGMA = 1.5  # voxels
_ATLAS_POWER = 0.3  # An atlas's match says much about where it should vote from, and less about how much it counts.
_CANDIDATES = 4  # labels that a voxel keeps for the second step
_BINS, _BIN_SIGMA, _RAREST = 64, 3, 0.02
_CONTESTED = 0.99  # the leading label has less than this share of the vote
_INTENSITY_POWER = 0.6  # The patches have used the intensities already.


class _Ballot(NamedTuple):
    """The voxels of a block, each with its leading labels and their shares of the vote, shaped [candidates, ...]."""

    box: tuple[slice, ...]
    labels: np.ndarray
    shares: np.ndarray


def weighted_vote(
    target: Volume, images: Sequence[np.ndarray], label_maps: Sequence[np.ndarray], tick: Tick = no_tick
) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the share of the atlases that give each voxel its label.

    Images run from 0 to 1. An atlas has no vote where its image is NaN, and a voxel without votes is 0.
    """
    spacing = np.where(np.array(target.grid.shape) > 1, target.grid.spacing, np.inf)
    reach = (spacing < _THICK * spacing.min()).astype(int)
    values = np.unique(np.concatenate([[0], *(np.unique(labels) for labels in label_maps)])).astype(np.int64)
    ballots = list(_ballots(np.nan_to_num(target.array), images, label_maps, values, reach, tick))
    bins = np.rint(np.nan_to_num(target.array) * (_BINS - 1)).astype(np.uint8)
    evidence = _likelihoods(ballots, bins, len(values)) ** _INTENSITY_POWER
    voted = np.zeros(target.grid.shape, np.result_type(*label_maps))
    for box, labels, shares in ballots:
        weighed = shares * np.where(np.isnan(target.array[box]), 1, evidence[labels, bins[box]])
        voted[box] = values[np.take_along_axis(labels, weighed.argmax(0)[None], 0)[0]]
    agreeing = np.zeros(voted.shape, np.float32)
    present = np.zeros(voted.shape, np.float32)
    for image, labels in zip(images, label_maps, strict=True):
        present += np.isfinite(image)
        agreeing += np.isfinite(image) & (labels == voted)
    voted[present == 0] = 0
    return voted, agreeing / np.maximum(present, 1)


def _ballots(
    target: np.ndarray,
    images: Sequence[np.ndarray],
    label_maps: Sequence[np.ndarray],
    values: np.ndarray,
    reach: np.ndarray,
    tick: Tick,
) -> Iterator[_Ballot]:
    """For each block that holds a label. Labels go by their place in `values`."""
    detail = _detail(target, reach)
    details = [_detail(image, reach) for image in images]
    for own in details:
        if np.nansum(own * detail, dtype=float) < 0:  # another contrast, as T2 is to T1
            own *= -1
    starts = list(itertools.product(*(range(0, size, _BLOCK) for size in target.shape)))
    for number, start in enumerate(starts):
        tick(number / len(starts))
        box = tuple(slice(first, min(first + _BLOCK, size)) for first, size in zip(start, target.shape, strict=True))
        labels = np.stack([_around(it, box, reach) for it in label_maps])
        if labels.any():
            own, places = np.unique(labels, return_inverse=True)
            atlases = np.stack([_around(it, box, 3 * reach) for it in details]).astype(np.float32)
            patch = _around(detail, box, 2 * reach).astype(np.float32)
            votes = _votes(patch, atlases, places.reshape(labels.shape), len(own), reach)
            leading = np.argsort(-votes, 0, kind="stable")[:_CANDIDATES]
            found = np.searchsorted(values, own).astype(np.min_scalar_type(len(values)))
            yield _Ballot(box, found[leading], np.take_along_axis(votes, leading, 0))


def _detail(image: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """With the same mean and contrast everywhere, so that neither shading nor a scanner's scale counts."""
    window = np.where(reach, _WINDOW, 1)
    known = np.nan_to_num(image).astype(np.float32)
    known -= ndimage.uniform_filter(known, window)
    known /= np.sqrt(np.abs(ndimage.uniform_filter(known**2, window)) + _FAINT**2)
    return np.where(np.isnan(image), np.nan, known).astype(np.float16)


def _around(array: np.ndarray, box: tuple[slice, ...], margin: np.ndarray) -> np.ndarray:
    """With a margin, in which the array's edge is repeated."""
    spans = zip(box, margin, array.shape, strict=True)
    return array[np.ix_(*(np.arange(it.start - more, it.stop + more).clip(0, size - 1) for it, more, size in spans))]


def _votes(target: np.ndarray, atlases: np.ndarray, labels: np.ndarray, count: int, reach: np.ndarray) -> np.ndarray:
    """Shaped [count, ...]. The labels have a margin of `reach`, the target of twice that, and the atlases of thrice."""
    steps = [np.array(step) for step in itertools.product(*(range(-it, it + 1) for it in reach))]
    weights = []
    for step in steps:
        mismatch = _patch_sums(np.square(_shifted(atlases, step, reach) - target), reach) / 3 ** int(reach.sum())
        nearness = float(np.exp(-(step @ step) / (2 * _SEARCH_SIGMA**2)))
        weights.append(np.fmax(nearness / np.square(mismatch + 1e-3), 0))  # which turns NaN into 0
    by_atlas = np.maximum(sum(weights), 1e-20)
    say = by_atlas**_ATLAS_POWER
    scale = say / say.sum(0) / by_atlas
    shape = _shifted(labels, steps[0], reach).shape[1:]
    voxels = np.arange(np.prod(shape)).reshape(shape)
    votes = np.zeros(count * voxels.size, np.float32)
    for step, weight in zip(steps, weights, strict=True):
        # A patch votes for all its voxels, and not for its centre alone.
        places = _shifted(labels, step, reach) * voxels.size + voxels
        np.add.at(votes, places.ravel(), _patch_sums(weight * scale, reach).ravel())
    by_label = votes.reshape(count, *shape)
    return np.asarray(by_label / np.maximum(by_label.sum(0), 1e-20))


def _shifted(stack: np.ndarray, step: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Less a margin of `reach`."""
    k, j, i = map(slice, reach + step, stack.shape[-3:] - reach + step)
    return stack[..., k, j, i]


def _patch_sums(stack: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Over three voxels along each axis that has a reach, which loses the outer ones."""
    for axis in np.flatnonzero(reach) + 1:
        along = np.moveaxis(stack, axis, 0)
        stack = np.moveaxis(along[:-2] + along[1:-1] + along[2:], 0, axis)
    return stack


def _likelihoods(ballots: list[_Ballot], bins: np.ndarray, count: int) -> np.ndarray:
    """Of each intensity in each label, shaped [count, bins].

    Only contested voxels count: a large label's interior would make its border seem unlike it, and it would shrink.
    """
    histograms = np.zeros(count * _BINS)
    for box, labels, shares in ballots:
        sureness = (shares[0] < _CONTESTED) * shares**2 / np.maximum((shares**2).sum(0), 1e-20)
        histograms += np.bincount((labels.astype(int) * _BINS + bins[box]).ravel(), sureness.ravel(), count * _BINS)
    smooth = ndimage.gaussian_filter1d(histograms.reshape(count, _BINS), _BIN_SIGMA)
    return np.asarray(smooth / np.maximum(smooth.sum(1, keepdims=True), 1e-20) + _RAREST)
