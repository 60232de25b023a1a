"""Known changes planted in real scans: a loss of volume in a brain, and a cone-beam scan made from a CT.

Only scipy resamples here, and each true figure is computed from the planted map itself.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from attgan.geometry import Grid, Volume, transform_points

HIPPOCAMPI = {"right": 47, "left": 48}


def resampled(image, points, order, fill=0.0):
    """The image's values at RAS points."""
    places = np.moveaxis(image.grid.index_of(points), -1, 0)
    values = ndimage.map_coordinates(image.array.astype(np.float32), places, order=order, mode="nearest")
    return np.where(image.grid.contains(points), values, fill)


def jacobians(landed, grid):
    """Of a map that is given by where each voxel of the grid lands."""
    a, b, c = np.gradient(landed.astype(np.float32), axis=(0, 1, 2))
    return (np.cross(a, b) * c).sum(-1) / np.linalg.det(grid.axes)


def with_loss(image, region, loss, shape, order=3):
    """The image in which the region has lost that share of its volume.

    `scaled` shrinks everything. `fading` shrinks the region evenly, and fades to no motion within about 10 mm.
    `confined` changes the volume of nothing but the region: its surroundings only follow.
    """
    points = image.grid.points()
    steps = 0.01 * {"scaled": _scaling, "fading": _fading, "confined": _confined}[shape](points, region, image.grid)
    # The new image shows at each point what lay further out, so the region is smaller by that map's Jacobian.
    steps *= (1 / (1 - loss) - 1) / (jacobians(points + steps, image.grid)[region].mean() - 1)
    return Volume(resampled(image, points + steps, order).clip(0), image.grid)


def _scaling(points, region, _grid):
    return points - points[region].mean(0)


def _fading(points, region, grid):
    away = ndimage.distance_transform_edt(~region, grid.spacing)
    return _scaling(points, region, grid) * np.exp(-0.5 * (away / 5) ** 2)[..., None]


def _confined(_points, region, grid):
    waves = np.meshgrid(*(2 * np.pi * fft.fftfreq(size) for size in grid.shape), indexing="ij", sparse=True)
    source = fft.fftn(ndimage.gaussian_filter(region.astype(np.float32), 0.7))
    potential = source / np.maximum(sum(wave**2 for wave in waves), 1e-12)
    return np.stack([fft.ifftn(-1j * wave * potential).real for wave in waves], -1) @ grid.axes.T


def with_bias(image, seed, strength=0.3):
    """Under a smooth gain of up to about 1 +- `strength`."""
    coarse = np.random.default_rng(seed).uniform(-strength, strength, (4, 4, 4))
    return Volume(image.array * np.exp(ndimage.zoom(coarse, np.array(image.grid.shape) / 4)), image.grid)


class ConeBeam:
    """A cone-beam scan of a CT's anatomy on another day. `to_ct` takes each of its points to the CT."""

    def __init__(self, ct, seed=0, *, reach=8.0, radius=75.0, spacing=(2.0, 1.5, 1.5), noise=30.0, padding=-1000):
        self._random = random = np.random.default_rng(seed)
        self._centre = ct.grid.centre + random.uniform(-8, 8, 3)
        self._turn = Rotation.from_rotvec(random.uniform(-3, 3, 3), degrees=True).as_matrix()
        self._shift = random.uniform(-6, 6, 3)
        self._bumps = self._centre + random.uniform(-60, 60, (5, 3))
        self._pushes = reach * Rotation.random(5, random).apply([1, 0, 0])
        shape = tuple(int(it) for it in np.array([170, 2 * radius + 12, 2 * radius + 12]) / spacing)
        matrix = np.eye(4)
        matrix[:3, :3] = np.fliplr(np.diag(spacing[::-1] * np.array([-1, -1, 1])))
        matrix[:3, 3] = self._centre - matrix[:3, :3] @ (np.array(shape) - 1) / 2
        grid = Grid(shape, matrix)
        points = grid.points()
        out = np.linalg.norm((points - self._centre)[..., :2], axis=-1) / radius
        values = resampled(Volume(ct.array.clip(-1000), ct.grid), self.to_ct(points), 1, -1000)
        # Scatter darkens the middle and lowers the contrast.
        values = (values + 1000) * 0.92 * (1 - 0.15 * (1 - out**2)) - 1000 + 60 + random.normal(0, noise, shape)
        self.view = out <= 1
        self.scan = Volume(np.where(self.view, values, padding).round().astype(np.int16), grid)
        self.depth = np.minimum(radius * (1 - out), 85 - np.abs(points[..., 2] - self._centre[2]))  # mm from the edge

    def to_ct(self, points):
        moved = points.copy()
        for bump, push in zip(self._bumps, self._pushes, strict=True):
            moved += np.exp(-np.square(points - bump).sum(-1) / (2 * 35**2))[..., None] * push
        matrix = np.eye(4)
        matrix[:3] = np.column_stack([self._turn, self._centre - self._turn @ self._centre + self._shift])
        return transform_points(matrix, moved)

    def judge(self, ct, to_ct, jacobian_on_ct=None, jacobian_on_scan=None):
        """The field error in the view and within 8 mm of its edge, and the Jacobians of all bone."""
        points = self.scan.grid.points()
        truth = self.to_ct(points)
        units = resampled(ct, truth, 1, -3000)
        seen = self.view & (units > -1100)  # the rest of the view shows nothing of the CT
        misses = np.linalg.norm(to_ct(points) - truth, axis=-1)
        bone = jacobian_on_ct[ct.array > 200] if jacobian_on_scan is None else jacobian_on_scan[seen & (units > 200)]
        return {
            "mean_mm": misses[seen].mean(),
            "p95_mm": np.percentile(misses[seen], 95),
            "edge_mean_mm": misses[seen & (self.depth < 8)].mean(),
            "edge_p95_mm": np.percentile(misses[seen & (self.depth < 8)], 95),
            "bone_min": bone.min(),
            "bone_max": bone.max(),
        }
