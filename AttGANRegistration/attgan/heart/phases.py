"""Which frames are end-diastole and end-systole."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from attgan.cine import Cine
from attgan.heart.tracks import Tracks, voxels_of

_NOISE = 0.03  # of the largest volume
_NEIGHBOURHOOD = 0.15  # of the cycle
_MOST_VOXELS = 40_000


def extreme_frame(volumes: np.ndarray, sign: int, drawn: Collection[int]) -> int:
    """The frame of the largest (1) or smallest (-1) volume, or a drawn one nearby that differs only by noise."""
    count, signed = len(volumes), sign * volumes
    best = int(signed.argmax())
    rivals = [
        frame
        for frame in drawn
        if min((frame - best) % count, (best - frame) % count) <= max(_NEIGHBOURHOOD * count, 1)
        and signed[best] - signed[frame] <= min(_NOISE * volumes.max(), np.ptp(volumes) / 4)
    ]
    return int(max(rivals, key=signed.__getitem__, default=best))


def fullest_frame(cine: Cine, tracks: Tracks) -> int:
    """The frame in which the pool is largest: what is bright all through the cycle, and changes its size."""
    sizes = np.array([tracks.sizes(frame) for frame in range(len(cine))]).reshape(len(cine), -1)
    some = slice(None, None, -(-sizes.shape[1] // _MOST_VOXELS))
    sizes = sizes[:, some].clip(0.05)
    voxels = np.array(np.broadcast_arrays(*voxels_of(tracks.box))).reshape(3, -1)[:, some]
    paths = np.rint(tracks.paths(voxels, tracks.reference)).astype(int).clip(0, np.array(cine.grid.shape)[:, None] - 1)
    brightness = np.nan_to_num(np.mean([frame[tuple(at)] for frame, at in zip(cine.frames, paths, strict=True)], 0))
    change = np.ptp(sizes, axis=0)
    if not change.any():
        return tracks.reference
    pool = change / sizes.max(0) * (brightness - np.average(brightness, weights=change)).clip(0)
    return int((sizes @ pool).argmax())


def widest_frame(tracks: Tracks) -> int:
    """The frame in which the tissue that moves is spread widest, for want of the images."""
    voxels = np.array(np.broadcast_arrays(*voxels_of(tracks.box))).reshape(3, -1)
    paths = tracks.paths(voxels[:, :: -(-voxels.shape[1] // _MOST_VOXELS)], tracks.reference)
    paths = paths * tracks.grid.spacing[:, None]
    weights = paths.var(0).sum(0)
    if not weights.any():
        return tracks.reference
    centres = paths @ weights / weights.sum()
    return int((np.square(paths - centres[..., None]).sum(1) @ weights).argmax())
