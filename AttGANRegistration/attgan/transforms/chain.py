"""A transform made of several links, as files give it: matrices, displacement fields and B-splines, either way."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from scipy import ndimage

from attgan.geometry import Field, Grid, Mapping, PointMap, transform_points
from attgan.job import Tick, no_tick
from attgan.transforms.frames_of_reference import Frames
from attgan.transforms.invert import invert_points
from attgan.transforms.sampling import best_affine, sample_mapping

EVERYWHERE = (np.inf, np.inf, np.inf)
_NOWHERE = 1e7  # mm
_ROUNDING = 1e-6  # voxels
_SAMPLES_PER_KNOT = 8
_SAMPLES_ACROSS = 128


@dataclass(frozen=True, eq=False)
class Warp:
    """`smooth` holds on `domain` and for `reach` voxels past it along each axis. Further out nothing moves, as in ITK.

    `smooth` itself goes on without a jump, so that it can be inverted. For a field it is a `Mapping`.
    """

    smooth: PointMap
    domain: Grid
    reach: tuple[float, float, float] = EVERYWHERE
    stored_inverse: Warp | None = None
    backwards: bool = False
    gaps: np.ndarray | None = None  # the voxels of `domain` that lead nowhere; `smooth` bridges them
    image_grid: Grid | None = None  # that of the image which a coarser or finer field was made for
    far_grid: Callable[[], Grid | None] | None = None  # looks up that of the image where a result's field leads

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.backwards:
            start = transform_points(np.linalg.inv(self.linear), points)
            if self._continued is not None:
                start = invert_points(self._continued, points, start)
            start = invert_points(self.smooth, points, start)
            landed = np.where((self.covers(start) | self.covers(points))[..., None], start, points)
        else:
            start = points
            landed = self.smooth(points)
            if self.reach != EVERYWHERE:
                landed = np.where(self.covers(points)[..., None], landed, points)
        return landed if self.gaps is None else np.where(self.in_gap(start)[..., None], _NOWHERE, landed)

    def in_gap(self, points: np.ndarray) -> np.ndarray:
        if self.gaps is None:
            return np.zeros(np.shape(points)[:-1], bool)
        indices = self.domain.index_of(points).reshape(-1, 3).T
        weights = ndimage.map_coordinates(self.gaps.view(np.uint8), indices, float, order=1, mode="nearest")
        return (weights > 1e-3).reshape(np.shape(points)[:-1]) & self.covers(points)

    def covers(self, points: np.ndarray) -> np.ndarray:
        indices = self.domain.index_of(points)
        reach = np.array(self.reach)
        return ((indices >= -reach) & (indices < np.array(self.domain.shape) - 1 + reach)).all(-1)

    @property
    def is_b_spline(self) -> bool:
        return not isinstance(self.smooth, Mapping) and self.reach != EVERYWHERE

    def inverted(self) -> Warp:
        if self.stored_inverse is not None:
            return replace(self.stored_inverse, stored_inverse=replace(self, stored_inverse=None))
        return replace(self, backwards=not self.backwards)

    @cached_property
    def linear(self) -> np.ndarray:
        """The linear part of `smooth`: its own if that holds everywhere, or else the best fit."""
        if isinstance(self.smooth, Mapping) and self.reach == EVERYWHERE:
            return self.smooth.linear
        return best_affine(self.smooth, self.domain)

    @cached_property
    def _continued(self) -> Mapping | None:
        """A foreign field, continued along its linear part.

        `smooth` only shifts beyond the grid. If the field turns or mirrors, a search would find false origins there.
        """
        if isinstance(self.smooth, Mapping) and self.smooth.field and self.reach != EVERYWHERE:
            return with_linear_part(self.smooth.field, self.linear)
        return None


def with_linear_part(whole: Field, linear: np.ndarray, *, in_place: bool = False) -> Mapping:
    """The mapping with this linear part that equals x + whole(x) on the field's grid."""
    matrix = whole.grid.index_to_index(whole.grid, np.linalg.inv(linear))
    turn = matrix[:3, :3].astype(np.float32)
    slopes = (matrix - np.eye(4))[:3]
    within_a_plane = (slopes[:, 1:3] @ np.indices(whole.grid.shape[1:]).reshape(2, -1)).astype(np.float32)
    steps = whole.steps if in_place else np.empty(whole.steps.shape, np.float32)
    for number in range(whole.grid.shape[0]):
        plane = np.einsum("ab,bn->an", turn, whole.steps[:, number].reshape(3, -1))
        plane += within_a_plane
        plane += (slopes[:, :1] * number + slopes[:, 3:]).astype(np.float32)
        steps[:, number] = plane.reshape(3, *whole.grid.shape[1:])
    return Mapping(linear, Field(steps, whole.grid))


def field_warp(field: Field, planar: bool, gaps: np.ndarray | None) -> Warp:
    """An ITK displacement field. A `planar` one, from a 2D file, holds in every slice."""
    return Warp(Mapping(np.eye(4), field), field.grid, (np.inf if planar else 0.5, 0.5, 0.5), gaps=gaps)


def spline_warp(coefficients: np.ndarray, knots: Grid, order: int) -> Warp:
    """An ITK B-spline, from RAS coefficients shaped [3, *knots.shape]. That of a 2D file has one slice of knots."""
    size = np.array(knots.shape)
    first = np.where(size > 1, (order - 1) / 2, 0)
    spans = size - 1 - 2 * first

    def spline(points: np.ndarray) -> np.ndarray:
        """Past its domain it fades to nothing, as in Slicer."""
        indices = knots.index_of(points).reshape(-1, 3).T[size > 1]
        moves = [
            ndimage.map_coordinates(part.squeeze(), indices, float, order, "grid-constant", prefilter=False)
            for part in coefficients
        ]
        return points + np.stack(moves, -1).reshape(np.shape(points))

    per_knot = np.where(size > 1, (_SAMPLES_ACROSS // np.maximum(spans, 1)).clip(2, _SAMPLES_PER_KNOT), 1)
    to_knots = np.diag([*1 / per_knot, 1.0])
    to_knots[:3, 3] = first
    domain = Grid(tuple((spans * per_knot + 1).astype(int).tolist()), knots.index_to_world @ to_knots)
    return Warp(spline, domain, (np.inf if size[0] == 1 else _ROUNDING, _ROUNDING, _ROUNDING))


Link = np.ndarray | Warp


@dataclass(frozen=True, eq=False)
class Chain:
    """Takes fixed points to moving points through its links in order: 4 x 4 RAS matrices and warps."""

    links: tuple[Link, ...]
    name: str = "the transform"
    frames: Frames = field(default_factory=Frames)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, float)
        for link in self.links:
            points = link(points) if isinstance(link, Warp) else transform_points(link, points)
        return points

    def then(self, other: Chain) -> Chain:
        frames = Frames(self.frames.fixed or other.frames.fixed, other.frames.moving)
        return Chain(self.links + other.links, f"{self.name} + {other.name}", frames)

    def inverted(self) -> Chain:
        links = [link.inverted() if isinstance(link, Warp) else np.linalg.inv(link) for link in reversed(self.links)]
        return Chain(tuple(links), self.name, self.frames.swapped())

    def with_stored_inverse(self, inverse: Chain) -> Chain:
        """Of two directions that have one link each. A matrix needs none."""
        if not (self.warps and inverse.warps):
            return self
        return replace(self, links=(replace(self.warps[0], stored_inverse=inverse.warps[0]),))

    def without_stored_inverses(self) -> Chain:
        links = (replace(link, stored_inverse=None) if isinstance(link, Warp) else link for link in self.links)
        return replace(self, links=tuple(links))

    @property
    def warps(self) -> list[Warp]:
        return [link for link in self.links if isinstance(link, Warp)]

    @property
    def domain(self) -> Grid | None:
        """The grid of the first warp, where it lies on the fixed side."""
        return self.on_the_fixed_side(self.warps[0].domain) if self.warps else None

    def on_the_fixed_side(self, grid: Grid) -> Grid:
        """From where the first warp is stored."""
        warp, before, _ = self._around_first_warp()
        to_fixed = np.linalg.inv(before) @ (warp.linear if warp.backwards else np.eye(4))
        return Grid(grid.shape, to_fixed @ grid.index_to_world)

    def as_mapping(self, grid: Grid | None = None, tick: Tick = no_tick) -> Mapping:
        """Exact for matrices and at most one field, on that field's grid. Else sampled on `grid` or on the domain."""
        if not self.warps:
            return Mapping(_product(self.links))
        warp, before, after = self._around_first_warp()
        if len(self.warps) == 1 and not warp.backwards and isinstance(warp.smooth, Mapping) and warp.smooth.field:
            split = warp.smooth if warp.reach == EVERYWHERE else with_linear_part(warp.smooth.field, warp.linear)
            return split.between(before, after)
        links = [_without_jumps(link) if isinstance(link, Warp) else link for link in self.links]
        # B-splines fade out, so the matrices beside them are what holds far away. Else the affine may be baked in.
        is_stated = len(self.links) > len(self.warps) and all(each.is_b_spline for each in self.warps)
        linear = _product(self.links) if is_stated else None
        return sample_mapping(Chain(tuple(links)), grid or self.on_the_fixed_side(warp.domain), linear, tick)

    def _around_first_warp(self) -> tuple[Warp, np.ndarray, np.ndarray]:
        """With the product of the matrices before it, and of those after it."""
        place = next(place for place, link in enumerate(self.links) if isinstance(link, Warp))
        return self.warps[0], _product(self.links[:place]), _product(self.links[place:])


def _without_jumps(warp: Warp) -> Warp:
    """Those at its gaps, and where an inverse or a B-spline ends, would be counted as folds."""
    return replace(warp, gaps=None, reach=EVERYWHERE if warp.backwards or warp.is_b_spline else warp.reach)


def _product(links: Iterable[Link]) -> np.ndarray:
    return reduce(lambda done, link: done if isinstance(link, Warp) else link @ done, links, np.eye(4))
