"""How a radiotherapy dose is carried. Gray is energy per mass, so no value is scaled by the Jacobian."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, PointMap, Volume, at_right_angles, transform_points
from attgan.transforms.apply import share_left_out
from attgan.transforms.chain import EVERYWHERE, Chain, Link, Warp, with_linear_part
from attgan.transforms.invert import invert_points

_PROBES_ACROSS = 33
_LOW_DOSE = 0.1  # of the peak
_NOTICEABLE_SHARE = 0.01
_FOUND_MM = 0.5
_ROUNDING = 0.01  # voxels


def dose_values(values: np.ndarray) -> np.ndarray:
    """Floats wide enough for every value, with 0 for those that are not numbers."""
    return np.nan_to_num(values.astype(np.promote_types(values.dtype, np.float32)), copy=False, posinf=0, neginf=0)


def cut_warnings(subject: str, dose: Volume, grid: Grid, chain: Chain) -> list[str]:
    """For a dose that is put on a grid which was not made for it."""
    values = dose_values(dose.array)
    lost = share_left_out(Volume(values > _LOW_DOSE * values.max(), dose.grid), grid, chain)
    if lost == 1:
        raise InputError(f"{dose.name or subject}: this lands outside the dose grid; is that of another scan?")
    words = f"{subject} is cut by the dose grid: {lost:.0%} of its volume above a tenth of its peak lies outside."
    return [words] if lost > _NOTICEABLE_SHARE else []


def dose_grid(own: Grid, push: PointMap, target: Grid | None) -> Grid:
    """Voxels of the dose's own size over all the space where it lands, along the target's axes if there is one.

    `push` takes its points across, and gives NaN for one that it loses.
    """
    steps = np.indices((_PROBES_ACROSS,) * 3).reshape(3, -1).T / (_PROBES_ACROSS - 1)
    indices = steps[(steps % 1 == 0).any(1)] * own.shape - 0.5  # the outer faces
    landed = push(transform_points(own.index_to_world, indices))
    found = np.isfinite(landed).all(1)
    if found.mean() < 0.5:
        raise InputError("the transform cannot be inverted where the dose lies; repair its folds")
    fit = np.linalg.lstsq(np.insert(indices[found], 3, 1, axis=1), landed[found], rcond=None)[0].T
    matrix = np.eye(4)
    matrix[:3, :3] = _directions(fit[:, :3] / own.spacing, target) * own.spacing
    # Anchored on a voxel, so that a plain shift moves the very same values and keeps the peak.
    matrix[:3, 3] = fit @ (*np.array(own.shape) // 2, 1)
    lattice = Grid(own.shape, matrix)
    reached = lattice.index_of(landed[found]) + 0.5
    start = np.floor(reached.min(0) + _ROUNDING).astype(int)
    return lattice.part(start, np.maximum(np.ceil(reached.max(0) - _ROUNDING).astype(int), start + 1))


def dose_route(chain: Chain, own: Grid, target: Grid | None) -> tuple[Chain, Grid]:
    """The chain that pulls a dose, and the grid that it is pulled onto."""
    chain = replace(chain, links=tuple(map(_continued, chain.links)))
    pull = Chain(tuple(replace(link, gaps=None) if isinstance(link, Warp) else link for link in chain.links))

    def push(points: np.ndarray) -> np.ndarray:
        landed = invert_points(pull, points, pull.inverted()(points))  # far out, a stored inverse is only a guess
        return np.where(np.linalg.norm(pull(landed) - points, axis=-1, keepdims=True) < _FOUND_MM, landed, np.nan)

    return chain, dose_grid(own, push, target)


def _continued(link: Link) -> Link:
    """Another tool's field moves nothing beyond its grid, which would tear a dose at the edge of a small view."""
    if isinstance(link, Warp) and link.reach != EVERYWHERE and isinstance(link.smooth, Mapping) and link.smooth.field:
        return replace(link, smooth=with_linear_part(link.smooth.field, link.linear), reach=EVERYWHERE)
    return link


def _directions(carried: np.ndarray, target: Grid | None) -> np.ndarray:
    """At right angles, as DICOM needs. Each axis of the dose takes the target's that is nearest to it."""
    if target is None:
        return at_right_angles(carried)
    offered = at_right_angles(target.axes / target.spacing)
    cosines = carried.T @ offered
    rows, chosen = linear_sum_assignment(np.abs(cosines), maximize=True)
    return np.asarray(offered[:, chosen] * np.where(cosines[rows, chosen] < 0, -1, 1))
