"""The one pipeline that the panel, the console and the command line all call."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch

from attgan.fallback import on_a_working_device
from attgan.geometry import Grid, Mapping, Transform, Volume
from attgan.intensity import scale_intensities
from attgan.job import Inputs, Points, Progress, Result, no_progress
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.masking import masked
from attgan.methods.affine import align_affine, align_rigid
from attgan.methods.budget import Budget
from attgan.methods.estimate import Estimate
from attgan.methods.fcnet.stage import fit_pair, on_the_same_slices
from attgan.methods.finish import finish
from attgan.methods.finish_slices import finish_slices
from attgan.methods.gan.attention import attention_maps
from attgan.methods.gan.stage import generate, model_for
from attgan.methods.grids import working_grid
from attgan.methods.pair import Level, Pair
from attgan.methods.refine import refine
from attgan.methods.resampling import resample_image, resample_labels
from attgan.methods.start import Bend
from attgan.settings import LINEAR_METHODS, Settings
from attgan.stopwatch import Stopwatch
from attgan.summary import Findings, summarise


def register(inputs: Inputs, settings: Settings | None = None, progress: Progress = no_progress) -> Result:
    """Register `inputs.moving` to `inputs.fixed`. Raises `InputError` for input that cannot be used."""
    settings = settings or Settings.from_preset()
    inputs.check()
    settings.check_recipe()
    return on_a_working_device(settings.device, progress, partial(_run, inputs, settings))


def _optional_stages(settings: Settings) -> list[str]:
    linear = settings.method if settings.method in LINEAR_METHODS else settings.linear
    wanted = {
        "rigid": linear != "none",
        "affine": linear == "affine",
        "generator": settings.method == "attgan",
        "fcnet": settings.method == "fcnet",
        "refine": settings.method in ("attgan", "refine") and settings.refine and settings.recipe != "published",
    }
    return [stage for stage, runs in wanted.items() if runs]


@torch.no_grad()
def _run(inputs: Inputs, settings: Settings, progress: Progress, kernels: Kernels, notices: list[str]) -> Result:
    fixed, moving, stages = inputs.fixed, inputs.moving, _optional_stages(settings)
    watch = Stopwatch(["prepare", *stages, "finish", "outputs"], progress)
    with watch.stage("prepare"):
        budget = Budget.of(inputs, settings, kernels)
        model = model_for(settings, kernels.device) if "generator" in stages else None
        start = inputs.initial or Mapping(np.eye(4))
        bend = Bend(start, kernels) if start.field else None
        scaled, pair, finest = _prepare(inputs, settings, bend, kernels, budget.working_voxels)
        field_grids = budget.field_grid(fixed.grid), budget.field_grid(moving.grid)
        notices += budget.notices(scaled[0], settings, finest.grid, field_grids != (fixed.grid, moving.grid))
        findings = Findings(kernels, finest.grid, finest.match(Estimate.from_mapping(start, kernels)), notices)
        findings.coarse_inverse = field_grids[1] is not moving.grid
        estimate, generated = Estimate(start.linear), None
    if "rigid" in stages:
        with watch.stage("rigid") as tick:
            estimate = align_rigid(pair, estimate, tick, finish="affine" not in stages)
    if "affine" in stages:
        with watch.stage("affine") as tick:
            estimate = align_affine(pair, estimate, tick, given=start.linear)
    if model is not None:
        with watch.stage("generator") as tick:
            generated = generate(pair, estimate, tick, model=model, scaled=scaled, settings=settings)
            estimate, findings.generator = generated.proposal.estimate, generated.verdict
            findings.perceived = generated.brains is not None
            findings.notices += generated.notices
    if "fcnet" in stages:
        with watch.stage("fcnet") as tick:
            estimate = fit_pair(pair, estimate, tick, scaled=scaled, settings=settings)
    del scaled
    if "refine" in stages:
        with watch.stage("refine") as tick:
            estimate = refine(pair, estimate, tick, settings=settings, brains=generated.brains if generated else None)
    with watch.stage("finish") as tick:
        raw = settings.recipe == "published"
        if "fcnet" in stages and not bend and on_the_same_slices(estimate, fixed.grid, moving.grid, settings):
            finished = finish_slices(estimate, fixed.grid, kernels, tick, raw=raw)
        else:
            backward = generated.proposal.backward if generated and raw and not bend else None
            estimate = bend.after(estimate, field_grids[0]) if bend else estimate
            finished = finish(estimate, finest, *field_grids, tick, raw=raw, given_inverse=backward)
        transform = finished.transform
        del estimate
    with watch.stage("outputs") as tick:
        findings.match_after = finest.match(Estimate.from_mapping(transform.forward, kernels))
        result = _carry(inputs, transform, kernels)
        if model and generated and settings.attention:
            result.attention.update(
                attention_maps(generated.proposal.gates, model.architecture.dimensions, fixed.grid, kernels)
            )
        tick(0.6)
        result.report.update(summarise(inputs, result, settings, finished, findings))
    result.report["seconds"] = watch.seconds()
    return result


def _prepare(
    inputs: Inputs, settings: Settings, bend: Bend | None, kernels: Kernels, most_voxels: int
) -> tuple[tuple[Volume, Volume], Pair, Level]:
    """The images and the pair that the stages match; and the level that judges the transform, where nothing is bent."""
    fixed = scale_intensities(masked(inputs.fixed, inputs.fixed_mask, inputs.fixed_ignore))
    moving = scale_intensities(masked(inputs.moving, inputs.moving_mask, inputs.moving_ignore))
    grid = working_grid(fixed, settings.finest_spacing, most_voxels=most_voxels)
    pair = Pair.from_volumes(fixed, moving, grid, kernels, most_voxels)
    if bend is None:
        return (fixed, moving), pair, pair.levels[-1]
    bent = bend.apply_to(moving)
    return (fixed, bent), Pair.from_volumes(fixed, bent, grid, kernels, most_voxels), pair.levels[-1]


def _jacobian(forward: Mapping, grid: Grid, kernels: Kernels) -> Volume:
    size = float(np.linalg.det(forward.linear))
    if forward.field is None:
        return Volume(np.full(grid.shape, size, np.float32), grid, "Jacobian")
    sizes = kernels.jacobian(to_tensor(forward.field.steps, kernels.device)).mul_(size)
    if forward.field.grid is not grid:
        sizes = kernels.resample(sizes[None], grid.shape, grid.index_to_index(forward.field.grid))[0]
    return Volume(to_array(sizes), grid, "Jacobian")


def _carry(inputs: Inputs, transform: Transform, kernels: Kernels) -> Result:
    """Everything of the moving image's, brought onto the fixed image."""
    grid, forward, labels, points = inputs.fixed.grid, transform.forward, inputs.moving_labels, inputs.moving_points
    return Result(
        transform=transform,
        warped=resample_image(inputs.moving, grid, kernels, forward),
        jacobian=_jacobian(forward, grid, kernels),
        labels=labels and resample_labels(labels, grid, kernels, forward),
        points=points and Points(transform.inverse(points.positions), points.names),
        report={},
    )
