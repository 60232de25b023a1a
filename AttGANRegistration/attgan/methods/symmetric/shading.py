"""Evens out a smooth gain between the scans: an MR bias field, or a cone beam's cupping.

Local correlation ignores a gain, but not its slope, which it takes for a small shift.
"""

from __future__ import annotations

import itertools

import torch
from torch import Tensor

from attgan.methods.symmetric.knots import Knots

_SIGMAS = (2, 1, 1)  # each blur works on what the last one left
# A blur's sigma in knots, and a polynomial's degree. Before the scans are aligned, a supple gain would absorb motion.
_FINE, _COARSE = (4, 6), (2, 2)


def even_shading(fixed: Tensor, moving: Tensor, weight: Tensor, knots: Knots, *, finest: bool) -> None:
    """In place; each image takes half of the correction."""
    sigma, degree = _FINE if finest else _COARSE
    shared = torch.minimum(fixed, moving).square_().mul_(weight)  # mostly bright tissue, and not its edges
    fixed_sums, moving_sums = knots.gather(shared * fixed), knots.gather(shared.mul_(moving))
    gain = _trend(fixed_sums, moving_sums, degree)
    for times in _SIGMAS:
        darker, brighter = knots.blur(times * sigma, fixed_sums * gain, moving_sums / gain) + 1e-8
        gain *= (brighter / darker).sqrt_()
    gain = knots.spread(gain[None])[0]
    fixed.mul_(gain)
    moving.div_(gain)


def _trend(fixed: Tensor, moving: Tensor, degree: int) -> Tensor:
    """The gain whose logarithm is a polynomial. A blur alone would flatten its slope where the anatomy ends."""
    places = [torch.linspace(-1, 1, size, device=fixed.device) for size in fixed.shape]
    a, b, c = (torch.stack([along**power for power in range(2 * degree + 1)]) for along in places)

    def moments(image: Tensor) -> Tensor:
        return (a @ (b @ (image @ c.T)).flatten(1)).flatten()

    side = 2 * degree + 1
    powers = [it for it in itertools.product(range(degree + 1), repeat=3) if sum(it) <= degree]
    terms = torch.tensor([(i * side + j) * side + k for i, j, k in powers], device=fixed.device)
    weights = moments(fixed + moving)
    normal = weights.index_select(0, (terms[:, None] + terms).flatten()).view(len(terms), -1)
    normal = normal + (1e-6 * weights[0] + 1e-12) * torch.eye(len(terms), device=fixed.device)
    # To first order, half the log ratio is the difference over the sum.
    found = torch.linalg.solve_ex(normal, moments(moving - fixed).index_select(0, terms))[0]
    factors = fixed.new_zeros(side**3).index_copy_(0, terms, found).view(side, side, side)
    return (a.T @ (b.T @ (factors @ c)).flatten(1)).view_as(fixed).clamp_(-1, 1).exp_()
