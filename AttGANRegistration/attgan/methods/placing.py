"""Where a part lies in a whole: the correlation at every shift at once, by Fourier transforms (Padfield, 2012)."""

from __future__ import annotations

import numpy as np
from scipy import fft

from attgan.geometry import Grid
from attgan.kernels.bridge import to_array
from attgan.methods.pair import Level

_MOSTLY = 0.8  # of the smaller image must lie in the other's view, or a sliver would match by chance


def best_shift(level: Level, linear: np.ndarray, *, either_sign: bool) -> np.ndarray:
    """`linear`, after the shift of whole voxels that matches best."""
    kernels, grid = level.kernels, level.grid
    view = _covering(grid, level.moving_grid, linear)
    still = kernels.no_field(view.shape)
    moving = to_array(kernels.warp(level.moving, still, view.index_to_index(level.moving_grid, linear)))
    moving_known = to_array(level.moving_coverage.seen_from(view, linear, still, kernels))
    fixed, fixed_known = to_array(level.fixed), to_array(level.fixed_known)
    size = [fft.next_fast_len(a + b - 1, real=True) for a, b in zip(grid.shape, view.shape, strict=True)]
    left = [fft.rfftn((fixed_known * fixed**power)[::-1, ::-1, ::-1], size) for power in range(3)]
    right = [fft.rfftn(moving_known * moving**power, size) for power in range(3)]
    count, a, b, aa, bb, ab = (
        fft.irfftn(left[i] * right[j], size) for i, j in ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    )
    count = np.maximum(count, 1)
    spreads = np.maximum(aa - a * a / count, 0) * np.maximum(bb - b * b / count, 0)
    correlation = (ab - a * b / count) / (np.sqrt(spreads) + 1e-3 * count)
    seen = np.maximum(a / ((fixed * fixed_known).sum() + 1e-6), b / ((moving * moving_known).sum() + 1e-6))
    scores = (np.abs(correlation) if either_sign else correlation) * np.clip(seen / _MOSTLY, 0, 1) ** 2
    shift = np.eye(4)
    shift[:3, 3] = np.array(np.unravel_index(scores.argmax(), size)) + 1 - grid.shape
    return linear @ view.index_to_world @ shift @ grid.world_to_index


def _covering(fixed: Grid, moving: Grid, linear: np.ndarray) -> Grid:
    """Voxels like the fixed ones, over all of the moving image as `linear` brings it back."""
    matrix, last = moving.index_to_index(fixed, np.linalg.inv(linear)), np.array(moving.shape) - 1
    middle, half = matrix[:3] @ [*(last / 2), 1], np.abs(matrix[:3, :3]) @ last / 2
    steps, shift = np.rint(2 * half).astype(int), np.eye(4)
    shift[:3, 3] = middle - steps / 2
    return Grid(tuple((steps + 1).tolist()), fixed.index_to_world @ shift)
