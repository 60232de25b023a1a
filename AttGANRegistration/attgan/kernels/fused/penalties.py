"""The slope of `kernels.penalties.penalty` for a batch of slices."""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray

from attgan.kernels.fused.compiler import auto_vectorised, inlined
from attgan.kernels.fused.slabs import Team, own_slab


@inlined
def _pull(bend: float32, sharp: float32) -> float32:
    return bend / np.sqrt(bend * bend + sharp * sharp)


@auto_vectorised
def of_slices(points: ndarray, constants: ndarray, slope: ndarray, sizes: ndarray, team: Team) -> None:
    """Each term adds its derivative to the points that it was made from."""
    _, start, stop = own_slab(team)
    cell, stretching, bending, swirling, squeezing, sharp, squeezed, steep = constants
    rows, columns, one, two = points.shape[2], points.shape[3], float32(1), float32(2)
    stretch, bend = two * stretching / cell**2, two * sharp * bending / cell**3
    for image in range(start, stop):
        slope[image] = 0
        for axis in range(2):
            p, g = points[image, axis], slope[image, axis]
            for j in range(rows):
                for k in range(columns):
                    for down, right in ((1, 0), (0, 1)):
                        if j + down < rows and k + right < columns:
                            step = p[j + down, k + right] - p[j, k]
                            here, there = -stretch * step, stretch * step
                            if j + 2 * down < rows and k + 2 * right < columns:
                                next_step = p[j + 2 * down, k + 2 * right] - p[j + down, k + right]
                                pull = bend * _pull((next_step - step) / cell, sharp)
                                g[j + 2 * down, k + 2 * right] += pull
                                here, there = here + pull, there - two * pull
                            g[j, k] += here
                            g[j + down, k + right] += there
                    if j + 1 < rows and k + 1 < columns:
                        pull = two * bend * _pull((p[j + 1, k + 1] - p[j + 1, k] - p[j, k + 1] + p[j, k]) / cell, sharp)
                        g[j, k] += pull
                        g[j + 1, k] -= pull
                        g[j, k + 1] -= pull
                        g[j + 1, k + 1] += pull
        y, x, gy, gx = points[image, 0], points[image, 1], slope[image, 0], slope[image, 1]
        for j in range(rows - 1):
            for k in range(columns - 1):
                a, b = one + (y[j + 1, k] - y[j, k]) / cell, (y[j, k + 1] - y[j, k]) / cell
                c, d = (x[j + 1, k] - x[j, k]) / cell, one + (x[j, k + 1] - x[j, k]) / cell
                size = sizes[image, j, k] = a * d - b * c
                push = squeezing / cell * (two * np.log(size) / size if size > squeezed else -steep)
                swirl = two * swirling / cell * (c - b)
                by_a, by_b, by_c, by_d = push * d, -push * c - swirl, swirl - push * b, push * a
                gy[j + 1, k] += by_a
                gy[j, k + 1] += by_b
                gy[j, k] -= by_a + by_b
                gx[j + 1, k] += by_c
                gx[j, k + 1] += by_d
                gx[j, k] -= by_c + by_d
