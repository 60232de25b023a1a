"""How one node gets across a transform. Points are pushed across; voxels are pulled from the far side."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer

from attgan.geometry import Grid, Volume, at_right_angles, transform_points
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.resampling import covering, probes, resample
from AttGANRegistrationLib.scene.routes import Frame, Route, lineage, refuse_misses, route_to

_AGREEMENT_MM = 0.25
_LOST_MM = 0.5
_CHECKED_VOXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class NodeRoute:
    """Both routes lead from the node's own coordinates to the copy's."""

    name: str
    direct: Route  # through the transform
    stored: Route | None  # through its stored inverse

    @classmethod
    def on(
        cls, node: slicer.vtkMRMLTransformableNode, transform: Frame, inverse: Frame | None, source: Frame | None
    ) -> NodeRoute:
        """From the moving side to the world. A node under the transform is on that side already."""
        entry = route_to(node, transform if transform in lineage(node.GetParentTransformNode()) else source)
        stored = entry + Route.between(None, inverse) if inverse else None
        return cls(node.GetName(), entry + Route.between(transform, None), stored)

    @classmethod
    def back(cls, node: slicer.vtkMRMLTransformableNode, transform: Frame, inverse: Frame | None) -> NodeRoute:
        """From the world to the moving side. A node under the inverse is shown there already."""
        under_inverse = inverse in lineage(node.GetParentTransformNode())
        entry = route_to(node, inverse if under_inverse else None)
        direct = entry + Route.between(None, transform) if under_inverse else route_to(node, transform)
        return cls(node.GetName(), direct, entry + Route.between(inverse, None) if inverse else None)

    def push_for(self, points: np.ndarray) -> Route:
        """The route for these points. It raises `InputError` rather than misplace one."""
        route = _surer(self.direct, self.stored, points)
        if route.searches:
            route.place(points, self.name)
        return route

    def landing(self, points: np.ndarray) -> np.ndarray:
        """Where points shaped [count, 3] land, with NaN for those that a search loses."""
        take_turn()
        route = _surer(self.direct, self.stored, points)
        take_turn()
        landed, misses = route.trace(points)
        take_turn()
        return np.where(misses[:, None] < _LOST_MM, landed, np.nan)

    def pull(self, volume: Volume, grid: Grid, *, nearest: bool, fill: float) -> Volume:
        """The volume on a grid on the far side."""
        samples = probes(grid, 16)
        samples = samples[volume.grid.contains(self.direct.inverse()(samples))]
        route = _surer(self.direct.inverse(), self.stored and self.stored.inverse(), samples)
        if route.searches:
            points = _thinned(grid).points()
            landed, misses = route.trace(points)
            # A lost point can land anywhere, so the linear part also tells which ones belong to the volume.
            inside = volume.grid.contains(landed) | volume.grid.contains(transform_points(route.matrix, points))
            refuse_misses(misses[inside], self.name, grid.spacing.min() / 2)
        return resample(volume, grid, route, nearest=nearest, fill=fill)

    def lattice_like(self, grid: Grid) -> Grid:
        """Voxels of the same size, turned with the linear part. If that is all there is, the very same voxels."""
        matrix = self.direct.matrix
        if not self.direct.is_linear:
            matrix[:3, :3] = at_right_angles(matrix[:3, :3])
        return Grid(grid.shape, matrix @ grid.index_to_world)

    def cover(self, grid: Grid, lattice: Grid) -> Grid:
        """The voxels of the lattice that hold all of `grid` once it is carried."""
        return covering(self.direct.reach(probes(grid)), lattice)


def _surer(direct: Route, stored: Route | None, points: np.ndarray) -> Route:
    """The stored inverse spares a search, if it undoes the transform: the user may have changed one of them since."""
    if stored is None or stored.searches >= direct.searches or not len(points):
        return direct
    errors = np.linalg.norm(direct.inverse()(stored(points)) - points, axis=-1)
    return stored if np.median(errors) < _AGREEMENT_MM else direct


def _thinned(grid: Grid) -> Grid:
    stride = int(np.ceil((np.prod(grid.shape) / _CHECKED_VOXELS) ** (1 / 3)))
    shape = (np.array(grid.shape) - 1) // stride + 1
    return Grid(tuple(shape.tolist()), grid.index_to_world @ np.diag([stride, stride, stride, 1]))
