"""The judge of rival fits, and the trial of stiffness that rests on it."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from attgan.geometry import Volume
from attgan.images.intensity import scale_intensities
from attgan.methods.estimate import Estimate
from attgan.methods.grids import working_grid
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.metrics.forces import summed_force
from attgan.methods.pyramid import Pyramid
from engine.bent_pair import GRID, MOVING, error, run
from engine.trainees import KERNELS


def texture(seed):
    return Volume(ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=GRID.shape), 1.2), GRID)


def finest(fixed, moving):
    fixed, moving = scale_intensities(fixed), scale_intensities(moving)
    return Pyramid.from_volumes(fixed, moving, working_grid(fixed), KERNELS).levels[-1]


def agreement(fixed, moving):
    return EdgeAgreement(finest(fixed, moving)).within_overlap(Estimate(np.eye(4)))


def test_edges_agree_fully_in_any_contrast_and_not_at_all_by_chance():
    image = texture(0)
    assert agreement(image, image) == pytest.approx(1, abs=1e-3)
    assert agreement(image, Volume(-image.array, GRID)) == pytest.approx(1, abs=0.01)
    assert agreement(image, Volume(np.abs(image.array), GRID)) > 0.6
    assert abs(agreement(image, texture(1))) < 0.03


def test_edges_that_only_one_image_has_deform_nothing():
    fixed, moving = (Volume(MOVING.array * (1 + 1.5 * texture(seed).array), GRID) for seed in (0, 1))
    result = run(fixed, moving, method="refine")
    decided = {it["name"]: it["value"] for it in result.report["decisions"]}
    assert decided["deformation"] in ("rigid", "affine")
    assert error(result, lambda points: points) < 0.4


def test_a_crushed_edge_of_the_grid_does_not_pull_the_field_in():
    level = finest(texture(0), texture(0))
    field = KERNELS.zero_field(level.grid.shape)
    field[0, -4:] = -0.8 * torch.arange(4.0).view(4, 1, 1)
    force = summed_force(level, np.eye(4), torch.zeros_like(level.fixed), 0.2, "mind")(field)
    assert force[0, -1, 1:-1, 1:-1].min() > 0  # outwards
    assert abs(force[0].sum()) < 1e-3 * force[0].abs().sum()
