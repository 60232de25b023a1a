"""Any transform node as the engine's mappings."""

from __future__ import annotations

import time

import numpy as np
import slicer
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping
from attgan.images.resample import slabs
from attgan.job import Tick, no_tick
from attgan.transforms.sampling import best_affine, grid_around, sample_mapping
from AttGANRegistrationLib.scene.image_data import array_of
from AttGANRegistrationLib.scene.resampling import covering, probes
from AttGANRegistrationLib.scene.routes import Route
from AttGANRegistrationLib.scene.volumes import check_in_scene
from AttGANRegistrationLib.scene.vtk_transforms import (
    Link,
    copy_links,
    is_iterative,
    is_linear,
    stored_grid,
    stored_vectors,
)

_STEPS_ACROSS = 64
_STEPS_BETWEEN_KNOTS = 4

_POINTS_AT_ONCE = 2000  # a point that VTK's search misses costs 500 iterations
_TICK_SECONDS = 0.1


def own_domain(route: Route) -> Grid:
    """The domain of the most detailed link, as it lies at the start of the route."""
    domains = {place: domain for place, link in enumerate(route.links) if (domain := _domain(link))}
    if not domains:
        raise InputError(_("this kind of transform has no grid of its own; choose a fixed volume"))
    place = max(domains, key=lambda place: (route.links[place].IsA("vtkGridTransform"), np.prod(domains[place].shape)))
    before = Route(route.links[: place + is_iterative(route.links[place])])  # a stored domain is then at its far side
    back = before.inverse()
    domain = domains[place]
    return covering(back.reach(probes(domain)), Grid(domain.shape, back.matrix @ domain.index_to_world))


def _domain(link: Link) -> Grid | None:
    if link.IsA("vtkGridTransform"):
        return stored_grid(link)
    if link.IsA("vtkBSplineTransform"):
        return _between_knots(stored_grid(link))
    if link.IsA("vtkThinPlateSplineTransform"):
        return grid_around(vtk_to_numpy(link.GetSourceLandmarks().GetData()))
    return None


def _between_knots(knots: Grid) -> Grid:
    """The outer knots of a cubic B-spline lie beyond the region that it was fitted to."""
    border = (np.array(knots.shape) > 3).astype(int)
    inner = knots.part(border, knots.shape - border)
    cells = np.array(inner.shape) - 1
    step = (cells * inner.spacing).max() / _STEPS_ACROSS or 1.0
    factors = np.maximum(np.ceil(inner.spacing / step), _STEPS_BETWEEN_KNOTS).astype(int)
    return Grid(tuple((cells * factors + 1).tolist()), inner.index_to_world @ np.diag([*1 / factors, 1]))


class TransformCopy:
    """A node's whole chain, its parents included, as it is now. Later changes to the scene do not reach it."""

    def __init__(self, node: slicer.vtkMRMLTransformNode) -> None:
        if not isinstance(node, slicer.vtkMRMLTransformNode):
            raise InputError(_("a transform must be a transform node, not a {kind}").format(kind=type(node).__name__))
        check_in_scene(node)
        self._route = Route.between(None, node)

    @property
    def is_linear(self) -> bool:
        return self._route.is_linear

    def forward(self, grid: Grid | None, tick: Tick = no_tick) -> Mapping:
        """From the world (fixed) to the node's side (moving).

        Matrices and a single stored field are read as they are. All else is sampled on `grid`, or on its own domain.
        """
        return _as_mapping(self._route, grid, tick)

    def backward(self, grid: Grid | None, tick: Tick = no_tick) -> Mapping | None:
        """The way to the world if a link is stored in that direction, for `forward` then hides its folds.

        `grid` lies on the moving side.
        """
        return _as_mapping(self._route.inverse(), grid, tick) if self._route.searches else None

    def links(self, inverse: bool = False) -> list[Link]:
        """Fresh copies in the order a point passes them: from the world, or to it."""
        route = self._route.inverse() if inverse else self._route
        return [copy for link in route.links for copy in copy_links(link)]


def _as_mapping(route: Route, grid: Grid | None, tick: Tick) -> Mapping:
    bent = [link for link in route.links if not is_linear(link)]
    if not bent:
        return Mapping(route.matrix)
    if len(bent) == 1 and bent[0].IsA("vtkGridTransform") and not route.searches:
        place = route.links.index(bent[0])
        linear = best_affine(route, stored_grid(bent[0])) if len(route.links) == 1 else np.eye(4)
        first = Route(route.links[:place])
        last = Route(route.links[place + 1 :])
        return _stored_field(bent[0], linear, tick).between(first.matrix, last.matrix)
    grid = grid or own_domain(route)
    return _sampled(route, grid, _linear_part(route, grid), tick)


def _linear_part(route: Route, grid: Grid) -> np.ndarray:
    """The route's matrices, or the best fit where the affine is baked in, as it always is in a thin plate."""
    if any(map(is_linear, route.links)) and not any(link.IsA("vtkThinPlateSplineTransform") for link in route.links):
        return route.matrix
    stored = route.inverse()
    if stored.searches < route.searches:  # a point that the search loses would spoil the fit
        return np.linalg.inv(best_affine(stored, own_domain(stored)))
    return best_affine(route, grid)


def _stored_field(link: Link, linear: np.ndarray, tick: Tick) -> Mapping:
    """The field on its own grid, with `linear` taken out of it."""
    grid = stored_grid(link)
    vectors = array_of(stored_vectors(link))
    steps = np.empty((3, *grid.shape), np.float32)
    undo = np.linalg.inv(linear)
    for rows, slab in slabs(grid, tick):
        rest = Mapping(undo, Field.from_millimetres(vectors[rows], slab)).displacement(slab)
        steps[:, rows] = Field.from_millimetres(rest, slab).steps
    return Mapping(linear, Field(steps, grid))


def _sampled(route: Route, grid: Grid, linear: np.ndarray, tick: Tick) -> Mapping:
    """A slab can take seconds where VTK searches, so it ticks within slabs too."""
    done = 0.0
    ticked = time.monotonic()

    def note(share: float) -> None:
        nonlocal done, ticked
        tick(share)
        done = share
        ticked = time.monotonic()

    def move(points: np.ndarray) -> np.ndarray:
        landed = np.array(points, float, order="C").reshape(-1, 3)
        for start in range(0, len(landed), _POINTS_AT_ONCE):
            part = landed[start : start + _POINTS_AT_ONCE]
            part[:] = route(part)
            if time.monotonic() - ticked > _TICK_SECONDS:
                note(done)
        return landed.reshape(points.shape)

    return sample_mapping(move, grid, linear, note)
