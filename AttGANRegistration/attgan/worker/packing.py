"""Jobs whose results are made ready for Slicer here, so that it need not wait, and so that a scene stays small."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from attgan import tasks
from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.images.resample import warp_volume
from attgan.inspection.folds import find_folds
from attgan.inspection.subject import Subject
from attgan.job import Inputs, Progress, Tick, no_tick, part_of
from attgan.report.schema import PairReport
from attgan.settings import Settings
from attgan.system.threads import piece_by_piece
from attgan.tasks import Review
from attgan.transforms.structure_flags import flag_labels, push_against

# A scene holds a field as doubles, which compress well only if their last bits are zero.
LARGE_VOXELS = 1_000_000  # anything smaller keeps every bit
_STEPS_TO_A_VOXEL = (128, 1024)
_SPARE_BITS = 13  # of a float32's 23, which leaves a map within 0.05%
WORK_SHARE = 0.97  # of the progress bar

Warp = Callable[[Volume, Grid, Mapping], Volume]


@dataclass(frozen=True, eq=False)
class PackedMapping:
    """A `Mapping` as VTK holds it. Its field is a grid with float32 RAS vectors shaped [*shape, 3], in millimetres."""

    linear: np.ndarray
    field: tuple[Grid, np.ndarray] | None


@dataclass(frozen=True, eq=False)
class PackedReview(Review):
    label_flags: dict[int, str]  # the words for those of `labels` that are empty, cut or out of the fixed image's view


@dataclass(frozen=True, eq=False)
class PackedResult:
    forward: PackedMapping
    inverse: PackedMapping
    report: PairReport
    review: PackedReview
    attention: dict[str, Volume]


def register(inputs: Inputs, settings: Settings, context: dict[str, Any], progress: Progress) -> PackedResult:
    from attgan import pipeline

    result, reviewed = tasks.register(inputs, settings, context, part_of(progress, 0, WORK_SHARE))
    subject = Subject.of(inputs, result.transform)
    return pack_result(subject, result.report, reviewed, result.attention, progress, pipeline.warp)


def review(subject: Subject, masks: dict[str, Volume], progress: Progress) -> PackedReview:
    return _pack_review(subject, tasks.review(subject, masks, progress))


def repair(
    subject: Subject, masks: dict[str, Volume], stored_backwards: bool, progress: Progress
) -> tuple[PackedMapping, PackedReview]:
    mended, reviewed = tasks.repair(subject, masks, stored_backwards, part_of(progress, 0, WORK_SHARE))
    return _pack_forward(replace(subject, forward=mended, inverse=None), reviewed, _packing(progress))


def pack_result(
    subject: Subject,
    report: PairReport,
    reviewed: Review,
    attention: dict[str, Volume],
    progress: Progress,
    warp: Warp | None = None,
) -> PackedResult:
    """`warp` is for a caller that has a quicker one than numpy's."""
    assert subject.inverse  # a registration has one
    forward, packed_review = _pack_forward(subject, reviewed, _packing(progress), warp)
    inverse, _rounded = pack_mapping(subject.inverse, _packing(progress))
    maps = {scale: rounded_map(volume) for scale, volume in attention.items()}
    return PackedResult(forward, inverse, report, packed_review, maps)


def pack_mapping(mapping: Mapping, tick: Tick = no_tick) -> tuple[PackedMapping, Mapping | None]:
    """With the mapping that it has become, if it was rounded.

    A large field is rounded to about 1/128 of a voxel. If a cell then folds, it is rounded less, or not at all.
    """
    if mapping.field is None:
        return PackedMapping(mapping.linear, None), None
    grid = mapping.field.grid
    for steps in _STEPS_TO_A_VOXEL if np.prod(grid.shape) >= LARGE_VOXELS else ():
        step = np.float32(2 ** np.rint(np.log2(grid.spacing.min() / steps)))
        coarse = _rounded_to(step, mapping.field.to_millimetres())
        rounded = Mapping(mapping.linear, Field.from_millimetres(coarse, grid))
        if find_folds(rounded, tick) is None:
            return PackedMapping(mapping.linear, (grid, coarse)), rounded
    return PackedMapping(mapping.linear, (grid, mapping.field.to_millimetres())), None


def _rounded_to(step: np.float32, vectors: np.ndarray) -> np.ndarray:
    """In place."""
    rows = vectors.reshape(-1, 3)

    def round_off(piece: slice) -> None:
        rows[piece] = np.rint(rows[piece] / step) * step + np.float32(0)  # which makes 0 of -0

    piece_by_piece(round_off, len(rows))
    return vectors


def _pack_forward(
    subject: Subject, reviewed: Review, tick: Tick, warp: Warp | None = None
) -> tuple[PackedMapping, PackedReview]:
    """The warped image stays what Slicer would make with the transform."""
    packed, rounded = pack_mapping(subject.forward, tick)
    moving = subject.unmasked[1] if subject.unmasked else subject.moving
    if rounded and moving and reviewed.warped:
        warp = warp or partial(warp_volume, tick=tick)
        reviewed = replace(reviewed, warped=warp(moving, reviewed.warped.grid, rounded))
    return packed, _pack_review(subject, reviewed)


def _packing(progress: Progress) -> Tick:
    return lambda _share: progress("Packing the result", WORK_SHARE)


def _pack_review(subject: Subject, reviewed: Review) -> PackedReview:
    found = reviewed.inspection
    inverse_error = found.inverse_error and rounded_map(found.inverse_error)
    found = replace(found, jacobian=rounded_map(found.jacobian), inverse_error=inverse_error)
    return PackedReview(found, reviewed.page, reviewed.warped, reviewed.labels, _label_flags(subject, reviewed.labels))


def _label_flags(subject: Subject, carried: Volume | None) -> dict[int, str]:
    if carried is None or not subject.moving_structures:
        return {}
    push = subject.inverse or push_against(subject.forward)
    found = flag_labels(subject.moving_structures[0].labels, push, subject.views[0], carried)
    return {label: flags.words for label, flags in found.items() if flags}


def rounded_map(volume: Volume) -> Volume:
    if volume.array.size < LARGE_VOXELS or volume.array.dtype != np.float32:
        return volume
    bits = (volume.array.view(np.uint32) + (1 << _SPARE_BITS - 1)) >> _SPARE_BITS << _SPARE_BITS
    return replace(volume, array=bits.view(np.float32))
