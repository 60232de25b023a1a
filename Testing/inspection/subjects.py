"""Small transforms and images whose figures are known by construction."""

import json
from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from attgan.geometry import Field, Grid, Mapping, Volume, transform_points
from attgan.inspection.measure import inspect
from attgan.inspection.subject import Subject
from attgan.phantom import make_pair

IDENTITY = Mapping(np.eye(4))
TURN = Rotation.from_rotvec(np.radians(30) * np.array([0.6, 0, 0.8])).as_matrix()
phantom = cache(lambda: make_pair(40))


def affine(matrix=None, shift=(0, 0, 0)):
    whole = np.eye(4)
    whole[:3, :3], whole[:3, 3] = np.eye(3) if matrix is None else matrix, shift
    return whole


def centred_grid(shape=(24, 26, 28), spacing=(1, 1, 1), directions=None):
    """Array axis n runs along column n of `directions`."""
    axes = (np.eye(3) if directions is None else directions) * np.array(spacing, float)
    return Grid(shape, affine(axes, -axes @ (np.array(shape) - 1) / 2))


def ball(grid, radius, centre=(0, 0, 0), value=1):
    return Volume((np.linalg.norm(grid.points() - centre, axis=-1) <= radius) * value, grid)


def baked(mapping, grid):
    """As a saved displacement image holds it: the linear part is inside the field."""
    return Mapping(np.eye(4), Field.from_millimetres(mapping(grid.points()) - grid.points(), grid))


def spiked(grid, spikes, linear=None):
    """Each voxel named is pushed along the last axis. Past 1, that folds the four cells ahead of it, to 1 - push."""
    steps = np.zeros((3, *grid.shape), np.float32)
    for index, push in spikes.items():
        steps[(2, *index)] = push
    return Mapping(np.eye(4) if linear is None else linear, Field(steps, grid))


def as_itk(array, grid):
    """Left in RAS, which resampling does not mind."""
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    image.SetSpacing(grid.spacing[::-1].tolist())
    image.SetDirection((grid.axes / grid.spacing)[:, ::-1].ravel().tolist())
    image.SetOrigin(grid.index_to_world[:3, 3].tolist())
    return image


def world(grid, index):
    return transform_points(grid.index_to_world, np.array(index, float))


def phantom_subject(**changes):
    inputs = phantom().inputs
    return Subject(**{"forward": phantom().truth, "fixed": inputs.fixed, "moving": inputs.moving, **changes})


def figures_of(subject, **options):
    """Also checks that they are strict JSON, made of plain Python types."""
    figures = inspect(subject, **options).figures
    assert repr(json.loads(json.dumps(figures, allow_nan=False))) == repr(figures)
    return figures


def flattened(value, path=""):
    """Nested figures as one dictionary, which `pytest.approx` can compare."""
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, part in parts for key, leaf in flattened(part, f"{path}/{name}").items()}
