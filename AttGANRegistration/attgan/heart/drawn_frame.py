"""Which frame outlines were drawn on: the one whose edges lie under them. This never steers a registration."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.heart.outlines import Outline, box_around
from attgan.heart.tracks import Reader
from attgan.images.cine import Cine, slice_axis
from attgan.images.uptake import measure_uptake, telling_pair

# Experts' outlines fit their own frame by 0.43 and more, which is 0.85 or more of the best frame's fit.
_FITS, _PLAINLY_WORSE = 0.35, 0.7
_AS_GOOD = 0.97
_PROFILE = np.arange(-4.5, 5)  # steps across the outline, at which the image is read
_FINEST_STEP = 1 / 256  # of the field of view
_MOST_POINTS = 6000


def find_frame(cine: Cine, outline: Outline) -> int | None:
    """The frame that fits best, or frame 0 if that is as good. None if the outlines follow no frame's edges."""
    fits = fit_by_frame(cine, outline)
    if fits.max() < _FITS:
        return None
    return 0 if fits[0] >= _AS_GOOD * fits.max() else int(fits.argmax())


def check_frame(cine: Cine, outline: Outline, frame: int) -> None:
    """Under contrast uptake, a structure may show only in other frames, and lie where it was drawn all the same."""
    fits = fit_by_frame(cine, outline)
    if fits.max() >= _FITS and fits[frame] < _PLAINLY_WORSE * fits.max():
        if measure_uptake(telling_pair(cine), cine.grid).is_plain:
            return
        raise InputError(
            f"the outlines that were given for frame {frame} belong to another: they lie on the edges of frame "
            f"{fits.argmax()} (a fit of {fits.max():.2f}, against {fits[frame]:.2f}). Frames count from 0"
        )


def fit_by_frame(cine: Cine, outline: Outline) -> np.ndarray:
    """About 1 where each border between two structures is a sharp edge, with the same side bright all along."""
    grid = cine.grid
    axes = tuple(axis for axis in range(3) if axis != slice_axis(grid))
    spacing = grid.spacing[list(axes)]
    step = max(spacing.min(), _FINEST_STEP * (spacing * np.take(grid.shape, axes)).max())
    found = [_borders(layer.array, axes, grid.spacing) for layer in outline if layer.array.any()]
    places, normals, sides = (np.hstack(parts) for parts in zip(*found, strict=True))
    if not sides.size:
        return np.zeros(len(cine))
    some = slice(None, None, -(-places.shape[1] // _MOST_POINTS))
    border = np.unique(sides[:, some], axis=1, return_inverse=True)[1].ravel()
    read = Reader(list(places[:, None, some] + step * _PROFILE[:, None] * normals[:, None, some]), grid.shape, axes)
    fits = []
    for frame in cine.frames:
        profiles = np.nan_to_num(read(frame.astype(np.float32)), posinf=0, neginf=0)
        jumps = profiles[5:7].mean(0) - profiles[3:5].mean(0)
        spread = profiles.std(0)
        fits.append(np.abs(np.bincount(border, jumps / (spread + 0.3 * spread.mean() + 1e-30))).sum() / len(border))
    return np.array(fits)


def _borders(labels: np.ndarray, axes: tuple[int, ...], spacing: np.ndarray) -> tuple[np.ndarray, ...]:
    """Points on the structures' rims; the outward normal there, in voxels per mm; and the labels to both sides."""
    found = []
    last = np.array(labels.shape)[:, None] - 1
    for label in np.unique(labels[labels != 0]):
        box = box_around(np.array(np.nonzero(labels == label)), 4, labels.shape)
        mask = labels[box] == label
        cross = ndimage.generate_binary_structure(3, 1)
        for axis in set(range(3)) - set(axes):
            cross = cross.take([1], axis)
        rim = mask & ~ndimage.binary_erosion(mask, cross, border_value=1)
        smooth = ndimage.gaussian_filter(mask.astype(np.float32), 1, axes=axes)
        normals = np.zeros((3, np.count_nonzero(rim)))
        for axis in axes:
            normals[axis] = -np.gradient(smooth, spacing[axis], axis=axis)[rim]
        normals /= np.linalg.norm(normals, axis=0).clip(1e-9) * spacing[:, None]
        voxel = normals / np.linalg.norm(normals, axis=0).clip(1e-9)
        places = np.array(np.nonzero(rim)) + np.array([[part.start] for part in box]) + voxel / 2
        beyond = labels[tuple(np.rint(places + voxel).astype(int).clip(0, last))]
        found.append((places, normals, np.array([np.full(len(beyond), label), beyond])))
    return tuple(np.hstack(parts) for parts in zip(*found, strict=True))
