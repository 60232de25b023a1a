"""The linear stage finds any turn, in any contrast."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from attgan.geometry import Grid, Volume, transform_points
from attgan.io import read_volume
from engine.bent_pair import run

TURNS = {"prone": (0, 0, 180), "feet first": (0, 180, 0), "on one side": (0, 0, 90), "odd": (70, -100, 40)}


@pytest.fixture(scope="module")
def heads(shared_data):
    """Two people, on voxels of 4 mm."""
    images = (read_volume(shared_data / f"train/{name}.nii.gz") for name in ("IXI012", "IXI013"))
    halved = ((it.array[::2, ::2, ::2], it.grid.index_to_world @ np.diag([2, 2, 2, 1])) for it in images)
    return [Volume(values, Grid(values.shape, matrix)) for values, matrix in halved]


@pytest.mark.parametrize(
    ("turn", "inverted"), [*((name, False) for name in TURNS), ("prone", True), ("odd", True)], ids=str
)
def test_another_head_ends_where_it_does_upright(heads, turn, inverted):
    fixed, moving = heads
    pose = np.eye(4)
    pose[:3] = np.column_stack([Rotation.from_rotvec(TURNS[turn], degrees=True).as_matrix(), (40, -300, 90)])
    values = (moving.array.max() - moving.array) * (moving.array > 0.05 * moving.array.max())
    turned = Volume(values if inverted else moving.array, Grid(moving.grid.shape, pose @ moving.grid.index_to_world))
    points = fixed.grid.centre + np.random.default_rng(0).uniform(-50, 50, (200, 3))
    upright, found = (run(fixed, it, method="rigid") for it in (moving, turned))
    misses = found.transform.forward(points) - transform_points(pose, upright.transform.forward(points))
    assert np.linalg.norm(misses, axis=1).mean() < 4
    assert any("was turned by" in notice for notice in found.report["notices"])
    assert not any("was turned by" in notice for notice in upright.report["notices"])
