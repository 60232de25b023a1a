"""Laws of geometry, composition, inversion and fold repair, on seeded random grids and fields."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation

from attgan.geometry import Field, Grid, Mapping, transform_points
from attgan.job import Points
from attgan.transforms.chain import Chain, Warp, field_warp, spline_warp, with_linear_part
from attgan.transforms.fold_repair import repair_folds
from attgan.transforms.jacobian import LEAST_JACOBIAN, count_folds, jacobian, least_determinant
from attgan.transforms.points import carry_points

KINDS = ("oblique", "left-handed", "anisotropic", "sheared", "single slice")


@pytest.fixture(params=[0, 1, 2, 6, 21])
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=KINDS)
def grid(request, random):
    kind, shape = request.param, random.integers(4, 11, 3)
    axes = Rotation.random(random_state=random).as_matrix() * random.uniform(0.8, 2, 3)
    if kind == "left-handed":
        axes[:, random.integers(3)] *= -1
    elif kind == "anisotropic":
        axes *= random.permutation([0.3, 1, 8])
    elif kind == "sheared":
        axes = axes @ (np.eye(3) + np.triu(random.uniform(-0.5, 0.5, (3, 3)), 1))
    elif kind == "single slice":
        shape[random.integers(3)] = 1
    return Grid(tuple(shape.tolist()), matrix_of(axes, random.uniform(-300, 300, 3)))


def matrix_of(axes, shift):
    return np.vstack([np.column_stack([axes, shift]), [0, 0, 0, 1]])


def affine(random):
    """Turned any way, stretched and sheared, and mirrored half of the time."""
    axes = Rotation.random(random_state=random).as_matrix() @ (np.eye(3) + random.uniform(-0.2, 0.2, (3, 3)))
    return matrix_of(axes * [random.choice([-1, 1]), 1, 1], random.uniform(-50, 50, 3))


def gentle_field(random, grid):
    """No slope is above 0.2, so it cannot fold."""
    steps = ndimage.gaussian_filter(random.normal(size=(3, *grid.shape)), (0, 1.5, 1.5, 1.5))
    steepest = max(np.abs(np.diff(steps, axis=axis)).max(initial=0) for axis in (1, 2, 3))
    steps[np.array(grid.shape) == 1] = 0
    return Field((0.2 * steps / steepest).astype(np.float32), grid)


def points_on(random, grid, margin=0.0):
    return transform_points(grid.index_to_world, random.uniform(-margin, np.array(grid.shape) - 1 + margin, (40, 3)))


def test_indices_and_points_undo_each_other(grid):
    assert_allclose(grid.index_of(grid.points()), np.moveaxis(np.indices(grid.shape), 0, -1), atol=1e-9)
    assert_allclose(grid.centre, grid.points().mean((0, 1, 2)))
    assert_array_equal(Grid.from_ijk(grid.shape, grid.ijk_to_ras).index_to_world, grid.index_to_world)


def test_a_grid_ends_half_a_voxel_past_its_outer_centres(grid):
    for axis, sign in itertools.product(range(3), (-1, 1)):
        edge, outwards = grid.points().take(0 if sign < 0 else -1, axis), sign * grid.axes[:, axis]
        assert grid.contains(edge + 0.49 * outwards).all()
        assert not grid.contains(edge + 0.51 * outwards).any()


def test_a_field_on_a_part_in_another_order_of_axes_keeps_its_millimetres(grid, random):
    start = random.integers(0, (np.array(grid.shape) + 1) // 2)
    stop, order = random.integers(start + 1, np.array(grid.shape) + 1), random.permutation(3)
    part, box = grid.part(start, stop), tuple(map(slice, start, stop))
    assert_allclose(part.points(), grid.points()[box])
    turned = Grid(tuple(part.shape[axis] for axis in order), part.index_to_world[:, [*order, 3]])
    assert_allclose(grid.part_under(turned).points(), part.points())
    field = Field(random.normal(size=(3, *turned.shape)).astype(np.float32), turned)
    assert_allclose(field.on_voxels_of(grid).to_millimetres()[box], field.at(part.points()), atol=1e-4)


def test_millimetres_survive_a_field(grid, random):
    vectors = random.normal(0, 5, (*grid.shape, 3))
    field = Field.from_millimetres(vectors, grid)
    assert_allclose(field.to_millimetres(), vectors, atol=1e-4)
    assert_allclose(field.at(grid.points()), vectors, atol=1e-4)


def test_the_displacement_on_any_grid_is_what_the_mapping_does(grid, random):
    mapping = Mapping(affine(random), gentle_field(random, grid))
    larger = grid.part(np.array([-1, 0, -2]), np.array(grid.shape) + 1)
    for target in (grid, larger, Grid(grid.shape, grid.index_to_world @ np.diag([0.7, 1.2, 1, 1]))):
        assert_allclose(target.points() + mapping.displacement(target), mapping(target.points()), atol=1e-3)


def test_a_linear_part_can_be_taken_out_of_a_saved_field(grid, random):
    mapping, points = Mapping(affine(random), gentle_field(random, grid)), points_on(random, grid, 5)
    saved = Field.from_millimetres(mapping.displacement(grid), grid)
    assert_allclose(with_linear_part(saved, mapping.linear)(points), mapping(points), atol=2e-3)


@pytest.mark.parametrize("is_ours", [False, True])
def test_matrices_round_a_field_compose_exactly(grid, random, is_ours):
    first, last, field = affine(random), affine(random), gentle_field(random, grid)
    warp = Warp(Mapping(affine(random), field), grid) if is_ours else field_warp(field, False, None)
    points = transform_points(np.linalg.inv(first), points_on(random, grid, 4 * is_ours))
    expected = transform_points(last, warp(transform_points(first, points)))
    chain = Chain((first,)).then(Chain((warp, last)))
    assert_allclose(chain(points), expected, atol=1e-9)
    assert_allclose(chain.as_mapping()(points), expected, atol=1e-3)


def bent_chain(random, grid):
    """A field of ours, a foreign one and a B-spline, each lying where the one before leads."""
    ours = Warp(Mapping(affine(random), gentle_field(random, grid)), grid)
    wider = grid.part(np.full(3, -6), np.array(grid.shape) + 6)
    landed = Grid(wider.shape, ours.linear @ wider.index_to_world)
    foreign = gentle_field(random, landed)
    coefficients = np.moveaxis(gentle_field(random, landed).to_millimetres(), -1, 0)
    return Chain((ours, field_warp(foreign, False, None), spline_warp(coefficients, landed, 3), affine(random)))


def test_a_chain_and_its_inverse_undo_each_other(grid, random):
    chain, points = bent_chain(random, grid), points_on(random, grid)
    assert_allclose(chain.inverted()(chain(points)), points, atol=0.02)
    assert_allclose(chain.inverted().inverted()(points), chain(points), atol=1e-6)
    carried, beyond = carry_points(chain, Points(chain(points[:3]), ("a", "b", "c")))
    assert_allclose(carried.positions, points[:3], atol=0.02)
    assert beyond == 0


def test_a_sampled_chain_equals_the_chain_at_every_voxel(grid, random):
    chain = bent_chain(random, grid)
    assert_allclose(chain.as_mapping(grid)(grid.points()), chain(grid.points()), atol=1e-3)
    inverse = Chain(chain.links[:1]).inverted().as_mapping()
    assert_allclose(chain.links[0](inverse(inverse.field.grid.points())), inverse.field.grid.points(), atol=5e-3)


def test_a_foreign_field_with_a_large_affine_in_it_is_inverted(grid, random):
    mapping, points = Mapping(affine(random), gentle_field(random, grid)), points_on(random, grid)
    warp = field_warp(Field.from_millimetres(mapping.displacement(grid), grid), False, None)
    assert_allclose(warp.inverted()(warp(points)), points, atol=0.02)


def test_the_determinant_of_a_linear_field_is_that_of_its_matrix(grid, random):
    slope = random.uniform(-0.6, 0.6, (3, 3)) * (np.array(grid.shape) > 1)
    in_world = grid.axes @ slope @ np.linalg.inv(grid.axes)
    steps = Field.from_millimetres((grid.points() - grid.centre) @ in_world.T, grid).steps
    assert_allclose(jacobian(steps), np.linalg.det(np.eye(3) + in_world), atol=1e-4)
    assert_allclose(least_determinant(steps), np.linalg.det(np.eye(3) + in_world), atol=1e-4)


def least_by_corners(steps):
    """From the landed corners of each cell, one at a time."""
    steps = np.broadcast_to(steps, (3, *np.maximum(steps.shape[1:], 2)))
    landed, cells = np.moveaxis(np.indices(steps.shape[1:]) + steps, 0, -1), np.array(steps.shape[1:]) - 1

    def at(corner):
        return landed[tuple(map(slice, corner, corner + cells))]

    corners, units = np.array(list(np.ndindex(2, 2, 2))), np.eye(3, dtype=int)
    edges = [np.stack([at(corner | unit) - at(corner & ~unit) for unit in units], -1) for corner in corners]
    return np.linalg.det(edges).min(0)


def test_repair_opens_every_fold_and_then_changes_nothing(grid, random):
    steps = ndimage.gaussian_filter(random.normal(0, 3, (3, *grid.shape)), (0, *[random.uniform(0, 0.7)] * 3))
    steps = steps.astype(np.float32)
    given = steps.copy()
    assert_allclose(least_determinant(steps), least_by_corners(steps), rtol=1e-4, atol=1e-3)
    assert count_folds(least_determinant(steps))
    repaired = repair_folds(steps)
    saved = Field.from_millimetres(Field(repaired, grid).to_millimetres(), grid).steps
    assert least_by_corners(saved).min() >= LEAST_JACOBIAN
    assert repair_folds(repaired) is repaired
    assert_array_equal(steps, given)


def test_repair_stays_near_the_fold(random):
    steps = gentle_field(random, Grid((40, 6, 6), np.eye(4))).steps
    steps[random.integers(3), 3, 3, 3] += 2.5
    repaired = repair_folds(steps)
    assert least_by_corners(steps).min() < 0 < LEAST_JACOBIAN <= least_by_corners(repaired).min()
    assert_array_equal(repaired[:, 14:], steps[:, 14:])
