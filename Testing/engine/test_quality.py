"""Folds are found and repaired; overlap is counted."""

import numpy as np
import pytest
import torch

from attgan.images.metrics import dice_by_label
from attgan.kernels import Kernels, kernels_for
from attgan.kernels.bridge import to_tensor
from attgan.transforms.fold_repair import repair_folds
from attgan.transforms.jacobian import LEAST_JACOBIAN, count_folds, jacobian, least_determinant
from engine.scenes import smooth_field


def checkerboard():
    """Neighbours along the last axis swap places in every other cell, which central differences step over."""
    steps = np.zeros((3, 8, 8, 9), np.float32)
    steps[2] = 0.75 * (-1.0) ** np.indices((8, 8, 9)).sum(0)
    return steps


def test_g10_the_fold_count_finds_what_central_differences_miss():
    steps = checkerboard()
    np.testing.assert_allclose(jacobian(steps)[1:-1, 1:-1, 1:-1], 1)
    assert count_folds(least_determinant(steps)) == 7 * 7 * 8
    for kernels in (Kernels(torch.device("cpu")), kernels_for(torch.device("cpu"))):
        assert (kernels.least_determinant(to_tensor(steps)) == -0.5).all()
    assert least_determinant(repair_folds(steps)).min() >= LEAST_JACOBIAN


@pytest.mark.parametrize("shape", [(24, 20, 22), (1, 40, 36), (30, 25, 1), (3, 30, 30)], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_repair_leaves_no_fold_and_does_not_change_its_input(shape, seed):
    steps = smooth_field(shape, seed, 2.5 + seed)
    before = steps.copy()
    assert count_folds(least_determinant(steps)) > 0
    assert least_determinant(repair_folds(steps)).min() >= LEAST_JACOBIAN
    np.testing.assert_array_equal(steps, before)


def test_repair_is_local():
    steps = smooth_field((40, 40, 40), 0, 0.5)
    assert repair_folds(steps) is steps
    steps[0, 20, 20, 20] += 3
    moved = np.argwhere((repair_folds(steps) != steps).any(0))
    assert 0 < np.abs(moved - 20).max() <= 4


def test_a_mirrored_field_is_repaired_too():
    steps = np.zeros((3, 60, 6, 6), np.float32)
    steps[0] = -2 * np.arange(60)[:, None, None]
    assert least_determinant(repair_folds(steps)).min() >= LEAST_JACOBIAN


def test_a_cell_that_is_not_a_number_counts_as_folded_and_is_not_repaired():
    steps = np.zeros((3, 5, 5, 5), np.float32)
    steps[1, 2, 2, 2] = np.nan
    assert count_folds(least_determinant(steps)) == 8
    with pytest.raises(FloatingPointError):
        repair_folds(steps)


def test_dice():
    first, second = np.array([3, 3, 17, 17, 2035, 0]), np.array([3, 17, 17, 17, 0, 9])
    assert dice_by_label(first, second) == pytest.approx({3: 2 / 3, 17: 0.8, 2035: 0})
