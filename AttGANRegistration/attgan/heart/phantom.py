"""A beating heart whose labels, motion, volumes and strains are known exactly."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import special

from attgan.geometry import Field, Grid, Mapping, Transform, Volume
from attgan.heart.outlines import Outline, box_around
from attgan.heart.roles import Roles
from attgan.images.cine import Cine, Motion
from attgan.report.schema import CineReport

RIGHT_VENTRICLE, MYOCARDIUM, CAVITY = 1, 2, 3
REACH = 68.0  # nothing moves beyond this radius
_WALL, _RIND = 9.0, 2.0  # the wall's thickness, and that of the tissue outside it that moves as it does
_RIGHT_WIDTH = 18.0
_RIGHT_ANGLE = np.radians(65)
_RIGHT_EJECTION = 0.55

_SYSTOLE = 0.4  # of the cycle
_CYCLE = 800.0  # ms
_EDGE_BLUR = 0.5  # mm
_BLOOD, _MUSCLE, _BODY = 900.0, 200.0, 400.0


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
        ejected = share * self.ejection * self.inner**2
        rind = (self.outer + _RIND) ** 2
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


@dataclass(frozen=True, eq=False)
class Heart:
    """`volumes_ml` has a curve for each label, and `strain_percent` a "circumferential" and a "radial" one."""

    cine: Cine
    outlines: list[Outline]
    roles: Roles
    end_diastole: int
    end_systole: int
    volumes_ml: dict[int, np.ndarray]
    strain_percent: dict[str, np.ndarray]
    _shape: Shape
    _places: np.ndarray  # of the voxels within their slices: complex millimetres from the ventricle's axis
    _contraction: np.ndarray

    def motion(self, reference: int) -> Motion:
        """The true motion, on the part of the grid that moves."""
        grid = self.cine.grid
        box = box_around(np.array(np.nonzero(np.abs(self._places) < REACH)), 1, grid.shape)
        part = grid.part(*np.array([(each.start, each.stop) for each in box]).T)
        places = self._places[box]

        def mapping(start: int, end: int) -> Mapping:
            tissue = self._shape.relaxed(np.abs(places), np.angle(places), self._contraction[start])
            radius, angle = self._shape.contracted(*tissue, self._contraction[end])
            step = (radius * np.exp(1j * angle) - places) * (np.abs(places) < REACH) * (start != end)
            steps = np.array([np.zeros(step.shape), step.imag / grid.spacing[1], step.real / grid.spacing[2]])
            return Mapping(np.eye(4), Field(steps.astype(np.float32), part))

        transforms = (Transform(mapping(n, reference), mapping(reference, n)) for n in range(len(self.cine)))
        return Motion(reference, tuple(transforms), cast(CineReport, {}))  # nothing ran, so there is no report


def contracting_heart(
    frames: int = 12,
    shape: tuple[int, int, int] = (4, 96, 96),
    spacing: tuple[float, float, float] = (10.0, 1.6, 1.6),
    end_diastole: int = 0,
    ejection_fraction: float = 0.6,
    twist_degrees: float = 8.0,
    noise: float = 0.0,
    breath_hold_mm: float = 0.0,
    seed: int = 0,
) -> Heart:
    """Short-axis slices along axis 0, from base to apex. They should be 140 mm wide, to hold all that moves.

    `noise` is a share of the blood's brightness. Each slice is shifted by up to `breath_hold_mm` along each of its
    axes. The ejection fraction is at most 0.75.
    """
    random = np.random.default_rng(seed)
    matrix = np.diag([*spacing[::-1], 1.0])
    matrix[:3, 3] = -(np.array(shape[::-1]) - 1) / 2 * spacing[::-1]
    grid = Grid.from_ijk(shape, matrix)
    depth = np.linspace(0, 1, shape[0])[:, None, None]
    anatomy = Shape(25 - 9 * depth**2, np.radians(twist_degrees) * (1.5 * depth - 0.5), ejection_fraction)
    points = grid.points()
    shifts = random.uniform(-breath_hold_mm, breath_hold_mm, (shape[0], 1, 1, 2))
    places = (points[..., :2] - shifts) @ (1, 1j)
    # End-systole falls on a frame.
    phase = (np.arange(frames) - end_diastole) % frames
    systole = max(round(_SYSTOLE * frames), 1)
    contraction = np.sin(np.pi / 2 * np.interp(phase, (0, systole, frames), (0, 1, 0))) ** 2
    waves = random.normal(0, 0.2, (12, 2)) @ (1, 1j), random.uniform(0, 2 * np.pi, 12)
    images = np.empty((frames, *shape), np.int16)
    outlines: list[Outline] = []
    for number, share in enumerate(contraction):
        radius, angle = anatomy.relaxed(np.abs(places), np.angle(places), share)
        image = _image(anatomy, radius, angle, waves) + random.normal(0, noise * _BLOOD, shape)
        images[number] = np.rint(np.abs(image))
        outlines.append((Volume(anatomy.labels(radius, angle), grid, "phantom labels"),))
    cine = Cine(images, grid, np.arange(frames) * _CYCLE / frames, "ms", "phantom")
    roles = Roles(CAVITY, MYOCARDIUM, RIGHT_VENTRICLE)
    truth = _volumes(anatomy, contraction, spacing[0]), _strains(anatomy, contraction)
    end_systole = int(contraction.argmax())
    return Heart(cine, outlines, roles, end_diastole % frames, end_systole, *truth, anatomy, places, contraction)


def _image(anatomy: Shape, radius: np.ndarray, angle: np.ndarray, waves: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The brightness of the tissue that lay at these places at end-diastole."""
    place = (radius * np.exp(1j * angle)).astype(np.complex64)
    texture = np.sum(
        [np.cos((place * complex(wave)).real + float(shift)) for wave, shift in zip(*waves, strict=True)], 0
    )

    def within(edge: np.ndarray) -> np.ndarray:
        return special.expit((edge - radius) / _EDGE_BLUR)

    image = _BODY + 35 * texture
    right = anatomy.right_edge(angle)
    image = image + (_BLOOD - image) * within(right) * (right > anatomy.outer)
    image += (_MUSCLE + 15 * texture - image) * within(anatomy.outer)
    return image + (_BLOOD - image) * within(anatomy.inner)


def _volumes(anatomy: Shape, contraction: np.ndarray, thickness: float) -> dict[int, np.ndarray]:
    angle = np.linspace(-np.pi, np.pi, 3600, endpoint=False)

    def within(edge: np.ndarray) -> np.ndarray:
        squares = [(anatomy.contracted(edge, angle, share)[0] ** 2).mean(-1).sum() for share in contraction]
        return np.pi * thickness / 1000 * np.array(squares)

    cavity = within(anatomy.inner)
    left = within(anatomy.outer)
    both = within(anatomy.right_edge(angle))
    return {RIGHT_VENTRICLE: both - left, MYOCARDIUM: left - cavity, CAVITY: cavity}


def _strains(anatomy: Shape, contraction: np.ndarray) -> dict[str, np.ndarray]:
    """A ring of the wall shortens as its radius does, and thickens by as much, since it keeps its area."""
    radius = anatomy.inner + (anatomy.outer - anatomy.inner) * (np.arange(200) + 0.5) / 200
    stretches = [np.sqrt(1 - share * anatomy.ejection * (anatomy.inner / radius) ** 2) for share in contraction]
    return {
        name: np.array([100 * (np.average(stretch**power, weights=radius) - 1) for stretch in stretches])
        for name, power in (("circumferential", 1), ("radial", -1))
    }
