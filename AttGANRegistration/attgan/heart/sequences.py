"""The image sequences that a cine's motion gives."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.heart.tracks import Reader, Tracks
from attgan.images.cine import Cine
from attgan.job import Tick, no_tick

_LEAST_SIZE = 0.01  # a field that folds has sizes of 0 and less, and nothing can be relative to those


def corrected(cine: Cine, tracks: Tracks, tick: Tick = no_tick) -> Cine:
    """Every frame pulled onto the reference frame, in the cine's own type."""
    frames = cine.frames.copy()
    precise = np.result_type(cine.frames.dtype, np.float32)
    for number, frame in enumerate(frames):
        tick(number / len(frames))
        if number != tracks.reference:
            read = Reader(tracks.landing(tracks.inverse[number], tracks.box), cine.grid.shape, tracks.axes)
            pulled = read(frame.astype(precise))
            frame[tracks.box] = pulled if frames.dtype.kind == "f" else np.rint(pulled)
    return replace(cine, frames=frames)


def jacobians(cine: Cine, tracks: Tracks, end_diastole: int, tick: Tick = no_tick) -> Cine:
    """On each frame's own voxels, the tissue's size there over its size at end-diastole."""
    frames = np.ones(cine.frames.shape, np.float32)
    full = np.maximum(tracks.sizes(end_diastole), _LEAST_SIZE)
    for number, frame in enumerate(frames):
        tick(number / len(frames))
        if number != end_diastole:
            read = tracks.reader(tracks.landing(tracks.forward[number], tracks.box), tracks.box)
            frame[tracks.box] = read(tracks.sizes(number) / full)
    return replace(cine, frames=frames)
