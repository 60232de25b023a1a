"""The twin of `kernels.nudging`. It takes the corners one by one, so its moves differ a little."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from attgan.kernels.fused.access import put
from attgan.kernels.fused.arithmetic import Triple, cross, dot, minus, plus, times
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.determinants import least_at
from attgan.kernels.fused.lanes import WIDTH
from attgan.kernels.fused.slabs import Team, over_planes, own_slab
from attgan.kernels.nudging import LONGEST_MOVE, MARGIN, OVERSHOOT

_PATIENCE = 12  # tries, after which a cell is straightened
_ROUNDS = 400
_LAYER = 4  # planes. Every other layer is swept at once, so no thread reads what another moves.
_SCRATCH = (1, 1, 1, WIDTH), (8, 4)  # a run's determinants, and a cell's displacements [corner, axis]

Limits = tuple[float, float, float, float]  # the floor, and the constants of a move


def nudge_open(field: ndarray, least: ndarray, floor: float, moved: ndarray, on_round: Callable[[], None]) -> None:
    """As `Kernels.nudge_open`."""
    tries = np.zeros(least.shape, np.uint8)
    suspect = np.zeros(tries[..., ::WIDTH].shape, bool)
    i, j, k = np.unravel_index(np.flatnonzero(least < floor), least.shape)
    suspect[i, j, k // WIDTH] = True
    for turn in range(2 * _ROUNDS):
        on_round()
        layers = np.flatnonzero(np.add.reduceat(suspect.any((1, 2)), range(0, len(suspect), _LAYER)))
        if not len(layers):
            break
        firsts = _LAYER * layers[layers % 2 == turn % 2]
        given = (field, moved, (floor, OVERSHOOT, MARGIN, LONGEST_MOVE), suspect, tries, firsts)
        over_planes(_sweep, (len(firsts), _LAYER * suspect[0].size), *given, scratch=_SCRATCH, uneven=True)


@inlined
def _vector(cell: ndarray, corner: int) -> Triple:
    return cell[corner, 0], cell[corner, 1], cell[corner, 2]


@inlined
def _move(cell: ndarray, corner: int, by: Triple) -> None:
    cell[corner, 0] += by[0]
    cell[corner, 1] += by[1]
    cell[corner, 2] += by[2]


@inlined
def _inward(corner: int) -> tuple[int, int, int]:
    return 1 - 2 * (corner >> 2), 1 - (corner & 2), 1 - 2 * (corner & 1)


@inlined
def _open_corner(cell: ndarray, corner: int, limits: Limits) -> None:
    """Move the corner and its three neighbours in the cell along the gradient of its determinant."""
    floor, overshoot, margin, longest = limits
    (p, q, r), here = _inward(corner), _vector(cell, corner)
    a = plus(times(minus(_vector(cell, corner ^ 4), here), p), (1, 0, 0))
    b = plus(times(minus(_vector(cell, corner ^ 2), here), q), (0, 1, 0))
    c = plus(times(minus(_vector(cell, corner ^ 1), here), r), (0, 0, 1))
    lack = floor - dot(a, cross(b, c))
    if lack > -0.001:
        by_a, by_b, by_c = times(cross(b, c), p), times(cross(c, a), q), times(cross(a, b), r)
        by_all = plus(by_a, plus(by_b, by_c))
        steepness = dot(by_a, by_a) + dot(by_b, by_b) + dot(by_c, by_c) + dot(by_all, by_all) + 1e-9
        length = min((overshoot * lack + margin) / steepness, longest / math.sqrt(steepness))
        _move(cell, corner, times(by_all, -length))
        _move(cell, corner ^ 4, times(by_a, length))
        _move(cell, corner ^ 2, times(by_b, length))
        _move(cell, corner ^ 1, times(by_c, length))


@inlined
def _straighten(cell: ndarray) -> None:
    """Make the cell the nearest parallelepiped. That undoes a knot whose corners keep closing each other."""
    for axis in range(3):
        mean, slopes = 0.0, (0.0, 0.0, 0.0)
        for corner in range(8):
            share = cell[corner, axis] / 8
            mean, slopes = mean + share, plus(slopes, times(_inward(corner), share))
        for corner in range(8):
            cell[corner, axis] = mean + dot(slopes, _inward(corner))


@inlined
def _corner_of(i: int, j: int, k: int, corner: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Unsigned, which spares Numba's test for a negative index."""
    return np.uint64(i + (corner >> 2)), np.uint64(j + (corner >> 1 & 1)), np.uint64(k + (corner & 1))


@compiled
def _sweep(
    field: ndarray,
    moved: ndarray,
    limits: Limits,
    suspect: ndarray,
    tries: ndarray,
    firsts: ndarray,
    least: ndarray,
    cell: ndarray,
    team: Team,
) -> None:
    """Go once over the runs of `WIDTH` cells that are `suspect`, in the layers that begin at the planes `firsts`."""
    thread, start, stop = own_slab(team)
    (planes, rows, columns), least, cell = tries.shape, least[thread], cell[thread]
    for place in range(start * _LAYER, stop * _LAYER):
        i = firsts[place // _LAYER] + place % _LAYER
        for j in range(rows if i < planes else 0):
            for run in range(suspect.shape[2]):
                if not suspect[i, j, run]:
                    continue
                suspect[i, j, run] = False
                put(least, 0, 0, 0, 0, least_at(field, i, j, run * WIDTH))
                for k in range(run * WIDTH, min((run + 1) * WIDTH, columns)):
                    if not least[0, 0, 0, k - run * WIDTH] < limits[0]:
                        continue
                    tries[i, j, k] = (tries[i, j, k] + 1) % _PATIENCE
                    for corner in range(8):
                        x, y, z = _corner_of(i, j, k, corner)
                        for axis in range(3):
                            cell[corner, axis] = field[axis, x, y, z]
                    if not tries[i, j, k]:
                        _straighten(cell)
                    for corner in range(8):
                        _open_corner(cell, corner, limits)
                    for corner in range(8):
                        x, y, z = _corner_of(i, j, k, corner)
                        for axis in range(3):
                            moved[x, y, z] |= field[axis, x, y, z] != cell[corner, axis]
                            field[axis, x, y, z] = cell[corner, axis]
                    for a in range(max(i - 1, 0), min(i + 2, planes)):
                        for b in range(max(j - 1, 0), min(j + 2, rows)):
                            suspect[a, b, max(k - 1, 0) // WIDTH] = True
                            suspect[a, b, min(k + 1, columns - 1) // WIDTH] = True
