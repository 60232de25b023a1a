"""Whether FCNet takes a stack slice by slice."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.geometry import Grid
from attgan.images.cine import slice_axis
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

THIN_STACK = 12  # slices


def across_slices(grid: Grid, settings: Settings) -> int | None:
    """The axis whose slices are registered one by one. The published recipe knows only slices."""
    axis = slice_axis(grid)
    return int(grid.spacing.argmax()) if axis is None and settings.recipe == "published" else axis


def slice_by_slice(grid: Grid, settings: Settings) -> Decision:
    _, pixel, thickness = np.sort(grid.spacing)
    return Decision(
        "slice_by_slice",
        across_slices(grid, settings) is not None,
        {"slice_spacing_mm": thickness, "pixel_mm": pixel, "fewest_slices": min(grid.shape), "recipe": settings.recipe},
        "Slices over twice as thick as their pixels are registered one by one, as are all in the published recipe.",
    )


def slices_of_a_sequence(grid: Grid, settings: Settings, is_beating: bool) -> tuple[int | None, Decision]:
    """As `across_slices`, with its decision. Breathing moves through the slices, and a deep stack can follow it."""
    axis = across_slices(grid, settings)
    if axis is not None and grid.shape[axis] > THIN_STACK and not is_beating and settings.recipe != "published":
        axis = None
    decision = slice_by_slice(grid, settings).with_evidence(heartbeat=is_beating)
    rule = f"{decision.rule} Without a heartbeat, over {THIN_STACK} slices are registered as a volume."
    return axis, replace(decision, value=axis is not None, rule=rule)


def within_shared_slices(linear: np.ndarray, fixed: Grid, moving: Grid) -> Decision:
    """Whether a field that was fitted slice by slice stays within slices of both images, as in a cine."""
    offset = (fixed.index_to_index(moving) - np.eye(4)) @ np.diag([*fixed.shape, 1])
    one_grid = fixed.shape == moving.shape and bool(np.abs(offset).max() < 1e-3)
    unmoved = np.array_equal(linear, np.eye(4))
    return Decision(
        "inverted_slice_by_slice",
        one_grid and unmoved,
        {"one_grid": one_grid, "linear_part": not unmoved},
        "On one grid, and without a linear part, each slice is freed of folds and inverted by itself.",
    )
