"""A generated pair with a known deformation: a brain-like shape with a folded cortex, ventricles and nuclei."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.job import Inputs, Points

_WIDTH = 192.0  # mm
_RADII = np.array([62.0, 76.0, 58.0])


@dataclass(frozen=True, eq=False)
class Phantom:
    inputs: Inputs
    truth: Mapping

    def error(self, mapping: Mapping) -> float:
        """The mean distance from the true mapping within the shape, in millimetres."""
        assert self.inputs.fixed_labels is not None
        points = self.inputs.fixed.grid.points()[self.inputs.fixed_labels.array > 0]
        return float(np.linalg.norm(mapping(points) - self.truth(points), axis=-1).mean())


def _waves(points: np.ndarray, wavelength: float, count: int, seed: int) -> np.ndarray:
    """Smooth noise of unit size that can be evaluated anywhere, so no image is ever interpolated."""
    random = np.random.default_rng(seed)
    total = np.zeros(points.shape[:-1], np.float32)
    coordinates = np.moveaxis(points, -1, 0).astype(np.float32, order="C")
    for direction, phase in zip(random.normal(size=(count, 3)), random.uniform(0, 2 * np.pi, count), strict=True):
        a, b, c = (direction * (2 * np.pi / wavelength / np.linalg.norm(direction))).tolist()
        total += np.sin(a * coordinates[0] + b * coordinates[1] + c * coordinates[2] + float(phase))
    return total * (2 / count) ** 0.5


def anatomy(points: np.ndarray, edge: float = 3) -> tuple[np.ndarray, np.ndarray]:
    """Intensities, with edges `edge` mm wide, and labels: 1 cortex, 2 white matter, 3 ventricles, 4 nuclei."""

    def within(centre: tuple[float, ...], radii: np.ndarray | tuple[float, ...]) -> np.ndarray:
        """About the depth, in mm, inside an ellipsoid and its mirror image."""
        mirrored = np.concatenate([np.abs(points[..., :1]), points[..., 1:]], -1)
        return (1 - np.linalg.norm((mirrored - centre) / radii, axis=-1)) * min(radii)

    depth = within((0, 0, 0), _RADII)
    folds = _waves(points, 24, 14, 1)
    layers = [
        (depth + 1.5 * folds - 1, 450),
        (depth + 7 * folds - 13, 800),
        (within((9, 6, 2), (6, 26, 11)), 150),
        (within((25, -4, -2), (8, 14, 10)), 580),
    ]
    image = np.zeros(depth.shape)
    labels = np.zeros(depth.shape, np.uint8)
    for label, (inside, brightness) in enumerate(layers, 1):
        image += (brightness - image) * np.clip(0.5 + inside / edge, 0, 1)
        labels[inside > 0] = label
    return (image * (1 + 0.06 * _waves(points, 17, 10, 2))).astype(np.float32), labels


def make_pair(size: int = 96) -> Phantom:
    """A pair of `size` voxels a side, with labels and landmarks."""
    ijk_to_ras = np.diag([_WIDTH / size] * 3 + [1])
    ijk_to_ras[:3, 3] = -(size - 1) / 2 * _WIDTH / size
    grid = Grid.from_ijk((size,) * 3, ijk_to_ras)
    points = grid.points()
    linear = np.array([[1.03, -0.1, 0.02, 4], [0.1, 0.97, 0, -5], [-0.02, 0.01, 1.01, 2], [0, 0, 0, 1]])
    vectors = 3.0 * np.stack([_waves(points, 95, 5, seed) for seed in (3, 4, 5)], -1)
    truth = Mapping(linear, Field.from_millimetres(vectors, grid))

    (fixed, fixed_labels), (moving, moving_labels) = anatomy(truth(points)), anatomy(points)
    for image, noise in zip((fixed, moving), np.random.default_rng(6).normal(0, 8, (2, *grid.shape)), strict=True):
        image += noise * (image > 50)
    marks = np.random.default_rng(7).uniform(-0.5, 0.5, (8, 3)) * _RADII
    names = tuple(f"P{number}" for number in range(1, len(marks) + 1))
    inputs = Inputs(
        fixed=Volume(fixed, grid, "fixed"),
        moving=Volume(moving, grid, "moving"),
        moving_labels=Volume(moving_labels, grid, "moving labels"),
        fixed_labels=Volume(fixed_labels, grid, "fixed labels"),
        moving_points=Points(truth(marks), names),
        fixed_points=Points(marks, names),
    )
    return Phantom(inputs, truth)
