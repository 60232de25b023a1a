"""The Jacobian, the folds and the errors within one part of the grid: a structure, or the whole anatomy."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from attgan.geometry import Volume, transform_points
from attgan.images.resample import read_at
from attgan.inspection.figures import JudgedRow, LocalFigures, Score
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

    def within(self, structure: Structure, structure_count: int) -> LocalFigures:
        region = structure.regions[0]
        errors = self.landmark_errors
        least, mean, most = _range(region.values(self.jacobian.array))
        _, inverse_mean, inverse_max = _range(self._inverse_errors(region, structure_count))
        _, landmark_mean, landmark_max = _range(errors[structure.landmarks] if errors.size else errors)
        return {
            "jacobian_min": least,
            "jacobian_mean": mean,
            "jacobian_max": most,
            "folded_cells": int(np.count_nonzero(read_at(region.codes, self._folded, 0, 0) == region.code)),
            "inverse_error_mm": inverse_mean,
            "inverse_error_max_mm": inverse_max,
            "landmark_error_mm": landmark_mean,
            "landmark_error_max_mm": landmark_max,
        }

    def whole_image(self, sample: Sample, figures: Score) -> JudgedRow:
        """A row like a structure's. Its Jacobian is of every voxel whose nearest sample is anatomy, masked or not."""
        nearest = (
            np.rint((np.arange(size) - pick.start) / pick.step).astype(int).clip(0, count - 1)
            for size, pick, count in zip(self.jacobian.grid.shape, sample.picks, sample.grid.shape, strict=True)
        )
        counted = sample.anatomy | sample.masked
        for axis, indices in enumerate(nearest):
            counted = counted.take(indices, axis)
        least, mean, most = _range(self.jacobian.array[counted])
        return {
            "dice": None,
            "hd95_mm": None,
            "mean_surface_distance_mm": None,
            "max_surface_distance_mm": None,
            "jacobian_min": least,
            "jacobian_mean": mean,
            "jacobian_max": most,
            "folded_cells": figures["folded_cells_in_anatomy"] or figures.get("inverse_folded_cells_in_anatomy", 0),
            "landmark_error_mm": figures.get("landmark_error_mm"),
            "landmark_error_max_mm": figures.get("landmark_error_max_mm"),
            "inverse_error_mm": figures.get("inverse_error_mm"),
            "inverse_error_max_mm": figures.get("inverse_error_max_mm"),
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


def _range(values: np.ndarray) -> tuple[float | None, float | None, float | None]:
    """The least, the mean and the greatest."""
    if not values.size:
        return None, None, None
    return float(values.min()), float(values.mean(dtype=float)), float(values.max())
