"""The thesis's simulated pair: an image, and the same image under a known, smooth deformation and noise."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.evaluation.scoring import pulled, scaled_images
from attgan.geometry import Field, Mapping, Volume
from attgan.images.resample import background, warp_volume
from attgan.job import Inputs

SMOOTHING_MM = 20.0
NOISE = 5 / 255
_MOST_SMOOTHING_MM = 100


def check_smoothing(smoothing_mm: float) -> None:
    if not 0 <= smoothing_mm <= _MOST_SMOOTHING_MM:
        raise InputError(f"smoothing must be from 0 to {_MOST_SMOOTHING_MM} mm, not {smoothing_mm:g}")


def smoothed(field: Field, sigma_mm: float) -> Mapping:
    sigmas = (0, *(sigma_mm / field.grid.spacing))
    return Mapping(np.eye(4), Field(ndimage.gaussian_filter(field.steps, sigmas, mode="nearest"), field.grid))


def deformed_pair(inputs: Inputs, truth: Mapping) -> Inputs:
    """The pair whose right forward mapping is exactly `truth`, made from the fixed image and its labels.

    The deformed copy shows at x what the original has at truth(x), so it is the copy that must be the fixed image.
    """
    (original, _), labels = scaled_images(inputs), inputs.fixed_labels
    grid = original.grid
    deformed = pulled(original, grid, truth)
    # A stripped background stays flat, as in the scans that a model knows: noise there would be taken for tissue.
    tissue = deformed != np.float32(background(original.array))
    deformed[tissue] += np.random.default_rng(0).normal(0, NOISE, np.count_nonzero(tissue))
    return Inputs(
        fixed=Volume(deformed.clip(0, 1), grid, "the simulated image"),
        moving=original,
        fixed_labels=labels and warp_volume(labels, grid, truth, "nearest", 0),
        moving_labels=labels,
    )
