"""The one pipeline that the panel, the console and the command line all call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from attgan.geometry import Grid, Mapping, Transform, Volume
from attgan.job import Inputs, Points, Progress, Result, Tick, no_progress
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.fcnet.stage import fit_pair, on_the_same_slices
from attgan.methods.finish import finish, finish_slices
from attgan.methods.gan.inference import attention_maps
from attgan.methods.gan.stage import generate, model_for
from attgan.methods.initial import NonlinearInitial
from attgan.methods.refine.descent import refine
from attgan.methods.resampling import resample_image, resample_labels
from attgan.methods.symmetric.stage import HalfwayResult, register_halfway
from attgan.pipeline.budget import Budget
from attgan.pipeline.decisions import cardiac as heartbeat
from attgan.pipeline.decisions.linear import align_both_ways
from attgan.pipeline.decisions.metric import align
from attgan.pipeline.decisions.same_patient import KEPT_STIFF, alike_after_all, for_one_patient
from attgan.pipeline.fallback import on_a_working_device
from attgan.pipeline.prepare import Setup, prepare
from attgan.pipeline.progress import Stopwatch
from attgan.pipeline.summary import Findings, summarise
from attgan.settings import LINEAR_METHODS, Settings


def register(inputs: Inputs, settings: Settings | None = None, progress: Progress = no_progress) -> Result:
    """Register `inputs.moving` to `inputs.fixed`. Raises `InputError` for input that cannot be used."""
    settings = settings or Settings.from_preset()
    inputs.check()
    settings.check_recipe()
    if settings.method == "symmetric":
        settings = for_one_patient(inputs, settings)
    told = []
    if cardiac := heartbeat.for_a_heartbeat(inputs, settings):
        settings, told = cardiac, [heartbeat.NOTICE]
    return on_a_working_device(settings.device, progress, partial(_run, inputs, settings, told + settings.notices()))


def _optional_stages(settings: Settings) -> list[str]:
    if settings.method == "symmetric":
        return ["both ways", "symmetric"]
    wanted = {
        "rigid": settings.linear_stage != "none",
        "affine": settings.linear_stage == "affine",
        "metric": settings.metric == "auto" and (settings.linear_stage != "none" or settings.method != "fcnet"),
        "generator": settings.method == "attgan",
        "fcnet": settings.method == "fcnet",
        "refine": settings.refines,
    }
    return [stage for stage, runs in wanted.items() if runs]


@torch.no_grad()
def _run(
    inputs: Inputs, settings: Settings, told: list[str], progress: Progress, kernels: Kernels, notices: list[str]
) -> Result:
    fixed, moving, stages = inputs.fixed, inputs.moving, _optional_stages(settings)
    watch = Stopwatch(["prepare", *stages, "finish", "outputs"], progress)
    with watch.stage("prepare"):
        budget = Budget.of(inputs, settings, kernels)
        model = model_for(settings, kernels.device) if "generator" in stages else None
        given = inputs.initial or Mapping(np.eye(4))
        bend = NonlinearInitial(given, kernels) if given.field else None
        setup = prepare(inputs, settings, bend, kernels, budget.working_voxels)
        scaled, pair, finest, constraints = setup.scaled, setup.pair, setup.finest, setup.constraints
        stripped = setup.both_stripped
        field_grids = budget.field_grid(fixed.grid), budget.field_grid(moving.grid)
        notices += told + setup.notices
        notices += budget.notices(scaled[0], settings, finest.grid, field_grids != (fixed.grid, moving.grid))
        before = finest.match(Estimate.from_mapping(given, kernels))
        findings = Findings(kernels, finest.grid, before, notices, setup.doubts)
        findings.coarse_inverse = field_grids[1] is not moving.grid
    estimate, generated = _align(setup, settings, watch, findings, compare="metric" in stages), None
    if findings.metric != "ncc" and "refine" in stages and finest.fixed.numel() > budget.voxels_across_contrasts:
        pair = pair.up_to(int(budget.voxels_across_contrasts))
        findings.working_grid = pair.levels[-1].grid
        notices.append(budget.notice_across_contrasts(findings.working_grid.spacing[0]))
    del setup
    if model is not None:
        with watch.stage("generator") as tick:
            alike = findings.metric == "ncc"
            generated = generate(pair, estimate, tick, model=model, scaled=scaled, settings=settings, alike=alike)
            estimate, findings.generator = generated.proposal.estimate, generated.verdict
            findings.perceived = generated.brains is not None
            findings.notices += generated.notices
    if "fcnet" in stages:
        with watch.stage("fcnet") as tick:
            estimate = fit_pair(pair, estimate, tick, scaled=scaled, settings=settings)
    if "symmetric" in stages:
        with watch.stage("symmetric") as tick:
            del pair
            meet = partial(register_halfway, scaled, estimate.linear, kernels, settings=settings, stripped=stripped)
            estimate = _meet(partial(meet, constraints=constraints), tick, budget, settings, findings)
            del meet
    del scaled
    if "refine" in stages:
        with watch.stage("refine") as tick:
            constraints = constraints._replace(brains=generated.brains if generated else None)
            estimate = refine(pair, estimate, tick, settings=settings, metric=findings.metric, constraints=constraints)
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


def _align(setup: Setup, settings: Settings, watch: Stopwatch, findings: Findings, *, compare: bool) -> Estimate:
    """The linear stages. `findings` learns the metric, which is chosen among them if the contrasts are compared."""
    kind, guides = settings.linear_stage, setup.constraints.guides
    if setup.swapped:
        with watch.stage("both ways") as tick:
            pairs = setup.pair, setup.swapped
            linear, metric = align_both_ways(*pairs, setup.start, kind, settings.metric, tick, trusted=setup.trusted)
    else:
        metric = "ncc" if settings.metric == "auto" and not compare else settings.metric
        linear, metric = align(setup.pair, setup.start, kind, metric, watch.stage, trusted=setup.trusted)
    # MIND has a part only in the refinement.
    findings.metric = metric if metric == "ncc" or (settings.refines and not setup.swapped) else "mi"
    if findings.metric != "ncc" and not settings.refines and settings.method not in LINEAR_METHODS:
        findings.doubts.append("The contrasts differ, and only the refinement can deform across them.")
    if guides and kind != "none" and not guides.allow(linear, setup.finest.grid):
        findings.doubts.append("The images' alignment contradicted the guide landmarks, whose rigid fit was kept.")
        return Estimate(guides.rigid_fit())
    return Estimate(linear)


def _meet(
    meet: Callable[..., HalfwayResult], tick: Tick, budget: Budget, settings: Settings, findings: Findings
) -> Estimate:
    """The symmetric stage. `findings` learns the metric and the grid that it ran on."""
    if findings.metric != "ncc" and settings.metric == "auto" and alike_after_all(meet, tick):
        findings.metric = "ncc"
    estimate = meet(tick, alike=findings.metric == "ncc", most_voxels=budget.working_voxels).estimate
    findings.notices += [KEPT_STIFF] * (findings.metric != "ncc")
    findings.working_grid = estimate.grid or findings.working_grid
    return estimate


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
