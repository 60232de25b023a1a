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

Limits = tuple[float, float, float, float]  # the floor, and the constants of a move


def nudge_open(field: ndarray, least: ndarray, floor: float, moved: ndarray, on_round: Callable[[], None]) -> None:
    """As `Kernels.nudge_open`."""
    tries = np.zeros(least.shape, np.uint8)
    suspect = np.zeros(tries[..., ::WIDTH].shape, bool)
    i, j, k = np.unravel_index(np.flatnonzero(least < floor), least.shape)
    suspect[i, j, k // WIDTH] = True
    for _ in range(_ROUNDS):
        on_round()
        for turn in range(2):
            layers = np.flatnonzero(np.add.reduceat(suspect.any((1, 2)), range(0, len(suspect), _LAYER)))
            firsts = _LAYER * layers[layers % 2 == turn]
            given = (field, moved, (floor, OVERSHOOT, MARGIN, LONGEST_MOVE), suspect, tries, firsts)
            over_planes(_sweep, (len(firsts), _LAYER * suspect[0].size), *given, scratch=[(1, 1, 1, WIDTH)])
        if not suspect.any():
            break


@inlined
def _vector(field: ndarray, i: int, j: int, k: int) -> Triple:
    return field[0, i, j, k], field[1, i, j, k], field[2, i, j, k]


@inlined
def _move(field: ndarray, moved: ndarray, i: int, j: int, k: int, by: Triple) -> None:
    before = _vector(field, i, j, k)
    for axis in range(3):
        field[axis, i, j, k] += by[axis]
    if not moved[i, j, k]:
        moved[i, j, k] = _vector(field, i, j, k) != before


@inlined
def _open_corner(
    field: ndarray, moved: ndarray, i: int, j: int, k: int, inward: tuple[int, int, int], limits: Limits
) -> None:
    """Move the corner and its three neighbours in the cell along the gradient of its determinant."""
    floor, overshoot, margin, longest = limits
    (p, q, r), here = inward, _vector(field, i, j, k)
    a = plus(times(minus(_vector(field, i + p, j, k), here), p), (1, 0, 0))
    b = plus(times(minus(_vector(field, i, j + q, k), here), q), (0, 1, 0))
    c = plus(times(minus(_vector(field, i, j, k + r), here), r), (0, 0, 1))
    lack = floor - dot(a, cross(b, c))
    if lack > -0.001:
        by_a, by_b, by_c = times(cross(b, c), p), times(cross(c, a), q), times(cross(a, b), r)
        by_all = plus(by_a, plus(by_b, by_c))
        steepness = dot(by_a, by_a) + dot(by_b, by_b) + dot(by_c, by_c) + dot(by_all, by_all) + 1e-9
        length = min((overshoot * lack + margin) / steepness, longest / math.sqrt(steepness))
        _move(field, moved, i, j, k, times(by_all, -length))
        _move(field, moved, i + p, j, k, times(by_a, length))
        _move(field, moved, i, j + q, k, times(by_b, length))
        _move(field, moved, i, j, k + r, times(by_c, length))


@inlined
def _inward(corner: int) -> tuple[int, int, int]:
    return 1 - 2 * (corner >> 2), 1 - (corner & 2), 1 - 2 * (corner & 1)


@inlined
def _straighten(field: ndarray, moved: ndarray, i: int, j: int, k: int) -> None:
    """Make the cell the nearest parallelepiped. That undoes a knot whose corners keep closing each other."""
    for axis in range(3):
        mean, slopes = 0.0, (0.0, 0.0, 0.0)
        for corner in range(8):
            share = field[axis, i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)] / 8
            mean, slopes = mean + share, plus(slopes, times(_inward(corner), share))
        for corner in range(8):
            a, b, c = i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)
            before = field[axis, a, b, c]
            field[axis, a, b, c] = mean + dot(slopes, _inward(corner))
            moved[a, b, c] |= field[axis, a, b, c] != before


@compiled
def _sweep(
    field: ndarray,
    moved: ndarray,
    limits: Limits,
    suspect: ndarray,
    tries: ndarray,
    firsts: ndarray,
    least: ndarray,
    team: Team,
) -> None:
    """Go once over the runs of `WIDTH` cells that are `suspect`, in the layers that begin at the planes `firsts`."""
    thread, start, stop = own_slab(team)
    (planes, rows, columns), least = tries.shape, least[thread]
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
                    if not tries[i, j, k]:
                        _straighten(field, moved, i, j, k)
                    for corner in range(8):
                        place = i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)
                        _open_corner(field, moved, place[0], place[1], place[2], _inward(corner), limits)
                    for a in range(max(i - 1, 0), min(i + 2, planes)):
                        for b in range(max(j - 1, 0), min(j + 2, rows)):
                            suspect[a, b, max(k - 1, 0) // WIDTH] = True
                            suspect[a, b, min(k + 1, columns - 1) // WIDTH] = True
