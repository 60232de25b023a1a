"""The compiled twins equal the functions in numpy that they stand in for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from attgan.errors import NumbaFailure
from attgan.images.blocks import block_sums, shifted_products
from attgan.kernels.fused.twins import TWINS
from attgan.system.interpolation import interpolate
from attgan.system.twins import use_twins
from attgan.transforms.jacobian import least_determinant

SHAPES = [(7, 9, 35), (1, 6, 17), (6, 1, 5), (6, 5, 1)]


def both(function, *arguments):
    plain, returned = function(*arguments), []
    use_twins(
        {of: lambda *given, twin=twin: returned.append(twin(*given)) or returned[-1] for of, twin in TWINS.items()}
    )
    compiled = function(*arguments)
    use_twins({})
    assert returned
    assert all(it is not NotImplemented for it in returned)
    return compiled, plain


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::-1, :, ::-2]], ids=["whole", "reversed"])
def test_interpolation_is_equal_also_beyond_the_edges(shape, view):
    random = np.random.default_rng(0)
    images = random.uniform(0, 255, (2, *shape)).astype(np.float32)[view].swapaxes(1, 2)
    indices = random.uniform(-2, 12, (3, 40, 9))
    indices[:, 0], indices[:, 1, :2] = indices[:, 0].round(), (np.inf, -np.inf)
    assert_allclose(*both(interpolate, images, indices), atol=1e-11)


def test_a_point_or_a_neighbour_that_is_not_a_number_gives_none():
    images = np.ones((1, 4, 4, 4), np.float32)
    images[0, 0, 0, 0] = np.nan
    indices = np.array([[0.5, 2.5, np.nan], [0.5, 2.5, 1], [0.5, 2.5, 1]])
    assert_allclose(both(interpolate, images, indices), [[[np.nan, 1, np.nan]]] * 2)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_both_sum_the_products_of_each_block_at_each_offset(shape):
    first, second = np.random.default_rng(0).random((2, 5, *shape), np.float32)
    offsets, sizes = np.array([(0, 0, 0), (-2, 1, 0), (1, -1, 3), (0, 0, -2)]), np.minimum((2, 3, 4), shape)
    moved = (ndimage.shift(second, (0, *-offset), order=0) for offset in offsets)
    expected = [block_sums((first * it).sum(0), sizes) for it in moved]
    assert_allclose(both(shifted_products, first, second, offsets, sizes), [expected] * 2, rtol=1e-5)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_least_determinants_are_equal(shape):
    steps = np.random.default_rng(0).random((3, *shape), np.float32)
    assert_allclose(*both(least_determinant, steps), atol=1e-5)


def test_numpy_does_what_a_twin_leaves_or_fails_at(monkeypatch):
    def fail(*_):
        raise NumbaFailure

    steps = np.zeros((3, 2, 2, 2), np.float32)
    use_twins(TWINS)
    assert least_determinant(steps, mirrored=True).item() == -1
    monkeypatch.setattr("attgan.kernels.fused.determinants.least_determinant", fail)
    assert least_determinant(steps).item() == 1


def test_flat_cells_are_counted_alike():
    places = np.indices((9, 10, 11), np.float32)
    steps = np.einsum("a,b,bijk->aijk", *np.random.default_rng(0).random((2, 3), np.float32), places) - places
    plain = least_determinant(steps)
    use_twins(TWINS)
    np.testing.assert_array_equal(least_determinant(steps), plain)
