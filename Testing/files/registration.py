"""A small registration result whose mapping is known by construction."""

import numpy as np
from scipy.spatial.transform import Rotation

from attgan.geometry import Field, Grid, Mapping, Transform, Volume
from attgan.job import Inputs, Points, Result
from files.samples import IJK_TO_RAS, placed, voxels

LINEAR = placed(Rotation.from_euler("y", 10, degrees=True).as_matrix() * 1.1, (3, 5, 7))
BEND = np.array([0.5, -1.0, 2.0])


def registration(ijk_to_ras=IJK_TO_RAS["oblique"], shape=(4, 5, 6), labels=True):
    """The forward mapping is LINEAR(x + BEND). The two images have different grids."""
    fixed = Volume(voxels(shape), Grid.from_ijk(shape, ijk_to_ras))
    moving = Volume(voxels((5, 3, 7)), Grid.from_ijk((5, 3, 7), IJK_TO_RAS["left-handed"]))

    def constant(vector, grid):
        return Field.from_millimetres(np.broadcast_to(vector, (*grid.shape, 3)), grid)

    transform = Transform(
        Mapping(LINEAR, constant(BEND, fixed.grid)),
        Mapping(np.linalg.inv(LINEAR), constant(-LINEAR[:3, :3] @ BEND, moving.grid)),
    )
    result = Result(
        transform,
        warped=fixed,
        jacobian=Volume(np.full(shape, 1.331, np.float32), fixed.grid),
        labels=Volume(voxels(shape, "uint16"), fixed.grid) if labels else None,
        points=Points(np.array([[1.0, 2, 3], [-4, 5, 6]]), ("apex", "é b")) if labels else None,
        report={"format_version": 1},
    )
    return Inputs(fixed, moving), result
