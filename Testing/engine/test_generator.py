"""The default generator: its attention finds shifts, it is inverse-consistent, and its field is the result."""

import numpy as np
import pytest
import torch
from torch import nn

from attgan.job import no_tick
from attgan.kernels import Kernels, taps
from attgan.methods.gan.attention import NO_SHIFT, SHIFTS, shift_scores
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.halfway import Halfway
from attgan.methods.gan.inference import propose
from attgan.methods.gan.inputs import APPEARANCE_CHANNELS, describe
from attgan.methods.gan.loading import load_model
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.descent import Refinement
from attgan.methods.weights import SHIPPED_MODEL
from attgan.training import checkpoint
from engine.bent_pair import error, run
from engine.trainees import GRID, IMAGES, KERNELS, make_gan


def textures(*shape):
    return KERNELS.smooth(torch.rand(shape, generator=torch.Generator().manual_seed(0)), [taps.gaussian(0.7)] * 3)


def shipped():
    return load_model(SHIPPED_MODEL, "cpu").generators[0]


def shown(stacks):
    return describe(stacks, Halfway.still(GRID, KERNELS), torch.ones(GRID.shape))


@pytest.mark.parametrize("channels", [1, 3, APPEARANCE_CHANNELS - 1])
def test_swapping_the_images_reverses_the_update_whatever_the_weights(channels):
    torch.manual_seed(0)
    generator = Generator()
    for parameter in generator.parameters():
        nn.init.normal_(parameter, std=0.08)
    stacks = textures(2 * channels + 6, *GRID.shape)
    fields = Halfway(stacks[-3:], stacks[-6:-3], GRID, KERNELS)
    stacks, weight = stacks[:-6].unflatten(0, (2, -1)), torch.ones(GRID.shape)
    there = generator(describe(stacks, fields, weight)).update
    back = generator(describe(stacks.flip(0), fields.swapped(), weight)).update
    assert there.abs().mean() > 0.01
    torch.testing.assert_close(back, -there, atol=1e-4, rtol=0)


def test_two_registrations_in_opposite_directions_undo_each_other():
    def field(fixed, moving):
        levels = Pyramid.on_one_grid(fixed, moving, GRID, KERNELS).levels
        return list(propose(levels, np.eye(4), no_tick, generator=shipped()))[-1].estimate.field

    there, back = field(*IMAGES), field(*IMAGES.flip(0))
    inside = IMAGES[0] > 0.1
    assert there.norm(dim=0)[inside].mean() > 1
    assert KERNELS.compose(back, there).norm(dim=0)[inside].mean() < 0.03


@pytest.mark.parametrize("shift", [(0, 0, 0), (1, 0, 0), (0, -1, 1)])
def test_the_shipped_attention_finds_a_planted_shift(shift):
    image = (textures(1, *GRID.shape) - 0.5) * 2 + 0.5
    moved = image.roll([2 * step for step in shift], (1, 2, 3))  # it works at half the resolution
    found = shipped()(shown(torch.stack([image, moved]))).scores.argmax(0)[2:-2, 2:-2, 2:-2]
    assert (found == SHIFTS.index(shift)).float().mean() > 0.9


def test_the_attention_is_sure_where_there_is_something_to_match():
    image = (textures(1, *GRID.shape) - 0.5) * 2 + 0.5
    image[..., 14:] = 0
    sure = shipped()(shown(torch.stack([image, image]))).scores.softmax(0)[NO_SHIFT, 3:-3, 3:-3]
    assert sure[..., 2:5].mean() > 0.3
    assert sure[..., 10].max() < 0.06


def test_the_gradient_of_the_shifts_scores_is_right():
    features = torch.rand(2, 2, 2, 3, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(shift_scores, (features, Kernels(features.device)), fast_mode=True)


@pytest.fixture
def refined_levels(monkeypatch):
    """The spacings on which the last refinement of a run descended."""
    spacings, descend = [], Refinement.coarse_to_fine

    def watched(self, levels, *arguments):
        spacings[:] = [float(level.grid.spacing[0]) for level in levels]
        return descend(self, levels, *arguments)

    monkeypatch.setattr(Refinement, "coarse_to_fine", watched)
    return spacings


def test_a_sound_field_is_only_polished(refined_levels):
    result = run(method="attgan", search=False)
    assert result.report["generator"] == "used"
    assert refined_levels == [pytest.approx(result.report["working_spacing_mm"], 1e-3)]
    assert error(result) < 0.3


def test_an_untrained_generator_fails_its_check_and_the_full_refinement_takes_over(tmp_path, refined_levels):
    checkpoint.save_model(model := tmp_path / "untrained.safetensors", make_gan(), checkpoint.History(), {})
    result = run(model=str(model), search=False)
    assert result.report["generator"] == "dropped"
    assert any("failed its check" in notice for notice in result.report["notices"])
    assert len(refined_levels) > 1
    assert error(result) < 0.3
