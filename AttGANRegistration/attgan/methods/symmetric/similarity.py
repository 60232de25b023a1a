"""Local NCC of the two half-way images, once a smooth gain (a bias field, a cone beam's cupping) is evened out.

The cost is log(1 - r^2) of their local correlation r. It trusts each place as far as the scans agree there: noise and
artefacts pull weakly, clean edges firmly.

Local correlation ignores a gain, but not its slope, which it takes for a small shift. So the gain goes first.
"""

from __future__ import annotations

import itertools

import numpy as np
import torch
from torch import Tensor

from attgan.kernels.bridge import constant, to_array
from attgan.kernels.reference import VARIANCE_FLOOR
from attgan.methods.symmetric.halfway import Knots
from attgan.methods.symmetric.regulariser import PAIRS, Pull

_WINDOW = 2.0  # sigma, in knots
_LEAST_MISMATCH = 0.02  # so that no place is trusted without bound
_ENOUGH_VOXELS = 1_500_000  # to compare the sharpness on

_SIGMAS = (2, 1, 1)  # each blur works on what the last one left
# A blur's sigma in knots, and a polynomial's degree. Before the scans are aligned, a supple gain would absorb motion.
_FINE = (4, 6)
_COARSE = (2, 2)


class LocalNcc:
    """For each image, the cost's downhill slope by each voxel, and the root of its curvature."""

    def __init__(self, fixed: Tensor, moving: Tensor, weight: Tensor, knots: Knots, *, either_sign: bool) -> None:
        self._images = (fixed, moving)
        self._knots = knots
        f = fixed * weight
        m = moving * weight
        products = (knots.gather(first, second) for first, second in ((f, fixed), (m, moving), (f, moving)))
        sums = knots.blur(_WINDOW, *map(knots.gather, (weight, f, m)), *products)
        f_mean, m_mean, f_square, m_square, product = sums[1:] / (sums[0] + 1e-8)
        f_variance = (f_square - f_mean**2).clamp_(min=1e-7)
        m_variance = (m_square - m_mean**2).clamp_(min=1e-7)
        f_floored = f_variance + VARIANCE_FLOOR
        m_floored = m_variance + VARIANCE_FLOOR
        covariance = product - f_mean * m_mean
        both = (f_floored * m_floored).sqrt_()
        match = (covariance / both).clamp_(-1 if either_sign else 0, 1)
        self.agreement = (match.abs() * sums[0]).sum() / (sums[0].sum() + 1e-8)
        trust = match / (1 - match**2 + _LEAST_MISMATCH)
        # Each image is pulled towards its best prediction from the other, so equal images feel no force.
        cross = trust / both
        f_own = cross * covariance / f_variance
        m_own = cross * covariance / m_variance
        rests = cross * m_mean - f_own * f_mean, cross * f_mean - m_own * m_mean
        terms = knots.blur(_WINDOW, cross, f_own, m_own, *rests, trust.abs() / f_floored, trust.abs() / m_floored)

        def spread(term: Tensor) -> Tensor:
            return knots.spread(term[None])[0]

        cross = spread(terms[0])
        root = weight.sqrt()
        self._slopes = (
            (cross * m).addcmul_(spread(-terms[1]), f).addcmul_(spread(-terms[3]), weight),
            (cross * f).addcmul_(spread(-terms[2]), m).addcmul_(spread(-terms[4]), weight),
        )
        self._gains = spread(terms[5].sqrt()).mul_(root), spread(terms[6].sqrt().copysign_(terms[0])).mul_(root)

    def pull(self) -> Pull:
        gather, gradient, (fixed, moving) = self._knots.gather, self._knots.kernels.gradient, self._images
        force = torch.stack([*map(gather, gradient(moving, self._slopes[1]).sub_(gradient(fixed, self._slopes[0])))])
        edges = gradient(fixed, self._gains[0]).add_(gradient(moving, self._gains[1]))
        return Pull(force, torch.stack([gather(edges[a], edges[b]) for a, b in PAIRS]))

    def missing_blur(self) -> np.ndarray:
        """For each axis, the outer tap of a filter that the moving image should gain and the fixed one lose.

        Blur draws a curved edge inwards, so a sharper scan would pass for a change of volume.
        """
        some = slice(None, None, self._images[0].numel() // _ENOUGH_VOXELS + 1)  # planes
        by_fixed, by_moving, fixed_gain, moving_gain = (it[some] for it in (*self._slopes, *self._gains))
        slopes = []
        curvatures = []
        for axis in range(3):
            taps = [(1.0, -2.0, 1.0) if other == axis else (0.0, 1.0, 0.0) for other in range(3)]
            fixed, moving = (self._knots.kernels.smooth(image[None], taps)[0, some] for image in self._images)
            slopes.append((moving * by_moving).addcmul_(fixed, by_fixed, value=-1).sum())
            curvatures.append((fixed * fixed_gain).addcmul_(moving, moving_gain).flatten())
        bends = torch.stack(curvatures)
        return np.linalg.lstsq(to_array(bends @ bends.T), to_array(torch.stack(slopes)), rcond=1e-4)[0]


def even_shading(fixed: Tensor, moving: Tensor, weight: Tensor, knots: Knots, *, finest: bool) -> None:
    """In place; each image takes half of the correction."""
    sigma, degree = _FINE if finest else _COARSE
    shared = torch.minimum(fixed, moving).square_().mul_(weight)  # mostly bright tissue, and not its edges
    fixed_sums = knots.gather(shared, fixed)
    moving_sums = knots.gather(shared, moving)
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
    terms = constant(np.array(powers) @ (side**2, side, 1), fixed.device).long()
    weights = moments(fixed + moving)
    normal = weights.index_select(0, (terms[:, None] + terms).flatten()).view(len(terms), -1)
    normal = normal + (1e-6 * weights[0] + 1e-12) * torch.eye(len(terms), device=fixed.device)
    # To first order, half the log ratio is the difference over the sum.
    found = torch.linalg.solve_ex(normal, moments(moving - fixed).index_select(0, terms))[0]
    factors = fixed.new_zeros(side**3).index_copy_(0, terms, found).view(side, side, side)
    return (a.T @ (b.T @ (factors @ c)).flatten(1)).view_as(fixed).clamp_(-1, 1).exp_()
