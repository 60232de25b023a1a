"""A left ventricle in 3D that shortens along its axis, with a right one beside it, cut in short or long axis.

Its muscle keeps its volume exactly. The apex lies at z = 0 and stays; the atria lie above the base.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from attgan.geometry import Field, Grid, Mapping, Transform, Volume
from attgan.heart.roles import Roles
from attgan.images.cine import Cine, Motion

ROLES = Roles(cavity=3, myocardium=2, right_ventricle=1)
SHARES = np.array([0, 0.5, 1, 0.7, 0.2])  # of the contraction
TIMES = 160.0 * np.arange(5)
LENGTH, RADIUS, WALL = 80.0, 24.0, 9.0


@dataclass(frozen=True)
class Ventricle:
    """The septum faces the patient's right (+x). `weak` is the direction, in degrees from there towards the front
    (+y), in which the wall hardly contracts."""

    shortening: float = 0.15
    squeeze: float = 0.5
    weak: float | None = None

    def knots(self, rest, angle, share):
        """The squared radii of the axis, the endocardium, the epicardium, the right ventricle's free wall and what
        stays, for the tissue that lay at the height `rest`."""
        down = (LENGTH - rest).clip(0)
        pool = RADIUS**2 * (1 - (down / (LENGTH - WALL)) ** 2).clip(1e-4)
        wall = (RADIUS + WALL) ** 2 * (1 - (down / LENGTH) ** 2).clip(1e-3) - pool
        right = 2.5 * pool * np.cos(1.4 * angle.clip(-1.12, 1.12))
        strength = 1 if self.weak is None else 1 - 0.9 * np.cos((angle - np.radians(self.weak)) / 2) ** 6
        parts = [0 * pool, pool * (1 - share * self.squeeze * strength), wall, right * (1 - 0.45 * share)]
        return [*np.cumsum(parts, 0) / (1 - share * self.shortening), np.full_like(pool, 62.0**2)]

    def moved(self, points, start, end, within_slices=False):
        """From one share of the contraction to another. Within slices, each border goes to the same border."""
        x, y, z = np.moveaxis(points, -1, 0)
        angle, squared = np.arctan2(y, x), x**2 + y**2
        height = z if within_slices else z * (1 - end * self.shortening) / (1 - start * self.shortening)
        before = self.knots(z / (1 - start * self.shortening), angle, start)
        after = self.knots(height / (1 - end * self.shortening), angle, end)
        new = (squared - before[-1]).clip(0)
        for (a, b), (c, d) in zip(itertools.pairwise(before), itertools.pairwise(after), strict=True):
            new += (d - c) * ((squared - a) / (b - a)).clip(0, 1)
        return np.stack([np.sqrt(new) * np.cos(angle), np.sqrt(new) * np.sin(angle), height], -1)

    def labels(self, points, share):
        x, y, z = np.moveaxis(self.moved(points, share, 0), -1, 0)
        within = [x**2 + y**2 < knot for knot in self.knots(z, np.arctan2(y, x), 0)[1:4]]
        return np.select(within, [3, 2, 1]).astype(np.uint8) * (z < LENGTH)

    def true_ejection(self, label):
        points = make_grid((80, 64, 64), (1, 2, 2), (0.5, -63, -63)).points()
        full, empty = (np.count_nonzero(self.labels(points, share) == label) for share in (0, 1))
        return 100 - 100 * empty / full

    def short_axis(self, base_first=False):
        """The cine, the first frame's outline, and the motion within the slices."""
        grid = make_grid((10, 64, 64), (-8 if base_first else 8, 2, 2), (76 if base_first else 4, -63, -63))
        return self.imaged(grid, within_slices=True)

    def long_axis(self):
        matrix = np.array([[0, 0, 1.6, -64], [8, 0, 0, 0], [0, 1.6, 0, -15], [0, 0, 0, 1]], float)
        return self.imaged(Grid((1, 80, 80), matrix), within_slices=False)

    def imaged(self, grid, within_slices):
        points = grid.points()

        def mapping(start, end):
            step = (self.moved(points, start, end, within_slices) - points) * (start != end)
            field = Field.from_millimetres(step.astype(np.float32), grid)
            field.steps[0] = 0
            return Mapping(np.eye(4), field)

        transforms = tuple(Transform(mapping(share, 0), mapping(0, share)) for share in SHARES)
        return self.cine(grid), (Volume(self.labels(points, 0), grid),), Motion(0, transforms, {})

    def true_longitudinal_strain(self):
        """The change in length of lines along the wall of the long-axis view, from the base over the apex and back."""
        turn = np.linspace(0, np.pi, 400)
        inward = np.linspace(0.05, 0.95, 10)[:, None] * WALL
        lines = np.stack(
            np.broadcast_arrays((RADIUS + WALL - inward) * np.cos(turn), 0, LENGTH - (LENGTH - inward) * np.sin(turn)),
            -1,
        )
        full, short = (np.linalg.norm(np.diff(self.moved(lines, 0, it), axis=1), axis=-1).sum() for it in (0, 1))
        return 100 * (short / full - 1)

    def cine(self, grid):
        frames = []
        for share in SHARES:
            x, y, z = np.moveaxis(self.moved(grid.points(), share, 0), -1, 0)
            atrium = (z >= LENGTH) & (np.hypot(x, y) < RADIUS + 3)
            body = 450 + 50 * np.sin(x / 5 + z / 7) * np.cos(y / 6 - z / 4)
            image = np.choose(self.labels(grid.points(), share) + 3 * atrium, [body, 900, 200, 900])
            frames.append(ndimage.gaussian_filter(image, (0, 0.6, 0.6)))
        return Cine(np.array(frames, np.float32), grid, TIMES, "ms")


def make_grid(shape, spacing, first):
    """Its axes are z, y and x."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.diag(spacing)[::-1]
    matrix[:3, 3] = first[::-1]
    return Grid(shape, matrix)
