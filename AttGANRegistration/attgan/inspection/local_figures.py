"""The Jacobian, the folds and the errors within one part of the grid: a structure, or the whole anatomy."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from attgan.geometry import Volume, transform_points
from attgan.images.resample import read_at
from attgan.inspection.metrics import misses
from attgan.inspection.placing import Region, Structure
from attgan.inspection.sample import Sample
from attgan.inspection.subject import Subject

_TRIPS_IN_ALL = 250_000
_TRIPS_OF_EACH = (2000, 20_000)


@dataclass(frozen=True, eq=False)
class Survey:
    """What was measured over the whole grid."""

    subject: Subject
    jacobian: Volume
    folds: Volume | None
    overall: np.ndarray  # the affine that is nearest to the mapping
    landmark_errors: np.ndarray

    def within(self, structure: Structure, structure_count: int) -> dict[str, Any]:
        region = structure.regions[0]
        errors = self.landmark_errors
        return {
            **_jacobian_range(region.values(self.jacobian.array)),
            "folded_cells": int(np.count_nonzero(read_at(region.codes, self._folded, 0, 0) == region.code)),
            **_mean_and_max("inverse_error", self._inverse_errors(region, structure_count)),
            **_mean_and_max("landmark_error", errors[structure.landmarks] if errors.size else errors),
        }

    def whole_image(self, sample: Sample, figures: dict[str, Any]) -> dict[str, Any]:
        """A row like a structure's. Its Jacobian is of every voxel whose nearest sample is anatomy, masked or not."""
        nearest = (
            np.rint((np.arange(size) - pick.start) / pick.step).astype(int).clip(0, count - 1)
            for size, pick, count in zip(self.jacobian.grid.shape, sample.picks, sample.grid.shape, strict=True)
        )
        counted = sample.anatomy | sample.masked
        for axis, indices in enumerate(nearest):
            counted = counted.take(indices, axis)
        errors = ("landmark_error_mm", "landmark_error_max_mm", "inverse_error_mm", "inverse_error_max_mm")
        return {
            **dict.fromkeys(("dice", "hd95_mm", "mean_surface_distance_mm", "max_surface_distance_mm")),
            **_jacobian_range(self.jacobian.array[counted]),
            "folded_cells": figures["folded_cells_in_anatomy"] or figures.get("inverse_folded_cells_in_anatomy", 0),
            **{key: figures.get(key) for key in errors},
            "flags": [],
        }

    @cached_property
    def _folded(self) -> np.ndarray:
        """The centres of the folded cells, as indices of the grid shaped [3, count]."""
        if self.folds is None:
            return np.empty((3, 0))
        return transform_points(self.folds.grid.index_to_index(self.jacobian.grid), np.argwhere(self.folds.array)).T

    def _inverse_errors(self, region: Region, structure_count: int) -> np.ndarray:
        """At the structure's own voxels, since the whole image's sample may miss a small one."""
        if region.box is None:
            return np.empty(0)
        mask = region.mask(region.box)
        most = int(np.clip(_TRIPS_IN_ALL // structure_count, *_TRIPS_OF_EACH))
        if len(voxels := np.flatnonzero(mask)) > most:
            voxels = np.sort(np.random.default_rng(0).choice(voxels, most, replace=False))
        indices = np.column_stack(np.unravel_index(voxels, mask.shape)) + np.array([span.start for span in region.box])
        points = transform_points(self.jacobian.grid.index_to_world, indices)
        errors = misses(self.subject, points, self.subject.forward(points), self.overall)
        return errors[~np.isnan(errors)]


def _jacobian_range(values: np.ndarray) -> dict[str, float | None]:
    found = map(float, (values.min(), values.mean(dtype=float), values.max())) if values.size else [None] * 3
    return dict(zip(("jacobian_min", "jacobian_mean", "jacobian_max"), found, strict=True))


def _mean_and_max(name: str, errors: np.ndarray) -> dict[str, float | None]:
    mean, most = (float(errors.mean()), float(errors.max())) if errors.size else (None, None)
    return {f"{name}_mm": mean, f"{name}_max_mm": most}
