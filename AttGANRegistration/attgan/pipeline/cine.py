"""Registers every frame of a cine to one of them, with FCNet."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, Transform, Volume
from attgan.images.cine import MOST_VOXELS, Cine, Motion
from attgan.images.intensity import intensity_range, scale_intensities
from attgan.images.notices import sentences
from attgan.inspection.findings import cine_warnings, motion_warnings
from attgan.inspection.verdict import of_a_run, verdict_of
from attgan.job import Inputs, Progress, Tick, no_progress
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.fcnet.fit import FieldOf
from attgan.methods.fcnet.frames import FrameSeries
from attgan.methods.fcnet.register import fit_frames
from attgan.methods.finish import INVERSE_ERROR_LIMIT, Finished, finish, finish_slices
from attgan.methods.pyramid import Level, fill_missing
from attgan.pipeline.decisions.decision import Decision, notices_of
from attgan.pipeline.decisions.frame_grid import frame_grid
from attgan.pipeline.decisions.heartbeat import is_beating
from attgan.pipeline.decisions.resolution import smoothing_within_slices
from attgan.pipeline.decisions.slices import slices_of_a_sequence
from attgan.pipeline.fallback import on_a_working_device
from attgan.pipeline.quality import cine_quality, frame_quality
from attgan.pipeline.stage import Stage, run_stages
from attgan.pipeline.summary import describe_run
from attgan.report.schema import CineQuality, CineReport
from attgan.settings import Settings

_WIDEST_HEART = 160  # mm; what changes beyond it is flow and its ghosts


@dataclass(eq=False)
class _State:
    cine: Cine  # once it is prepared, on the voxels that are registered
    reference: int
    settings: Settings
    kernels: Kernels
    is_beating: bool = field(init=False)
    across: int | None = field(init=False)  # the axis whose slices are registered one by one
    series: FrameSeries = field(init=False)
    field_of: FieldOf = field(init=False)
    finished: dict[int, Finished] = field(default_factory=dict)
    figures: list[CineQuality] = field(default_factory=list)


def register_cine(
    cine: Cine, reference: int = 0, settings: Settings | None = None, progress: Progress = no_progress
) -> Motion:
    """Whatever the preset, the method is FCNet and there is no linear stage. Raises `InputError` for unusable input."""
    settings = replace(settings or Settings("cardiac"), method="fcnet", linear="none")
    cine.check_frame(reference)
    if len(cine) < 2:
        raise InputError(f"{cine.name or 'the cine'} has only one frame")
    if cine.frames.size > MOST_VOXELS:
        raise InputError(f"{cine.name or 'the cine'} has over {MOST_VOXELS:,} voxels in all; crop or resample it")
    Inputs(cine.frame(0), cine.frame(1)).check()
    return on_a_working_device(settings.device, progress, partial(_run, cine, int(reference), settings))


@torch.no_grad()
def _run(
    cine: Cine, reference: int, settings: Settings, progress: Progress, kernels: Kernels, notices: list[str]
) -> Motion:
    state = _State(cine, reference, settings, kernels)
    trace = run_stages(_STAGES, state, progress)
    series, finished = state.series, state.finished
    part = state.cine.grid.part_under(series.grid)
    still = Mapping(np.eye(4), Field(np.zeros((3, *part.shape), np.float32), part))
    transforms = [finished[it].transform if it in finished else Transform(still, still) for it in range(len(cine))]
    spacing = float((series.pixel * series.grid.spacing[-len(series.pixel) :])[0])
    quality = cine_quality(state.figures)
    notices = sentences("The cine", cine) + notices + notices_of(trace.decisions)
    warnings = notices + _warnings(quality, series)
    report: CineReport = {
        "verdict": verdict_of(of_a_run(warnings, notices)),
        **describe_run(settings, kernels, spacing, max(it.extra_smoothing for it in finished.values())),
        "reference": reference,
        "frames": len(cine),
        "by_slice": series.by_slice,
        "decisions": [decision.record() for decision in trace.decisions],
        "quality": quality,
        "warnings": warnings,
        "notices": notices,
        "seconds": trace.seconds,
    }
    return Motion(reference, tuple(transforms), report)


def _prepare(state: _State, tick: Tick) -> list[Decision]:
    grid, thinning = frame_grid(state.cine)
    state.cine = state.cine.thinned(state.cine.grid.strides_of(grid))
    cine, settings = state.cine, state.settings
    heartbeat = is_beating(cine)
    state.is_beating = bool(heartbeat.value)
    across, by_slice = slices_of_a_sequence(cine.grid, settings, state.is_beating)
    state.across = across
    frames, known = _scaled_frames(cine, state.reference, across, state.kernels, tick)
    widest = _WIDEST_HEART if state.is_beating else math.inf
    state.series = FrameSeries.of(frames, known, state.reference, cine.grid, across, settings.finest_spacing, widest)
    return [*thinning, heartbeat, by_slice]


def _fit(state: _State, tick: Tick) -> list[Decision]:
    state.field_of = fit_frames(state.series, state.settings, state.kernels, tick, not state.is_beating)
    return []


def _finish_frames(state: _State, tick: Tick) -> list[Decision]:
    series, settings, kernels = state.series, state.settings, state.kernels
    if series.by_slice:  # each frame is too little work for the launches that a GPU would need
        kernels = kernels.on_host()
    part = state.cine.grid.part_under(series.grid)
    reference = _as_scored(state, series.reference, part, [])
    for done, frame in enumerate(series.others):
        step = partial(_tell, tick, done / len(series.others))
        step(0)
        steps = state.field_of(frame).to(kernels.device)
        state.finished[frame] = _finish(steps, series, frame, part, settings, kernels, step)
        blank = [number for lacking, number in series.blank if lacking in (frame, series.reference)]
        fixed = _as_scored(state, frame, part, blank)
        state.figures.append(frame_quality(fixed, reference, state.finished[frame], series.by_slice, kernels))
    if settings.recipe == "published" or not series.by_slice:
        return []
    return [smoothing_within_slices(list(state.finished.values()))]


_STAGES = [
    Stage("prepare", "Preparing the images", 4, _prepare),
    Stage("fcnet", "Fitting FCNet", 60, _fit),
    Stage("finish", "Checking folds and inverting", 15, _finish_frames),
]


def _tell(tick: Tick, share: float, _within_frame: float) -> None:
    tick(share)


def _scaled_frames(
    cine: Cine, reference: int, across: int | None, kernels: Kernels, tick: Tick
) -> tuple[Tensor, Tensor]:
    """All on the reference frame's scale; and 1 where every frame is known."""
    limits = intensity_range(cine.frame(reference))
    frames = np.empty(cine.frames.shape, np.float32)
    known = np.ones(cine.grid.shape, bool)
    for number in range(len(cine)):
        tick(number / len(cine))
        scaled = scale_intensities(cine.frame(number), limits).array
        if not np.nan_to_num(scaled).any():
            raise InputError(f"frame {number} of {cine.name or 'the cine'} is blank")
        if across is not None:  # a slice that one frame lacks is blank there, and still known in the others
            slices = np.moveaxis(scaled, across, 0)
            slices[np.isnan(slices).all((1, 2))] = 0
        missing = np.isnan(scaled)
        frames[number] = fill_missing(scaled, missing) if missing.any() else scaled
        known &= ~missing
    return to_tensor(frames, kernels.device), to_tensor(known, kernels.device)


def _finish(
    field: Tensor, series: FrameSeries, frame: int, part: Grid, settings: Settings, kernels: Kernels, tick: Tick
) -> Finished:
    estimate = Estimate(np.eye(4), field, series.grid)
    if series.by_slice:
        return finish_slices(estimate, part, kernels, tick, raw=settings.recipe == "published")
    fixed, moving = (Volume(to_array(series.frames[it, 0]), part) for it in (frame, series.reference))
    return finish(estimate, Level.on_own_grids(fixed, moving, kernels), part, part, tick)


def _as_scored(state: _State, frame: int, part: Grid, blank: list[int]) -> Volume:
    """The frame within the region that was registered. The slices that are `blank` count for nothing."""
    grid = state.cine.grid
    start = np.rint(part.index_to_index(grid)[:3, 3]).astype(int)
    values = state.cine.frames[frame][tuple(map(slice, start, start + part.shape))].astype(np.float32)
    if state.across is not None:
        np.moveaxis(values, state.across, 0)[blank] = np.nan
    return Volume(values, part)


def _warnings(quality: CineQuality, series: FrameSeries) -> list[str]:
    found = []
    if series.blank:
        frame, part = series.blank[0]
        found.append(
            f"Slice {part} of frame {frame} is blank, unlike in other frames ({len(series.blank)} such in all). "
            "The nearest frame's image was registered in its place."
        )
    limit = INVERSE_ERROR_LIMIT
    found += cine_warnings(quality["correlation_after"], quality["folded_cells"], quality["inverse_error_mm"], limit)
    return found + motion_warnings(quality.get("inverse_error_in_motion_mm", 0), limit)
