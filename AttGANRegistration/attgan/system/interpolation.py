"""Interpolation in numpy alone, which is all that Slicer has. It takes a third of scipy's time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from attgan.system.threads import piece_by_piece
from attgan.system.twins import has_a_twin


class Layout(NamedTuple):
    """Where images lie in one run of memory."""

    lowest: int  # the lowest position among the corners of the first cell
    between: int  # two images
    strides: tuple[int, ...]
    sizes: tuple[int, ...]


def interpolate(images: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Trilinear float64 values [image, ...] at indices [3, ...]. Beyond its bounds, an image keeps its edge values."""
    images = np.require(images, requirements="A")
    voxels, origin, (between, *strides) = _memory_of(images)
    lowest = origin + sum(min(stride, 0) for stride in strides)
    layout = Layout(lowest, between, tuple(strides), images.shape[1:])
    places = indices.reshape(3, -1)
    found = np.empty((len(images), places.shape[1]))

    def fill(piece: slice) -> None:
        found[:, piece] = values_in_cells(voxels, layout, places[:, piece], len(images))

    piece_by_piece(fill, places.shape[1])
    return found.reshape(len(images), *indices.shape[1:])


@has_a_twin
def values_in_cells(voxels: np.ndarray, layout: Layout, places: np.ndarray, images: int) -> np.ndarray:
    """`interpolate` for a few points."""
    shares, corners = np.empty((2, *places.shape))
    for along, size, share, corner in zip(places, layout.sizes, shares, corners, strict=True):
        along.clip(0, size - 1, out=share)
        np.floor(share, out=corner).clip(0, max(size - 2, 0), out=corner)
    shares -= corners
    first = _positions(corners, layout.lowest, layout.strides)
    return np.array([_blend(voxels, first + it * layout.between, layout.strides, shares) for it in range(images)])


def interpolate_along_axes(images: np.ndarray, places: Sequence[np.ndarray]) -> np.ndarray:
    """The same at every combination of some indices along each of the last three axes, which is far less work.

    The values are floats of the images' own precision.
    """
    for axis, along in _shrinking_first(images, places):
        last = images.shape[axis] - 1
        along = along.clip(0, last)
        below = along.astype(int)
        near = images.take(below, axis)
        if (along != below).any():
            change = images.take(np.minimum(below + 1, last), axis)
            change -= near
            change *= (along - below).astype(images.dtype).reshape(-1, *[1] * (-1 - axis))
            near += change
        images = near
    return images


def nearest(image: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The values of the voxels that hold the indices [3, ...]. What comes of indices beyond the image is arbitrary."""
    voxels, origin, strides = _memory_of(np.require(image, requirements="A"))
    corners = np.add(indices, 0.5, dtype=float)
    return voxels.take(_positions(np.floor(corners, out=corners), origin, strides), mode="clip")


def nearest_along_axes(image: np.ndarray, places: Sequence[np.ndarray], fill: float) -> np.ndarray:
    """The same at every combination of some indices along each axis. Beyond the image is `fill`."""
    for axis, along in _shrinking_first(image, places):
        voxels = np.floor(along + 0.5)
        beyond = (voxels < 0) | (voxels >= image.shape[axis])
        image = image.take(np.where(beyond, 0, voxels).astype(int), axis)
        image.swapaxes(0, axis)[beyond] = fill
    return image


def _shrinking_first(images: np.ndarray, places: Sequence[np.ndarray]) -> list[tuple[int, np.ndarray]]:
    """With their axes. In this order, nothing on the way is larger than both the images and the result."""
    return sorted(enumerate(places, -3), key=lambda it: len(it[1]) / images.shape[it[0]])


def _memory_of(image: np.ndarray) -> tuple[np.ndarray, int, list[int]]:
    """All that it spans as one run, its first voxel's position in that, and its strides. So no view is ever copied."""
    last = np.array(image.shape) - 1
    strides = np.array(image.strides) // image.itemsize * (last > 0)
    upright = np.flip(image, np.flatnonzero(strides < 0).tolist())
    run = as_strided(upright, (np.abs(strides) @ last + 1,), (image.itemsize,), writeable=False)
    return run, int(-strides.clip(max=0) @ last), strides.tolist()


def _positions(corners: np.ndarray, origin: int, strides: Sequence[int]) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # NaN gives any position
        return (np.einsum("a,a...->...", np.array(strides, float), corners) + origin).astype(np.intp)


def _blend(voxels: np.ndarray, first: np.ndarray, strides: Sequence[int], shares: np.ndarray) -> np.ndarray:
    """Along each axis in turn, within the cells whose lowest positions are `first`."""
    if not strides:
        return voxels.take(first, mode="clip").astype(float, copy=False)
    near = _blend(voxels[max(-strides[0], 0) :], first, strides[1:], shares[1:])
    if strides[0]:
        change = _blend(voxels[max(strides[0], 0) :], first, strides[1:], shares[1:])
        change -= near
        change *= shares[0]
        near += change
    return near
