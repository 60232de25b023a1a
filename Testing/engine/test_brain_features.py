"""The perceptual network has a say on T1 brains, stripped or not, and on nothing else."""

import numpy as np
import pytest
import torch

from attgan import io
from attgan.geometry import Volume
from attgan.images.intensity import scale_intensities
from attgan.methods.grids import working_grid
from attgan.methods.pyramid import Pyramid
from attgan.phantom import make_pair
from attgan.pipeline.decisions.t1_brain import find_t1_brains
from engine.trainees import KERNELS


def seen_in(fixed, moving=None):
    fixed, moving = scale_intensities(fixed), scale_intensities(moving or fixed)
    pair = Pyramid.from_volumes(fixed, moving, working_grid(fixed, 2), KERNELS)
    return find_t1_brains(pair, np.eye(4), True, "supple", min(fixed.grid.shape))[0]


@pytest.mark.parametrize(
    ("name", "is_t1_brain"),
    [
        ("brain/1119.nii.gz", True),
        ("heads/t1.nii.gz", True),
        ("train/IXI329.nii.gz", True),
        ("heads/pd.nii.gz", False),
        ("liver/18_exhale.mha", False),
        ("lung/baseline.mha", False),
    ],
)
def test_real_scans(shared_data, name, is_t1_brain):
    assert (seen_in(io.read_volume(shared_data / name)) is not None) == is_t1_brain


def test_a_phantom_is_no_brain():
    assert seen_in(make_pair(64).inputs.fixed) is None


def test_one_image_of_another_contrast_rules_the_pair_out(shared_data):
    brain = io.read_volume(shared_data / "brain/1000.nii.gz")
    inverted = Volume(np.where(brain.array > 0, brain.array.max() - brain.array, 0), brain.grid)
    assert (seen_in(brain, inverted), seen_in(inverted, brain)) == (None, None)


def test_a_bias_field_hardly_changes_the_tissue_maps(shared_data):
    brain = io.read_volume(shared_data / "brain/1000.nii.gz")
    shaded = Volume(brain.array * np.linspace(0.7, 1.3, brain.grid.shape[1], dtype=np.float32)[:, None], brain.grid)
    brains = seen_in(brain, shaded)
    level, (plain, measured) = brains.finest, brains.brightness
    image = level.warp(np.eye(4), KERNELS.zero_field(level.grid.shape))
    reference = plain.with_tissue_maps(level.fixed, level.grid)[1:]
    own, borrowed = (torch.dist(it.with_tissue_maps(image, level.grid)[1:], reference, 1) for it in (measured, plain))
    assert own < 0.5 * borrowed
