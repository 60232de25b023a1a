"""Generated images on awkward grids, and ways to register them as a user does and to read the result with SimpleITK."""

import json

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from attgan import io
from attgan.cli.main import main
from attgan.geometry import Grid, Volume, transform_points
from attgan.phantom import anatomy

LPS = np.array([-1.0, -1.0, 1.0])

# Directions of i, j and k as columns, and their spacing.
ORIENTATIONS = {
    "RAS": (np.eye(3), (1.25, 1.25, 1.25)),
    "LAS": (np.diag([-1, 1, 1]), (1.25, 1.25, 1.25)),
    "LPS": (np.diag([-1, -1, 1]), (1.25, 1.25, 1.25)),
    "permuted": (np.eye(3)[:, [1, 2, 0]], (1.25, 1.25, 1.25)),
    "left-handed": (np.eye(3)[:, [2, 1, 0]], (1.25, 1.25, 1.25)),
    "oblique": (Rotation.from_rotvec(np.radians(30) * np.array([0.6, 0, 0.8])).as_matrix(), (0.7, 0.7, 3)),
}


def make_grid(directions, spacing, width=60, centre=(0, 0, 0)):
    sizes = np.maximum(np.round(np.asarray(width) / spacing), 1).astype(int)
    matrix = np.eye(4)
    matrix[:3, :3] = directions * np.array(spacing)
    matrix[:3, 3] = centre - matrix[:3, :3] @ (sizes - 1) / 2
    return Grid.from_ijk(sizes[::-1], matrix)


def picture(grid, mapping=lambda points: points, shrink=3.5):
    """The phantom, and its labels, seen through a mapping from this image's points to the phantom's.

    It is shrunk, so that fine voxels still make small images.
    """
    # Edges are 3 mm wide, as the thickest voxels are: a thinner one could not be located from the samples.
    image, labels = anatomy(shrink * mapping(grid.points()), edge=3 * shrink)
    return Volume(image, grid), Volume(labels, grid)


def bend(points):
    return points + 1.2 * np.sin(points[..., [1, 2, 0]] / 7) + (1.5, -2, 1)


def probes(count=300):
    """RAS points well inside the phantom."""
    return np.random.default_rng(0).uniform(-10, 10, (count, 3))


def register_files(folder, fixed, moving, *options):
    folder.mkdir(exist_ok=True)
    io.write_volume(fixed, folder / "fixed.nii.gz")
    io.write_volume(moving, folder / "moving.mha")
    arguments = [folder / "fixed.nii.gz", folder / "moving.mha", "-o", folder / "out", *options]
    assert main(["register", *map(str, arguments)]) == 0
    return folder / "out"


def read_report(out):
    return json.loads((out / "report.json").read_text())


def read_transform(path):
    return sitk.DisplacementFieldTransform(sitk.ReadImage(str(path), sitk.sitkVectorFloat64))


def move(transform, ras_points):
    return np.array([transform.TransformPoint(point) for point in (ras_points * LPS).tolist()]) * LPS


def centre_of(weights, grid):
    return transform_points(
        grid.index_to_world, np.indices(grid.shape).reshape(3, -1) @ weights.ravel() / weights.sum()
    )


def smooth_field(shape, seed, size, sigma=2.5):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, *shape)), (0, sigma, sigma, sigma))
    return (noise * size / noise.std()).astype(np.float32)
