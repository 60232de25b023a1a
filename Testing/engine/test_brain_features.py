"""The perceptual network has a say on brains of any contrast, stripped or not, and on nothing else."""

import numpy as np
import pytest
import torch

import attgan
from attgan import io
from attgan.geometry import Volume
from attgan.images.intensity import scale_intensities
from attgan.kernels.bridge import to_tensor
from attgan.methods.grids import working_grid
from attgan.methods.perceptual.features import PerceivedBrains
from attgan.methods.perceptual.network import load_perception
from attgan.methods.perceptual.tissue_maps import Brightness
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.trial import SMOOTHER
from attgan.methods.resampling import reduce_image
from attgan.phantom import make_pair
from attgan.pipeline.decisions.brains import find_brains
from engine.trainees import KERNELS


def seen_in(fixed, moving=None):
    fixed, moving = scale_intensities(fixed), scale_intensities(moving or fixed)
    pair = Pyramid.from_volumes(fixed, moving, working_grid(fixed, 2), KERNELS)
    return find_brains(pair, np.eye(4), True, "supple", min(fixed.grid.shape))[0]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("brain/1119.nii.gz", "T1"),
        ("heads/t1.nii.gz", "T1"),
        ("train/IXI329.nii.gz", "T1"),
        ("heads/pd.nii.gz", "another contrast"),
        ("liver/18_exhale.mha", "no brain"),
        ("liver/19_exhale.mha", "no brain"),
        ("lung/baseline.mha", "no brain"),
    ],
)
def test_real_scans(shared_data, name, kind):
    brains = seen_in(io.read_volume(shared_data / name))
    assert kind == ("no brain" if not brains else "T1" if brains.both_t1 else "another contrast")


def test_a_phantom_is_no_brain():
    assert seen_in(make_pair(64).inputs.fixed) is None


def test_the_same_classes_are_found_in_a_reversed_contrast(shared_data):
    brain = io.read_volume(shared_data / "brain/1000.nii.gz")
    brains = seen_in(brain, Volume(np.where(brain.array > 0, brain.array.max() - brain.array, 0), brain.grid))
    classes = next(iter(brains.classes.values()))
    assert not brains.both_t1
    assert torch.cosine_similarity(classes.fixed.flatten(), classes.moving.flatten(), 0) > 0.9


def test_a_bias_field_hardly_changes_the_tissue_maps(shared_data):
    brain = scale_intensities(io.read_volume(shared_data / "brain/1000.nii.gz"))
    grid, network = working_grid(brain, 2), load_perception(3, KERNELS.device)
    image = reduce_image(to_tensor(brain.array), brain.grid, grid, KERNELS)
    shaded = image * torch.linspace(0.7, 1.3, grid.shape[1])[:, None]
    plain, measured = (Brightness.measure(it, network.shares(it), grid, KERNELS) for it in (image, shaded))
    reference = plain.with_tissue_maps(image, grid)[1:]
    own, borrowed = (torch.dist(it.with_tissue_maps(shaded, grid)[1:], reference, 1) for it in (measured, plain))
    assert own < 0.5 * borrowed


def test_a_ct_is_not_shown_to_the_network(monkeypatch):
    monkeypatch.setattr("attgan.pipeline.decisions.brains.load_perception", None)
    pair = make_pair(64).inputs
    fixed, moving = (Volume(2000 * scale_intensities(it).array - 1000, it.grid) for it in (pair.fixed, pair.moving))
    decisions = attgan.register(fixed, moving, method="attgan", effort=0.1).report["decisions"]
    (evidence,) = (it["evidence"] for it in decisions if it["name"] == "brains")
    assert (evidence["size_of_a_head"], evidence["ct"]) == (True, True)
    assert evidence["deformation"] in SMOOTHER


def test_maps_that_serve_two_levels_are_weighted_once():
    shared, levels = torch.ones(3, 2, 2, 2), (object(), object())
    brains = PerceivedBrains({level: (torch.ones(3, 2, 2, 2), shared) for level in levels}, {}, True, False)
    first, second = (brains.take_images(level) for level in levels)
    assert all(torch.equal(first[0], stack) for stack in (first[1], *second))
    assert first[0].max() > 1
