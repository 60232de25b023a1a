"""The padding around a cylindrical view is found, and nothing else is taken for it."""

import numpy as np
import pytest

from attgan import io
from attgan.geometry import Grid, Volume
from attgan.images.field_of_view import beyond_view
from attgan.pipeline.decisions.ct import bone_of
from engine.scenes import make_grid

GRID = make_grid(np.eye(3), (1.5, 1.5, 3), (150, 130, 120))
X, Y, Z = np.moveaxis(GRID.points(), -1, 0)
NOISE = np.random.default_rng(0).normal(0, 20, GRID.shape)
BODY = np.where(np.hypot(X / 90, Y / 45) < 1, 40.0, -1000)
VIEWS = {
    "cylinder": np.hypot(X, Y) < 60,
    "off centre and short": (np.hypot(X - 9, Y + 4) < 52) & (np.abs(Z) < 40),
    "wider than the grid": np.hypot(X, Y) < 73,
    "conical ends": np.hypot(X, Y) < np.minimum(60, 4 * (62 - np.abs(Z))),
    "tilted": (np.hypot(X - 0.04 * Z, Y) < 55) & (np.abs(Z + 0.04 * X) < 45),
}


@pytest.mark.parametrize("padding", [-3024, -1000, 0])
@pytest.mark.parametrize("view", VIEWS)
def test_the_padding_is_found(view, padding):
    found = beyond_view(Volume(np.where(VIEWS[view], BODY + NOISE, padding), GRID))
    assert np.array_equal(found, ~VIEWS[view])


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 0), (1, 2, 0)])
def test_the_axis_may_be_any_of_the_array(order):
    array = np.where(VIEWS["cylinder"], BODY + NOISE, -1000).transpose(order)
    found = beyond_view(Volume(array, Grid(array.shape, GRID.index_to_world[:, [*order, 3]])))
    assert np.array_equal(found, ~VIEWS["cylinder"].transpose(order))


def test_air_of_the_paddings_value_stays_in_view():
    found = beyond_view(Volume(np.where(VIEWS["cylinder"] & (BODY > 0), BODY + NOISE, -1000), GRID))
    assert found[~VIEWS["cylinder"]].all()
    assert not found[(np.hypot(X, Y) < 57) & (np.abs(Z) < 40)].any()


@pytest.mark.parametrize(
    "array",
    [
        BODY + NOISE,
        (np.sqrt(X**2 + Y**2 + Z**2) < 50) * (100 + NOISE),
        (np.hypot(X / 70, Y / 45) < 1) * (100 + NOISE),
        VIEWS["cylinder"] * 100.0,
        np.zeros(GRID.shape),
    ],
    ids=["unpadded", "ball", "oval", "drawn cylinder", "blank"],
)
def test_other_shapes_have_no_padding(array):
    assert beyond_view(Volume(array, GRID)) is None


def test_no_stripped_brain_or_head_has_any(shared_data):
    for path in [
        *shared_data.glob("brain/????.nii.gz"),
        *shared_data.glob("heads/*"),
        *shared_data.glob("train/IXI1??.nii.gz"),
    ]:
        assert beyond_view(io.read_volume(path)) is None, path.name


@pytest.mark.parametrize("shift", [-100, 0, 150])
def test_bone_is_found_whatever_the_shift_of_the_units(shift):
    bone = np.hypot(X, Y) < 12
    found = bone_of("fixed", Volume(np.where(bone, 500, BODY) + NOISE + shift, GRID))[0].array
    assert (found[bone].min(), found[~bone].mean() < 0.001) == (1, True)


def test_an_mr_scan_has_no_bone_to_find():
    assert bone_of("fixed", Volume(BODY + NOISE + 1000, GRID))[0] is None
