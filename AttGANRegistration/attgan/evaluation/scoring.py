"""How well any mapping from fixed to moving serves a pair."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.intensity import scale_intensities
from attgan.images.masks import masked
from attgan.images.metrics import dice_by_label, distances
from attgan.images.resample import background, landing_indices, read_at, slabs, warp_volume
from attgan.inspection.sample import take_sample
from attgan.inspection.subject import Subject
from attgan.job import Inputs

IDENTITY = Mapping(np.eye(4))


def scaled_images(inputs: Inputs) -> tuple[Volume, Volume]:
    """Fixed and moving as the registration sees them: from 0 to 1, and NaN where masked."""
    return (
        scale_intensities(masked(inputs.fixed, inputs.fixed_mask, inputs.fixed_ignore)),
        scale_intensities(masked(inputs.moving, inputs.moving_mask, inputs.moving_ignore)),
    )


def pulled(image: Volume, grid: Grid, mapping: Mapping) -> np.ndarray:
    """Unlike in `warp_volume`, what is masked stays NaN. What the image does not cover is its background."""
    fill = background(image.array)
    to_index = image.grid.world_to_index
    parts = [read_at(image.array, landing_indices(mapping, grid, rows, to_index), 1, fill) for rows, _ in slabs(grid)]
    return np.concatenate(parts, dtype=np.float32)


class Scorer:
    """Making one refuses a pair that could not be registered or scored. `truth` is the right mapping, if known."""

    def __init__(self, inputs: Inputs, truth: Mapping | None = None) -> None:
        inputs.check()
        self._fixed, self._moving = scaled_images(inputs)
        self._truth = truth
        self._moving_labels = inputs.moving_labels
        grid = inputs.fixed.grid
        sample = take_sample(Subject(IDENTITY, fixed=self._fixed), grid)
        self.anatomy = sample.points[sample.anatomy]
        self.structure_ml: dict[int, float] = {}  # of the fixed labels
        if inputs.moving_labels is None:
            return
        if inputs.fixed_labels is None:
            raise InputError("the moving labels need fixed labels to be scored against")
        self._target = warp_volume(inputs.fixed_labels, grid, IDENTITY, "nearest", 0).array
        labels, counts = np.unique(self._target[self._target != 0], return_counts=True)
        if not np.isin(labels, np.unique(inputs.moving_labels.array)).any():
            raise InputError("within the fixed image, the fixed labels share no structure with the moving labels")
        sizes = counts * abs(np.linalg.det(grid.axes)) / 1000
        self.structure_ml = dict(zip(map(int, labels), sizes.tolist(), strict=True))

    def score(self, mapping: Mapping) -> dict[str, Any]:
        fixed, grid = self._fixed.array, self._fixed.grid
        squares = (fixed - pulled(self._moving, grid, mapping)) ** 2
        # The fixed image's range, by which the thesis divides, is 1 after scaling.
        figures: dict[str, Any] = {"nmse": mean_of(squares[np.isfinite(squares)])}
        if self._moving_labels:
            carried = warp_volume(self._moving_labels, grid, mapping, "nearest", 0).array
            dice = dice_by_label(self._target, carried)
            figures |= {"dice": mean_of(np.array(list(dice.values()))), "dice_by_label": dice}
        if self._truth:
            errors = distances(mapping(self.anatomy), self._truth(self.anatomy))
            figures |= {
                "field_error_mm": mean_of(errors),
                "field_error_95_mm": float(np.percentile(errors, 95)),
                "field_error_max_mm": float(errors.max()),
            }
        return figures

    def round_trip_error(self, forward: Mapping, back: Mapping) -> float | None:
        """The mean, in mm. No way back is owed to a point that leaves the moving image."""
        landed = forward(self.anatomy)
        inside = self._moving.grid.contains(landed)
        return mean_of(distances(back(landed), self.anatomy)[inside])


def mean_of(values: np.ndarray) -> float | None:
    return float(values.mean(dtype=float)) if values.size else None
