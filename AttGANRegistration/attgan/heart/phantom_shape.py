"""The phantom heart's anatomy and motion, in polar millimetres about the left ventricle's axis."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

RIGHT_VENTRICLE, MYOCARDIUM, CAVITY = 1, 2, 3
REACH = 68.0  # nothing moves beyond this radius
_WALL, _RIND = 9.0, 2.0  # the wall's thickness, and that of the tissue outside it that moves as it does
_RIGHT_WIDTH, _RIGHT_ANGLE, _RIGHT_EJECTION = 18.0, np.radians(65), 0.55


@dataclass(frozen=True, eq=False)
class Shape:
    """`inner` is the cavity's radius at end-diastole, and `twist` the turn at end-systole, for each slice.

    A squared radius moves piecewise linearly. Across the wall it only shifts, so the wall keeps its area.
    """

    inner: np.ndarray
    twist: np.ndarray
    ejection: float

    @property
    def outer(self) -> np.ndarray:
        return self.inner + _WALL

    def right_edge(self, angle: np.ndarray) -> np.ndarray:
        """The radius of the right ventricle's free wall, or that of the epicardium where there is none."""
        return self.outer + (_RIND + self._right_width(angle)) * (np.abs(_wrapped(angle)) < _RIGHT_ANGLE)

    def labels(self, radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
        within = [radius < self.inner, radius < self.outer, radius < self.right_edge(angle)]
        return np.select(within, [CAVITY, MYOCARDIUM, RIGHT_VENTRICLE]).astype(np.uint8)

    def contracted(self, radius: np.ndarray, angle: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Where the tissue of end-diastole lies when the contraction has gone this far."""
        radius = _along(radius, self._knots(angle, 0), self._knots(angle, share))
        return radius, angle + self._turn(radius, share)

    def relaxed(self, radius: np.ndarray, angle: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The exact inverse of `contracted`."""
        angle = angle - self._turn(radius, share)
        return _along(radius, self._knots(angle, share), self._knots(angle, 0)), angle

    def _knots(self, angle: np.ndarray, share: float) -> list[np.ndarray]:
        ejected, rind = share * self.ejection * self.inner**2, (self.outer + _RIND) ** 2
        right = ((self.outer + _RIND + self._right_width(angle)) ** 2 - rind) * (1 - share * _RIGHT_EJECTION)
        moving = [(0.9 * self.inner) ** 2 - ejected, rind - ejected, rind - ejected + right + 1e-6]
        return [np.zeros(()), *moving, np.array(REACH**2)]

    def _right_width(self, angle: np.ndarray) -> np.ndarray:
        bump = np.cos(np.pi / 2 * (_wrapped(angle) / _RIGHT_ANGLE).clip(-1, 1))
        return _RIGHT_WIDTH * self.inner / self.inner.max() * bump

    def _turn(self, radius: np.ndarray, share: float) -> np.ndarray:
        beyond = ((radius - self.outer - _RIND) / (REACH - self.outer - _RIND)).clip(0, 1)
        return share * self.twist * np.cos(np.pi / 2 * beyond) ** 2


def _along(radius: np.ndarray, before: list[np.ndarray], after: list[np.ndarray]) -> np.ndarray:
    squared = radius**2
    moved = (squared - REACH**2).clip(0)
    for (a, b), (c, d) in zip(itertools.pairwise(before), itertools.pairwise(after), strict=True):
        moved = moved + (d - c) * ((squared - a) / (b - a)).clip(0, 1)
    return np.sqrt(moved)


def _wrapped(angle: np.ndarray) -> np.ndarray:
    return (angle + np.pi) % (2 * np.pi) - np.pi
