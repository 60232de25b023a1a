"""Whole jobs, each ending in a review of what it found. torch is imported only by those that need it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

from attgan.geometry import Mapping, Volume
from attgan.heart.analysis import Analysis, analyse, checked
from attgan.heart.drawn_frame import check_frame
from attgan.heart.outlines import Outline
from attgan.heart.roles import Roles
from attgan.images.cine import Cine, Motion
from attgan.images.notices import sentences
from attgan.images.resample import warp_volume
from attgan.inspection.figures import AlignmentFigures, SearchFigures
from attgan.inspection.measure import inspect
from attgan.inspection.mending import mend
from attgan.inspection.reporting import Reporting
from attgan.inspection.subject import Aligned, Inspection, Known, Subject
from attgan.inspection.verdict import of_a_run, verdict_of
from attgan.job import Inputs, Progress, Result, part_of
from attgan.report.page import html_page
from attgan.settings import Settings
from attgan.transforms.invert import invert_points
from attgan.transforms.sampling import sample_mapping

REGISTRATION_SHARE = 0.85  # of the progress bar; the review takes the rest


@dataclass(frozen=True, eq=False)
class Review:
    """All that is shown of a transform. `warped` and `labels` are the moving image and label map on the fixed grid."""

    inspection: Inspection
    page: str
    warped: Volume | None
    labels: Volume | None


def register(inputs: Inputs, settings: Settings, context: dict[str, Any], progress: Progress) -> tuple[Result, Review]:
    from attgan import pipeline

    inputs = replace(inputs, before=context.get("before", inputs.before))
    result = pipeline.register(inputs, settings, part_of(progress, 0, REGISTRATION_SHARE))
    return result, review_result(inputs, result, part_of(progress, REGISTRATION_SHARE, 1), **context)


def sequence(
    cine: Cine, reference: int, settings: Settings | None, drawn: dict[int, Outline], roles: Roles, progress: Progress
) -> tuple[Motion, Analysis]:
    """Outlines and roles that do not fit are refused before any registration."""
    cine.check_frame(reference)
    told = [
        it for frame in drawn for layer in drawn[frame][:1] for it in sentences(f"Frame {frame}'s label map", layer)
    ]
    drawn = checked(cine, drawn, roles)
    for frame, outline in drawn.items():
        check_frame(cine, outline, frame)
    from attgan.pipeline.cine import register_cine

    motion = register_cine(cine, reference, settings, part_of(progress, 0, REGISTRATION_SHARE))
    motion.report["warnings"] = told + motion.report["warnings"]
    motion.report["notices"] = told + motion.report["notices"]
    motion.report["verdict"] = verdict_of(of_a_run(motion.report["warnings"], motion.report["notices"]))
    return motion, analyse(cine, motion, drawn, roles, part_of(progress, REGISTRATION_SHARE, 1))


def review_result(
    inputs: Inputs, result: Result, progress: Progress, reporting: Reporting | None = None, **context: Any
) -> Review:
    """`context` holds fields of `Subject` that the inputs cannot give, such as segments and their names.

    The result's report takes the review's verdict, which knows the tolerances too.
    """
    report = result.report
    subject = replace(Subject.of(inputs, result.transform, report["settings"]["method"]), **context)
    quality = report["quality"]
    searched = {key: value for key, value in quality.items() if key in SearchFigures.__annotations__}
    layers = subject.moving_structures
    known = Known(
        labels=result.labels if len(layers) == 1 and layers[0].labels is inputs.moving_labels else None,
        warped=result.warped if subject.moving is inputs.moving else None,
        jacobian=result.jacobian,
        fold_free=not quality["folded_cells"] and not quality["inverse_folded_cells"],
        aligned=Aligned(
            cast(AlignmentFigures, searched) | {"worst_places": report["worst_places"]}, result.likely_error
        ),
        findings=of_a_run(report["warnings"], report["notices"]),
    )
    inspection = inspect(subject, progress, known, reporting)
    report["verdict"] = inspection.figures["verdict"]
    report["worst_places"] = inspection.figures["worst_places"]
    return Review(inspection, html_page(subject, inspection, result.report), result.warped, result.labels)


def review(subject: Subject, masks: dict[str, Volume], progress: Progress) -> Review:
    """Of any transform. `masks` are named as in `Inputs`."""
    judged = subject.within(masks)
    inspection = inspect(judged, part_of(progress, 0, 0.85))
    grid = inspection.jacobian.grid
    warped = inspection.warped
    labels = None

    def tick(share: float) -> None:
        progress("Warping", 0.85 + 0.1 * share)

    if subject.moving and subject.moving is not judged.moving:
        warped = warp_volume(subject.moving, grid, subject.forward, tick=tick)
    if subject.moving_structures and not subject.moving_structures[0].paired_by_name:
        labels = warp_volume(subject.moving_structures[0].labels, grid, subject.forward, "nearest", 0, tick)
    return Review(inspection, html_page(judged, inspection), warped, labels)


def repair(
    subject: Subject, masks: dict[str, Volume], stored_backwards: bool, progress: Progress
) -> tuple[Mapping, Review]:
    """A fold-free copy, and its review, whose figures say under "repair" how far it moved."""
    forward = subject.forward
    if stored_backwards and subject.inverse and forward.field:
        # The folds are in the stored direction. The other was found by iteration, and tears where they lie.
        backward = mend(subject.inverse, part_of(progress, 0, 0.2))
        guess = forward
        forward = sample_mapping(
            lambda points: invert_points(backward.forward, points, guess(points)),
            forward.field.grid,
            forward.linear,
            lambda share: progress("Inverting the repaired transform", 0.2 + 0.3 * share),
        )
        forward, figures = mend(forward, part_of(progress, 0.5, 0.6)).forward, backward.figures
    else:
        mended = mend(forward, part_of(progress, 0, 0.6))
        forward, figures = mended.forward, mended.figures
    reviewed = review(replace(subject, forward=forward, inverse=None), masks, part_of(progress, 0.6, 1))
    reviewed.inspection.figures["repair"] = figures
    return forward, reviewed
