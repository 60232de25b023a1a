"""The outline of a stripped brain was drawn by a tool, and differs between two scans by more than the brain does."""

from __future__ import annotations

from torch import Tensor

from attgan.kernels import taps
from attgan.methods.symmetric.halfway import Knots, Scan
from attgan.methods.symmetric.similarity import LocalNcc

_DOUBTED = 1e-5
_CONFIRMED = 0.03
_TOLERANCE, _REACH = 0.1, 8  # voxels between the outlines, on average over so many knots


def rim_of(fixed: Tensor, moving: Tensor, knots: Knots) -> Tensor:
    """1 within two voxels of either outline and beyond it, and 0 further in."""
    return knots.kernels.smooth((fixed * moving)[None], [taps.box(5)] * 3)[0].lt_(0.97)


def agreement_inside(fixed: Scan, moving: Scan, knots: Knots) -> float:
    """The mean local correlation well within both outlines."""
    one, other = (scan.seen(knots.voxels, knots.kernels.no_field(knots.voxels.shape)) for scan in (fixed, moving))
    if one.outline is None or other.outline is None:
        return 0.0
    inside = (1 - rim_of(one.outline, other.outline, knots)).mul_(one.known).mul_(other.known)
    return float(LocalNcc(one.values, other.values, inside, knots, either_sign=True).agreement)


def doubting(rim: Tensor) -> Tensor:
    """Each voxel's weight."""
    return 1 - (1 - _DOUBTED) * rim


def confirmed_rim(fixed: Tensor, moving: Tensor, rim: Tensor, knots: Knots) -> Tensor:
    """Some weight for the rim wherever matching the inside has brought the outlines together."""
    edge = knots.kernels.gradient(fixed + moving, rim).square_().sum(0).sqrt_().div_(2)
    surplus, steepness = knots.blur(_REACH, knots.gather(moving - fixed, rim), knots.gather(edge))
    apart = surplus.abs_() / (steepness + 1e-6) / _TOLERANCE
    return knots.spread((2 - 2 * apart).clamp_(0, 1).mul_(_CONFIRMED)[None])[0]
