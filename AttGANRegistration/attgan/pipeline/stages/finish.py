"""The last stages of every method: a transform without folds and its inverse, and then all that it carries."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Grid, Mapping, Volume
from attgan.job import Points, Tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.finish import finish, finish_slices
from attgan.methods.gan.inference import attention_maps
from attgan.methods.resampling import resample_image, resample_labels
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.resolution import inverse_resolution, smoothing_within_slices
from attgan.pipeline.quality import pair_quality
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State


def _finish(state: State, tick: Tick) -> list[Decision]:
    fixed, moving = state.inputs.fixed.grid, state.inputs.moving.grid
    field_grid = state.budget.field_grid(fixed)
    inverse_grid = state.budget.field_grid(moving)
    raw = state.settings.recipe == "published"
    if state.bend:
        state.estimate = state.bend.after(state.estimate, field_grid)
    if state.within_slices:
        state.finished = finish_slices(state.estimate, fixed, state.kernels, tick, raw=raw)
    else:
        state.finished = finish(
            state.estimate,
            state.finest,
            field_grid,
            inverse_grid,
            tick,
            most_voxels=state.budget.inverse_voxels if inverse_grid is moving else 0,
            raw=raw,
            given_inverse=state.generated_inverse,
        )
    if raw or state.estimate.field is None:
        return []
    if state.within_slices:
        return [smoothing_within_slices([state.finished])]
    return [inverse_resolution(state.finished, moving)]


def _outputs(state: State, tick: Tick) -> list[Decision]:
    """Everything of the moving image's, brought onto the fixed image, and the figures of that."""
    inputs, kernels, transform = state.inputs, state.kernels, state.finished.transform
    grid, labels, points = inputs.fixed.grid, inputs.moving_labels, inputs.moving_points
    state.warped = resample_image(inputs.moving, grid, kernels, transform.forward)
    state.jacobian = _jacobian(transform.forward, grid, kernels)
    if labels:
        state.labels = resample_labels(labels, grid, kernels, transform.forward)
    if points:
        state.points = Points(transform.inverse(points.positions), points.names)
    if state.settings.attention:
        state.attention = attention_maps(state.attended, state.model.architecture.dimensions, grid, kernels)
    tick(0.6)
    state.quality, state.findings, state.aligned = pair_quality(state)
    return []


def _jacobian(forward: Mapping, grid: Grid, kernels: Kernels) -> Volume:
    size = float(np.linalg.det(forward.linear))
    if forward.field is None:
        return Volume(np.full(grid.shape, size, np.float32), grid, "Jacobian")
    sizes = kernels.jacobian(to_tensor(forward.field.steps, kernels.device)).mul_(size)
    if forward.field.grid is not grid:
        sizes = kernels.resample(sizes[None], grid.shape, grid.index_to_index(forward.field.grid))[0]
    return Volume(to_array(sizes), grid, "Jacobian")


FINISH = Stage("finish", "Checking folds and inverting", 8, _finish, ("estimate", "finest"), per_megavoxel=0.75)
OUTPUTS = Stage("outputs", "Warping and measuring", 12, _outputs, per_megavoxel=0.2)
