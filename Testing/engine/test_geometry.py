"""Grids, fields and mappings agree with each other in every orientation."""

import numpy as np
import pytest

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.methods import grids
from engine.scenes import ORIENTATIONS, make_grid, smooth_field

LINEAR = np.array([[1.1, 0.2, 0, 5], [-0.1, 0.9, 0, -3], [0, 0.1, 1, 40], [0, 0, 0, 1]])


@pytest.fixture(params=ORIENTATIONS)
def grid(request):
    return make_grid(*ORIENTATIONS[request.param], width=(15, 20, 24), centre=(30, -100, 7))


def test_a_field_survives_millimetres(grid):
    field = Field(smooth_field(grid.shape, 0, 2), grid)
    np.testing.assert_allclose(field.at(grid.points()), field.to_millimetres(), atol=1e-5)
    np.testing.assert_allclose(Field.from_millimetres(field.to_millimetres(), grid).steps, field.steps, atol=1e-5)


def test_the_displacement_is_the_mapping(grid):
    points = grid.points()
    for mapping in (Mapping(LINEAR), Mapping(LINEAR, Field(smooth_field(grid.shape, 0, 2), grid))):
        np.testing.assert_allclose(mapping.displacement(grid), mapping(points) - points, atol=1e-4)


def test_the_cubic_grid_covers_the_image_and_runs_superior_anterior_right(grid):
    cubic = grids.cubic_grid(grid, 1.1)
    np.testing.assert_allclose(cubic.axes.T @ cubic.axes, 1.21 * np.eye(3), atol=1e-9)
    assert (cubic.axes[[2, 1, 0], [0, 1, 2]] > 0.7).all()
    assert cubic.contains(grid.points()).all()


def test_a_large_image_is_worked_on_more_coarsely(grid):
    assert 600 < np.prod(grids.working_grid(Volume(np.ones(grid.shape), grid), most_voxels=1000).shape) <= 1000


@pytest.mark.parametrize("spacing", [0, np.nan])
def test_a_grid_without_a_size_is_refused(spacing):
    with pytest.raises(InputError, match="spacing"):
        Grid((4, 4, 4), np.diag([1, spacing, 1, 1]))
