"""A transform made of several, as transform files and `attgan apply` give it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from attgan.frames_of_reference import Frames
from attgan.geometry import Grid, Mapping, transform_points
from attgan.job import Tick, no_tick
from attgan.links import EVERYWHERE, Warp, with_linear_part
from attgan.sampling import sample_mapping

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

    @property
    def warps(self) -> list[Warp]:
        return [link for link in self.links if isinstance(link, Warp)]

    @property
    def domain(self) -> Grid | None:
        """The grid of the first warp, where it lies on the fixed side."""
        return _fixed_side(*self._around_first_warp()[:2]) if self.warps else None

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
        return sample_mapping(Chain(tuple(links)), grid or _fixed_side(warp, before), linear, tick)

    def _around_first_warp(self) -> tuple[Warp, np.ndarray, np.ndarray]:
        """With the product of the matrices before it, and of those after it."""
        place = next(place for place, link in enumerate(self.links) if isinstance(link, Warp))
        return self.warps[0], _product(self.links[:place]), _product(self.links[place:])


def _without_jumps(warp: Warp) -> Warp:
    """Those at its gaps, and where an inverse or a B-spline ends, would be counted as folds."""
    return replace(warp, gaps=None, reach=EVERYWHERE if warp.backwards or warp.is_b_spline else warp.reach)


def _fixed_side(warp: Warp, before: np.ndarray) -> Grid:
    to_fixed = np.linalg.inv(before) @ (warp.linear if warp.backwards else np.eye(4))
    return Grid(warp.domain.shape, to_fixed @ warp.domain.index_to_world)


def _product(links: Iterable[Link]) -> np.ndarray:
    return reduce(lambda done, link: done if isinstance(link, Warp) else link @ done, links, np.eye(4))
