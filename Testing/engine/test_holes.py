"""Filling what a mask encloses."""

import numpy as np
import pytest
from scipy import ndimage

from attgan.images.holes import without_holes


@pytest.mark.parametrize("shape", [(9, 12, 14), (1, 20, 20), (20, 2, 20)], ids=str)
def test_holes_are_filled_as_scipy_fills_them(shape):
    mask = np.random.default_rng(0).random(shape) > 0.35
    np.testing.assert_array_equal(without_holes(mask), ndimage.binary_fill_holes(mask))
    np.testing.assert_array_equal(without_holes(mask, (1, 2)), [ndimage.binary_fill_holes(it) for it in mask])
