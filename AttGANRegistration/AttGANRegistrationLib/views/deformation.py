"""The forward map of any transform, with its affine part taken out.

Slicer's own transform grid is drawn through an iterative inverse with the affine part in it: wrong at folds, and off
screen when the two volumes lie far apart.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, transform_points
from attgan.transforms.sampling import best_affine
from AttGANRegistrationLib.results import InspectionResult, RegistrationResult
from AttGANRegistrationLib.scene.resampling import probes
from AttGANRegistrationLib.scene.routes import Route
from AttGANRegistrationLib.scene.transforms import own_domain
from AttGANRegistrationLib.scene.volumes import read_grid
from AttGANRegistrationLib.scene.vtk_transforms import stored_grid

_PROBES_ACROSS = 20


class Deformation:
    """Takes points of the fixed image to where the bending alone puts them."""

    def __init__(self, result: InspectionResult, extent: Grid) -> None:
        self.extent = extent
        self._forward = Route.between(None, result.transform, share=True)
        # Only of our own transforms is it known that the field holds no affine part.
        is_ours = isinstance(result, RegistrationResult)
        self.affine = self._forward.matrix if is_ours else best_affine(self._forward, extent)
        self._undo_affine = np.linalg.inv(self.affine)
        # Folds lie between the voxels of the field, so the finest lines pass through those.
        fields = [stored_grid(link) for link in self._forward.links[:1] if link.IsA("vtkGridTransform")]
        self.lattice = min([*fields, extent], key=lambda grid: round(grid.spacing.min(), 4))
        points = probes(extent, _PROBES_ACROSS)
        self.reach = float(np.linalg.norm(self(points) - points, axis=-1).max())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if not points.size:
            return points
        # An affine that is baked into a field ends with the outer voxels, which would put hooks on the lines.
        indices = self.extent.index_of(points).clip(0, np.array(self.extent.shape) - 1)
        within = transform_points(self.extent.index_to_world, indices)
        return points + transform_points(self._undo_affine, self._forward(within)) - within


def can_be_drawn(result: InspectionResult) -> bool:
    return bool(result.transform and not result.transform.IsTransformToWorldLinear() and extent_of(result))


def deformation_of(result: InspectionResult) -> Deformation | None:
    """None if the transform is gone, or has been made unusable since it was inspected."""
    with suppress(InputError):
        if result.transform and (extent := extent_of(result)):
            return Deformation(result, extent)
    return None


def extent_of(result: InspectionResult) -> Grid | None:
    """The part of the world that the result is about."""
    with suppress(InputError):
        volume = result.warped or result.jacobian or result.fixed
        return read_grid(volume) if volume else own_domain(Route.between(None, result.transform))
    return None
