"""Registers a pair: runs its plan, and reports on it."""

from __future__ import annotations

from functools import partial

import torch

from attgan.geometry import Grid, Mapping, Volume
from attgan.job import Inputs, Progress, Result, no_progress
from attgan.kernels import Kernels
from attgan.methods.resampling import resample_image
from attgan.pipeline.automatic import run_automatically
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.fallback import on_a_working_device, on_working_kernels
from attgan.pipeline.plan import IN_A_REGION, settle, stages_for
from attgan.pipeline.stage import Trace, run_stages
from attgan.pipeline.state import LARGE_PARTS, State
from attgan.pipeline.summary import pair_report
from attgan.settings import Settings


def register(inputs: Inputs, settings: Settings | None = None, progress: Progress = no_progress) -> Result:
    """Register `inputs.moving` to `inputs.fixed`.

    Args:
        inputs: The two images in RAS millimetres, with any labels, points, masks, guides, initial transform and region.
        settings: The default is the preset "general".
        progress: Told each stage's name and the share of the run that is done. It may raise `Cancelled`.

    Returns:
        The transform, whose forward mapping takes a fixed point to the moving image; the moving image, its labels and
        the Jacobian on the fixed grid; and the report.

    Raises:
        InputError: For input that cannot be used.
    """
    settings = settings or Settings()
    inputs.check()
    settings.check_recipe()
    settings, decisions = settle(inputs, settings)
    return on_a_working_device(settings.device, progress, partial(_run, inputs, settings, decisions))


def warp(image: Volume, grid: Grid, mapping: Mapping) -> Volume:
    """As a registration warps its moving image."""

    def work(_progress: Progress, kernels: Kernels, _notices: list[str]) -> Volume:
        return resample_image(image, grid, kernels, mapping)

    return on_working_kernels(torch.device("cpu"), no_progress, work)


@torch.no_grad()
def _run(
    inputs: Inputs,
    settings: Settings,
    settled: list[Decision],
    progress: Progress,
    kernels: Kernels,
    notices: list[str],
) -> Result:
    kernels.compile_ahead()
    trace = Trace(megavoxels=inputs.fixed.array.size / 1e6)
    if settings.method == "auto":
        state, trace = run_automatically(inputs, settings, kernels, progress, trace)
    else:
        state = State(inputs, settings, kernels)
        stages = IN_A_REGION if inputs.region else stages_for(settings)
        trace = run_stages(stages, state, progress, LARGE_PARTS, trace)
    report = pair_report(state, settled + trace.decisions, notices, trace.seconds)
    transform = state.finished.transform
    carried = state.warped, state.jacobian, state.labels, state.points
    short_of_memory = not state.budget.holds_fields_on(inputs.fixed.grid, inputs.moving.grid)
    return Result(transform, *carried, report, state.attention, state.aligned.likely_error, short_of_memory)
