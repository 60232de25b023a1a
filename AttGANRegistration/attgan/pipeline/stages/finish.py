"""The last stages of every method: a transform without folds and its inverse, and then all that it carries."""

from __future__ import annotations

from attgan.job import Points, Tick
from attgan.methods.finish import finish, finish_slices
from attgan.methods.gan.inference import attention_maps
from attgan.methods.grids import voxel_size
from attgan.methods.resampling import jacobian_on, resample_image, resample_labels
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.resolution import field_resolution, inverse_resolution, smoothing_within_slices
from attgan.pipeline.quality import pair_quality
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State


def _finish(state: State, tick: Tick) -> list[Decision]:
    fixed, moving = state.inputs.fixed.grid, state.inputs.moving.grid
    spacing = float(voxel_size(state.estimate.grid or state.working_grid).min())
    field_grid = state.budget.field_grids(fixed, spacing)[0]
    raw = state.settings.recipe == "published"
    if state.bend:
        state.estimate = state.bend.after(state.estimate, field_grid)
    if state.within_slices:
        state.finished = finish_slices(state.estimate, fixed, state.kernels, tick, raw=raw)
    else:
        state.finished = finish(
            state.estimate,
            state.finest,
            fixed,
            moving,
            tick,
            field_grid=field_grid,
            inverse_grids=state.budget.field_grids(moving, spacing),
            most_voxels=state.budget.inverse_voxels,
            raw=raw,
            given_inverse=state.generated_inverse,
        )
    if raw or state.estimate.field is None:
        return []
    if state.within_slices:
        return [smoothing_within_slices([state.finished])]
    coarser = [] if field_grid is fixed else [field_resolution(state.budget, field_grid)]
    return [*coarser, inverse_resolution(state.finished, moving)]


def _outputs(state: State, tick: Tick) -> list[Decision]:
    """Everything of the moving image's, brought onto the fixed image, and the figures of that."""
    inputs, kernels, transform = state.inputs, state.kernels, state.finished.transform
    grid, labels, points = inputs.fixed.grid, inputs.moving_labels, inputs.moving_points
    state.warped = resample_image(inputs.moving, grid, kernels, transform.forward)
    state.jacobian = jacobian_on(grid, transform.forward, kernels)
    if labels:
        state.labels = resample_labels(labels, grid, kernels, transform.forward)
    if points:
        state.points = Points(transform.inverse(points.positions), points.names)
    if state.settings.attention:
        state.attention = attention_maps(state.attended, state.model.architecture.dimensions, grid, kernels)
    tick(0.6)
    state.quality, state.findings, state.aligned = pair_quality(state)
    return []


FINISH = Stage("finish", "Checking folds and inverting", 8, _finish, ("estimate", "finest"), per_megavoxel=0.75)
OUTPUTS = Stage("outputs", "Warping and measuring", 12, _outputs, per_megavoxel=0.2)
