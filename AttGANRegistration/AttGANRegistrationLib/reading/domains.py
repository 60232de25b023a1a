"""A grid on which to sample a transform that comes without an image."""

from __future__ import annotations

import numpy as np
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.sampling import grid_around
from AttGANRegistrationLib.reading.links import Link, is_iterative, stored_grid
from AttGANRegistrationLib.reading.resampling import covering, probes
from AttGANRegistrationLib.reading.routes import Route

_STEPS_ACROSS = 64
_STEPS_BETWEEN_KNOTS = 4


def own_domain(route: Route) -> Grid:
    """The domain of the most detailed link, as it lies at the start of the route."""
    domains = {place: domain for place, link in enumerate(route.links) if (domain := _domain(link))}
    if not domains:
        raise InputError(_("this kind of transform has no grid of its own; choose a fixed volume"))
    place = max(domains, key=lambda place: (route.links[place].IsA("vtkGridTransform"), np.prod(domains[place].shape)))
    before = Route(route.links[: place + is_iterative(route.links[place])])  # a stored domain is then at its far side
    back, domain = before.inverse(), domains[place]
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
