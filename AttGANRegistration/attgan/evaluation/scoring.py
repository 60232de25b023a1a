"""How well any mapping from fixed to moving serves a pair: the inspection's figures, and those of the thesis."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.errors import InputError
from attgan.evaluation.schema import StageFigures
from attgan.geometry import Grid, Mapping, Transform, Volume
from attgan.images.intensity import scale_intensities
from attgan.images.masks import masked
from attgan.images.metrics import dice_by_label, distances, label_volumes, mean_dice, nmse
from attgan.images.resample import background, landing_indices, read_at, slabs, warp_volume
from attgan.inspection.figures import Score
from attgan.inspection.metrics import match_figures, round_trip
from attgan.inspection.sample import take_sample
from attgan.inspection.score import score
from attgan.inspection.subject import Known, Subject
from attgan.job import Inputs, Result, no_tick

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
        self._subject = Subject.of(inputs, Transform(IDENTITY, IDENTITY))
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
        self._target = warp_volume(inputs.fixed_labels, grid, IDENTITY, "nearest", 0)
        self.structure_ml = label_volumes(self._target)
        if self.structure_ml.keys().isdisjoint(label_volumes(inputs.moving_labels)):
            raise InputError("within the fixed image, the fixed labels share no structure with the moving labels")

    def score(self, mapping: Mapping) -> StageFigures:
        fixed, grid = self._fixed.array, self._fixed.grid
        subject = replace(self._subject, forward=mapping)
        moving = pulled(self._moving, grid, mapping)
        known = np.isfinite(fixed + moving)
        figures: StageFigures = {
            "nmse": match_figures(subject, take_sample(subject, grid), [nmse]).get("nmse_after"),
            "nmse_whole_grid": nmse(fixed, moving, known) if known.any() else None,  # as the thesis has it
        }
        if self._moving_labels:
            carried = warp_volume(self._moving_labels, grid, mapping, "nearest", 0).array
            dice = dice_by_label(self._target.array, carried)
            figures |= {"dice": mean_dice(dice.values()), "dice_by_label": dice}
        if self._truth:
            errors = distances(mapping(self.anatomy), self._truth(self.anatomy))
            figures |= {
                "field_error_mm": float(errors.mean()),
                "field_error_95_mm": float(np.percentile(errors, 95)),
                "field_error_max_mm": float(errors.max()),
            }
        return figures

    def whole(self, result: Result) -> Score:
        """Without the folds, which the result's report has counted."""
        subject = replace(self._subject, forward=result.transform.forward, inverse=result.transform.inverse)
        return score(subject, Known(jacobian=result.jacobian, fold_free=True)).figures

    def round_trip_error(self, forward: Mapping, back: Mapping) -> float | None:
        """The inverse error, with `back` as the inverse."""
        subject = replace(self._subject, forward=forward, inverse=back)
        figures, _ = round_trip(subject, take_sample(subject, self._fixed.grid), forward.linear, no_tick)
        return figures.get("inverse_error_mm")
