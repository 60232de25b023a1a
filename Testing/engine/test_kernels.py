"""The Numba kernels equal the torch ones, and the torch ones equal outside references."""

import itertools

import numpy as np
import pytest
import torch
from scipy import ndimage
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._pytree import tree_map_only

from attgan.kernels import Kernels, kernels_for, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.kernels.fused import slabs
from attgan.kernels.gpu import GpuKernels
from attgan.kernels.penalties import Stiffness
from attgan.kernels.reference import ForceTerms
from attgan.methods.unfolding import without_folds
from attgan.transforms import jacobian
from attgan.transforms.fold_repair import SAFE_JACOBIAN, repair_folds
from engine.scenes import smooth_field

CPU = torch.device("cpu")
TORCH, NUMBA = Kernels(CPU), kernels_for(CPU)
SHAPES = [(13, 18, 21), (1, 17, 12), (11, 1, 9), (10, 14, 1), (2, 3, 40), (37, 35, 32)]
MATRIX = np.array([[1.05, 0.1, 0, -0.7], [-0.1, 0.95, 0.03, 1.2], [0.02, 0, 1.1, -0.4], [0, 0, 0, 1]])


def arguments(shape):
    fixed, warped = (to_tensor(image) for image in np.random.default_rng(0).random((2, *shape)))
    field, wild = to_tensor(smooth_field(shape, 1, 0.4)), to_tensor(smooth_field(shape, 2, 4, sigma=1))
    stacks = [to_tensor(stack) for stack in np.random.default_rng(1).random((2, 3, *shape))]
    layers = [to_tensor(np.random.default_rng(2).normal(0, 0.1, size)) for size in ((2, 16, 7, 2, 2, 2), (2, 16))]
    return {
        "inside": ((9, 8, 11), wild, MATRIX),
        "even_out": (field.clone(), wild, MATRIX),
        "rotate": (wild, MATRIX),
        "match": (fixed, warped, taps.box(5), 0.01),
        "force": (*stacks, 2 * field, fixed, ForceTerms(taps.box(5), 0.3), None),
        "sample": (wild, wild.flip(0), MATRIX),
        "sample_together": ([(fixed[None], wild, MATRIX), (wild, field, np.eye(4))],),
        "warp": (fixed, wild, MATRIX),
        "resample": (wild, (7, 9, 8), MATRIX),
        "regrid": (wild, (7, 9, 8), MATRIX),
        "shift_distances": (*stacks, (1, 0, 2)),
        "difference_pull": (*stacks, fixed),
        "direction": (field.clone(), 0.05),
        "enlarge": (wild, [2 * size - 1 for size in shape]),
        "patches": ([wild[None], fixed[None, None], stacks[0][None]], *layers),
        "cheapest_shifts": (torch.cat([*stacks, stacks[0] ** 2]), (1, 0, 1), wild / 4, 0.2),
        "joint_counts": (1.2 * fixed, warped - 0.1, stacks[0][0], 8, 2),
        "look_up": (torch.arange(64.0).view(8, 8), 1.2 * fixed, warped - 0.1),
        "halved": (fixed, warped),
        "compose": (wild, field),
        "smooth": (wild, [taps.gaussian(1.7), taps.gaussian(0), taps.box(3)]),
        "gradient": (fixed, warped),
        "correlation": (fixed, warped, taps.box(5), 0.01),
        "jacobian": (field,),
        "least_determinant": (wild / 4,),
    }


def test_numba_is_the_default_on_a_cpu_and_torch_on_a_gpu():
    assert NUMBA.name == "numba"
    assert kernels_for(torch.device("cuda")).name == "torch"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kernel", arguments((4, 4, 4)))
def test_numba_equals_torch(kernel, shape):
    ours, theirs = (getattr(kernels, kernel)(*arguments(shape)[kernel]) for kernels in (NUMBA, TORCH))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_gpus_kernels_equal_the_reference(shape):
    ours, field = GpuKernels(CPU), arguments(shape)["jacobian"][0]
    for kernel in (*arguments(shape), "advect", "by_update"):
        results = (getattr(it, kernel)(*arguments(shape).get(kernel, (field, field / 3))) for it in (ours, TORCH))
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4, msg=kernel)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("window", [None, taps.box(9)], ids=["alone", "beside correlation"])
def test_the_force_is_equal_with_another_metric_and_a_barrier(shape, window):
    fixed, warped, field, weight, *_ = arguments(shape)["force"]
    given = (fixed, warped, 3 * field, weight, ForceTerms(window, 0.3, 0.01, 0.5), fixed[1] - 0.5)
    torch.testing.assert_close(NUMBA.force(*given), TORCH.force(*given), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("shape", [*SHAPES, (1, 1, 9)], ids=str)
@pytest.mark.parametrize("factor", [1, 0.6, 2.2])
def test_separable_matrices_are_a_product_along_each_axis(shape, factor):
    stack = smooth_field(shape, 2, 4)
    matrices = [np.random.default_rng(it).normal(0, 0.2, (round(factor * it), it)) for it in shape]
    matrices = [np.eye(1) if it.size == 1 else np.triu(np.tril(it, 9), -9) for it in matrices]
    expected = np.einsum("cijk,xi,yj,zk->cxyz", stack, *matrices, optimize=True)
    in_slices = np.einsum("cijk,yj,zk->ciyz", stack, *matrices[1:], optimize=True)
    for kernels, (given, wanted) in itertools.product(
        (NUMBA, TORCH), [(matrices, expected), (matrices[1:], in_slices)]
    ):
        found = kernels.separable([to_tensor(matrix) for matrix in given])(to_tensor(stack))
        np.testing.assert_allclose(to_array(found), wanted, atol=1e-4)


def test_any_team_of_threads_gives_the_same_values(monkeypatch):
    given, usual = arguments((37, 35, 64)), torch.get_num_threads()
    found = []
    try:
        for fork, threads in ((slabs._FORK, 1), (slabs._FORK, 6), (0, 3)):  # without a fork, as beyond Linux
            monkeypatch.setattr(slabs, "_FORK", fork)
            torch.set_num_threads(threads)
            opened = without_folds(given["sample"][0] / 6, NUMBA, lambda: None)
            found.append((NUMBA.force(*given["force"]), NUMBA.joint_counts(*given["joint_counts"]), *opened))
    finally:
        torch.set_num_threads(usual)
    assert found[0][-1] > 0
    torch.testing.assert_close(found[1:], found[:1] * 2, atol=0, rtol=0)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_advance_is_equal_over_several_steps(shape):
    ours, theirs = torch.zeros(4, *shape), torch.zeros(4, *shape)
    for count in range(1, 5):
        given = (to_tensor(smooth_field(shape, 9, 1)), to_tensor(smooth_field(shape, count, 0.1)), taps.gaussian(1.7))
        torch.testing.assert_close(NUMBA.advance(*given, ours, count, 0.5), TORCH.advance(*given, theirs, count, 0.5))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("sigmas", [(0.6, 0.6, 0.6), (0.8, 0.8, 0.8), (0, 1, 6)], ids=str)
def test_smoothing_is_equal_with_short_taps_and_with_taps_wider_than_the_image(shape, sigmas):
    given = (arguments(shape)["smooth"][0], [taps.gaussian(sigma) for sigma in sigmas])
    torch.testing.assert_close(NUMBA.smooth(*given), TORCH.smooth(*given))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_linear_stages_sums_and_the_nearest_voxels_are_equal(shape):
    fixed, warped, weight = (to_tensor(image) for image in np.random.default_rng(0).random((3, *shape)))
    for kernel, more in (("pair_products", ()), ("change_products", (7.5,))):
        ours, theirs = (getattr(kernels, kernel)(fixed, warped, weight, *more) for kernels in (NUMBA, TORCH))
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * theirs.max())
    given = arguments(shape)["inside"]
    np.testing.assert_array_equal(NUMBA.nearest(*given), TORCH.nearest(*given))


@pytest.mark.parametrize("shape", [*SHAPES, (3, 4, 16)], ids=str)
@pytest.mark.parametrize("scales", [(0.5, 0.5, 0.5), (2.3, -1, 0.4), (1, 1, -3)], ids=str)
def test_resampling_along_the_axes_is_equal_also_beyond_the_edges(shape, scales):
    matrix = np.diag([*scales, 1.0])
    matrix[:3, 3] = -1.3, 6, 9.25
    given = (arguments(shape)["smooth"][0], (9, 12, 35), matrix)
    torch.testing.assert_close(NUMBA.resample(*given), TORCH.resample(*given), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("channels", [3, 5, 7, 8, 9])
def test_a_stack_laid_out_for_sampling_has_the_same_values_and_so_has_any_part_of_it(shape, channels):
    stack = to_tensor(np.random.default_rng(0).random((channels, *shape)))
    laid_out, where = NUMBA.for_sampling(stack), arguments(shape)["sample"][1:]
    assert torch.equal(laid_out, stack)
    for part in (slice(None), slice(1), slice(1, None)):
        torch.testing.assert_close(
            NUMBA.sample(laid_out[part], *where), TORCH.sample(stack[part], *where), atol=1e-4, rtol=0
        )


def test_each_image_gets_each_first_layer_as_a_plain_convolution_gives_it():
    batch, (_, weights, biases) = (
        torch.linspace(0, 99, 2 * 7 * 4 * 8 * 20).sin().view(2, 7, 4, 8, 20),
        arguments((4, 4, 4))["patches"],
    )
    plain = [torch.conv3d(image, *layer, stride=2) for image in batch for layer in zip(weights, biases, strict=True)]
    for kernels in (NUMBA, TORCH):
        torch.testing.assert_close(kernels.patches(batch.split(3, 1), weights, biases), torch.stack(plain))


def test_shift_distances_compare_each_voxel_with_the_one_at_that_shift():
    first, second = np.random.default_rng(0).random((2, 2, 4, 5, 6))
    distances = to_array(TORCH.shift_distances(to_tensor(first), to_tensor(second), (1, 0, 2)))
    for found, shift in zip(distances, itertools.product((-1, 0, 1), [0], range(-2, 3)), strict=True):
        moved = ndimage.shift(second, (0, *np.negative(shift)), order=0)
        np.testing.assert_allclose(found, np.square(first - moved).sum(0), atol=1e-5)


def test_the_result_does_not_depend_on_the_number_of_threads(monkeypatch):
    shape, results = (70, 33, 35), []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        given = {**arguments(shape), "invert": (to_tensor(smooth_field(shape, 3, 0.6)), (66, 40, 30), MATRIX)}
        results.append([getattr(NUMBA, kernel)(*parts) for kernel, parts in given.items()])
    torch.testing.assert_close(*results, atol=0, rtol=0)


@pytest.mark.parametrize("kernels", [NUMBA, TORCH], ids=lambda kernels: kernels.name)
def test_nudging_opens_folds_and_moves_less_than_smoothing(kernels):
    field = smooth_field((20, 24, 37), 5, 1.1, sigma=2)
    least = jacobian.least_determinant(field)
    nudged = field.copy()
    moved = torch.zeros(field.shape[1:], dtype=torch.bool)
    kernels.nudge_open(to_tensor(nudged), to_tensor(least), SAFE_JACOBIAN, moved, lambda: None)
    np.testing.assert_array_equal(to_array(moved, torch.bool), (nudged != field).any(0))
    assert least.min() < -0.2 < SAFE_JACOBIAN - 1e-4 < jacobian.least_determinant(nudged).min()
    assert np.abs(nudged - field).sum() < 0.5 * np.abs(repair_folds(field) - field).sum()


@pytest.mark.parametrize("within_slices", [pytest.param(False, marks=pytest.mark.thorough), True])
def test_a_block_that_is_smoothed_open_has_its_moved_voxels_counted(within_slices):
    steps = np.zeros((3, 12, 61, 80), np.float32)
    steps[2, :, 5:55, 15:65] = -2 * (np.arange(50) - 24.5) * np.linspace(0.9, 1, 12)[:, None, None]
    field, moved = without_folds(to_tensor(steps.copy()), NUMBA, lambda: None, within_slices=within_slices)
    assert NUMBA.least_determinant(field).min() >= jacobian.LEAST_JACOBIAN
    assert moved == np.count_nonzero((to_array(field) != steps).any(0))
    assert not (within_slices and field[0].any())


def test_the_fold_check_passes_no_cell_with_a_corner_that_is_not_a_number():
    field = torch.zeros(3, 4, 5, 20)
    field[1, 2, 2, 16] = torch.nan
    assert NUMBA.least_determinant(field).isnan().sum() == 8


@pytest.mark.parametrize("kernels", [TORCH, NUMBA], ids=["torch", "numba"])
@pytest.mark.parametrize("shape", [*SHAPES[:2], SHAPES[-1]], ids=str)
def test_the_inverse_leads_back_to_each_voxel(kernels, shape):
    field = to_tensor(smooth_field(shape, 3, 0.6, sigma=3))
    assert TORCH.least_determinant(field).min() > 0.2
    landed = TORCH.positions(inverse := kernels.invert(field, (29, 30, 25), MATRIX), MATRIX)
    target = TORCH.positions(torch.zeros_like(inverse), MATRIX)
    assert (landed + TORCH.sample(field, inverse, MATRIX) - target).norm(dim=0).max() < 0.006


@pytest.mark.parametrize("kernel", [*arguments((4, 4, 4)), "advance", "invert"])
def test_torch_kernels_stay_on_their_device_and_never_ask_it_for_a_value(kernel):
    """A fake tensor refuses to meet one of another device, and holds no values."""
    field = torch.zeros(3, 6, 7, 8)
    given = {
        **arguments((6, 7, 8)),
        "advance": (field, field, taps.gaussian(1), torch.zeros(4, 6, 7, 8), 1, 0.5),
        "invert": (field, (4, 4, 4), MATRIX),
    }
    with FakeTensorMode():
        moved = tree_map_only(torch.Tensor, lambda part: torch.empty(part.shape, device="meta"), given[kernel])
        assert getattr(Kernels(torch.device("meta")), kernel)(*moved)[0].device.type == "meta"


def test_warp_and_smooth_equal_scipy():
    image, field, _ = arguments(SHAPES[0])["warp"]
    positions = np.einsum("ab,b...->a...", MATRIX[:3, :3], np.indices(image.shape) + to_array(field))
    expected = ndimage.map_coordinates(
        to_array(image), positions + MATRIX[:3, 3, None, None, None], order=1, mode="nearest"
    )
    np.testing.assert_allclose(to_array(TORCH.warp(image, field, MATRIX)), expected, atol=1e-5)
    expected = ndimage.gaussian_filter(to_array(image), 1.7, mode="nearest", radius=5)
    np.testing.assert_allclose(to_array(TORCH.smooth(image[None], [taps.gaussian(1.7)] * 3)[0]), expected, atol=1e-5)


def test_the_correlations_slope_equals_autograd_away_from_the_edges():
    fixed, warped, *options = arguments(SHAPES[0])["correlation"]
    match, slope = TORCH.correlation(fixed, warped.requires_grad_(), *options)
    match.sum().backward()
    torch.testing.assert_close(slope[2:-2, 2:-2, 2:-2], warped.grad[2:-2, 2:-2, 2:-2], atol=1e-5, rtol=1e-4)


def test_advect_is_compose_where_the_field_is_linear():
    field = TORCH.positions(TORCH.zero_field(SHAPES[0]), MATRIX - np.eye(4))
    update = to_tensor(smooth_field(SHAPES[0], 2, 0.2))
    inner = np.s_[:, 1:-1, 1:-1, 1:-1]
    torch.testing.assert_close(TORCH.advect(field, update)[inner], TORCH.compose(field, update)[inner])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kernel", ["jacobian", "least_determinant"])
def test_determinants_equal_the_numpy_ones(kernel, shape):
    field = smooth_field(shape, 4, 1)
    ours = to_array(getattr(NUMBA, kernel)(to_tensor(field)))
    np.testing.assert_allclose(ours, getattr(jacobian, kernel)(field), atol=1e-5)


def test_a_position_that_is_not_a_number_reads_inside_the_image():
    image, field, _ = arguments(SHAPES[0])["warp"]
    field[:, 3, 4, 5], field[:, 5, 5, 5] = torch.nan, torch.inf
    assert NUMBA.warp(image, field, MATRIX).isfinite().all()


@pytest.mark.parametrize("shape", [(17, 12), (2, 9), (7, 9, 8)], ids=str)
@pytest.mark.parametrize("easing", [0, 25])
def test_the_mismatch_slope_equals_autograds(shape, easing):
    random = torch.Generator().manual_seed(0)
    fixed, moving, weight = (torch.rand(*size, *shape, generator=random) for size in ((6, 2), (3, 2), (6,)))
    field = 3 * torch.randn(6, len(shape), *shape, generator=random)  # many land outside
    given = (fixed, moving, weight, field, easing)
    torch.testing.assert_close(NUMBA.mismatch_slope(*given), TORCH.mismatch_slope(*given), atol=1e-4, rtol=1e-4)


def test_the_penalty_slope_equals_autograds_also_where_cells_fold():
    given = (2 * torch.randn(5, 2, 9, 7, generator=torch.Generator().manual_seed(0)), 4.0, Stiffness(0.1, 2, 0.3, 0.05))
    slope, sizes = NUMBA.penalty_slope(*given)
    assert (sizes.min() < 0, sizes.max() > 2) == (True, True)
    torch.testing.assert_close((slope, sizes), TORCH.penalty_slope(*given), atol=1e-4, rtol=1e-4)


def test_memory_is_reused_only_when_nothing_shows_it_any_more():
    field = torch.ones(3, 4, 5, 6)
    with NUMBA.reusing_memory():
        view = to_array(NUMBA.rotate(field, 2 * np.eye(4))[1])[2:]
        dropped = NUMBA.rotate(field, 3 * np.eye(4)).data_ptr()
        assert NUMBA.rotate(field, 4 * np.eye(4)).data_ptr() == dropped
    assert (view == 2).all()
