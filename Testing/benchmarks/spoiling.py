"""Copies of a sound transform that are wrong in a known way."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from attgan.geometry import Field, Grid, Mapping
from attgan.inspection.sample import take_sample

HEAD_WIDTH = 150  # mm; in anything smaller, such as a mouse, planted errors shrink to match


class Bump(NamedTuple):
    centre: np.ndarray
    move: np.ndarray
    sigma: float

    def __call__(self, points):
        return np.exp(-((points - self.centre) ** 2).sum(-1, keepdims=True) / (2 * self.sigma**2)) * self.move


class Site:
    """Where the anatomy of a result lies, and which of it has texture."""

    def __init__(self, subject):
        sample = take_sample(subject, subject.grid)
        shown = sample.anatomy & np.isfinite(sample.fixed + sample.after)
        self.points = sample.points[shown]
        self.width = float(np.ptp(self.points, axis=0).max())
        self.scale = min(self.width / HEAD_WIDTH, 1)
        self.grid = subject.grid
        spacing = sample.grid.spacing
        long = np.array(shown.shape) > 1
        image = np.nan_to_num(sample.fixed)
        detail = np.abs(image - ndimage.gaussian_filter(image, long * spacing.min() / spacing))
        detail = ndimage.gaussian_filter(np.minimum(detail, np.median(detail[shown]) * 3), 8 * self.scale / spacing)
        depth = ndimage.distance_transform_edt(np.pad(shown, [(it, it) for it in long.astype(int)]), spacing)
        inner = depth[tuple(slice(1, -1) if it else slice(None) for it in long)] >= min(15 * self.scale, depth.max())
        self.textured = sample.points[inner & (detail >= np.median(detail[inner]))]

    def direction(self, random, within_slices):
        steps = random.standard_normal(3) * (np.array(self.grid.shape) > 1)
        if within_slices:
            steps[np.argmax(self.grid.spacing)] = 0
        direction = self.grid.axes / self.grid.spacing @ steps
        return direction / np.linalg.norm(direction)

    def bump(self, random, millimetres, within_slices):
        length = millimetres * self.scale
        move = length * self.direction(random, within_slices)
        return Bump(random.choice(self.textured), move, random.uniform(12, 25) * self.scale + 0.2 * length)


def with_bump(forward, grid, bump):
    """The bump and then the transform, which does not fold."""
    field = forward.field or Field(np.zeros((3, *grid.shape), np.float32), grid)
    grid = field.grid
    middle = grid.index_of(bump.centre)
    start = np.maximum(middle - 3.5 * bump.sigma / grid.spacing, 0).astype(int)
    stop = np.minimum(middle + 3.5 * bump.sigma / grid.spacing + 2, grid.shape).astype(int)
    part = grid.part(start, stop)
    points = part.points()
    moves = bump(points)
    steps = field.steps.copy()
    steps[(slice(None), *map(slice, start, stop))] = Field.from_millimetres(
        moves + field.at(points + moves), part
    ).steps
    return Mapping(forward.linear, Field(steps, grid))


def shifted(forward, move):
    shift = np.eye(4)
    shift[:3, 3] = move
    return forward.between(shift, np.eye(4))


def smoothed(forward, millimetres):
    field = forward.field
    sizes = np.maximum(np.rint(millimetres / field.grid.spacing).astype(int), 0) * 2 + 1
    steps = field.steps
    for _ in range(2):
        steps = ndimage.uniform_filter(steps, (1, *sizes), mode="nearest")
    return Mapping(forward.linear, Field(steps, field.grid))


def mirrored(image):
    """As a header with left and right the wrong way round has it."""
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = 2 * image.grid.centre[0]
    return replace(image, grid=Grid(image.grid.shape, flip @ image.grid.index_to_world))
