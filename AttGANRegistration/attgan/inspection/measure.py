"""`inspect`: a transform's score, the figures of each structure, the maps, and the verdict on them."""

from __future__ import annotations

import numpy as np

from attgan.images.resample import warp_volume
from attgan.inspection.figures import Figures
from attgan.inspection.findings import dice_findings, findings_of
from attgan.inspection.local_figures import Survey
from attgan.inspection.progress import stage
from attgan.inspection.reporting import Reporting, reported
from attgan.inspection.score import score
from attgan.inspection.structures import structure_figures
from attgan.inspection.subject import Inspection, Known, Subject
from attgan.inspection.verdict import verdict_of
from attgan.job import Progress, no_progress, part_of
from attgan.migrations import INSPECTION_FORMAT
from attgan.transforms.sampling import check_mapping


def inspect(
    subject: Subject, progress: Progress = no_progress, known: Known | None = None, reporting: Reporting | None = None
) -> Inspection:
    """Measure what the subject allows. Raises `InputError` for a transform or labels that cannot be used."""
    known = known or Known()
    for mapping in filter(None, (subject.forward, subject.inverse)):
        check_mapping(mapping)
    scored = score(subject, known, part_of(progress, 0, 0.55))

    warped = known.warped
    if warped is None and subject.moving:
        tick = stage(progress, "Warping the image", 0.55, 0.7)
        warped = warp_volume(subject.moving, scored.jacobian.grid, subject.forward, tick=tick)
    errors = np.array([row["error_mm"] for row in scored.figures.get("landmarks", [])])
    survey = Survey(subject, scored.jacobian, scored.folds, scored.overall, errors)
    tick = stage(progress, "Measuring", 0.7, 1)
    structures = structure_figures(survey, tick, scored.figures.get("one_patient", False), known.labels)
    rows = structures.get("structures", [])
    shared = [row["dice"] for row in rows if row["dice"] is not None and row["moving_volume_ml"]]
    findings = [*findings_of(scored.figures), *dice_findings(shared), *known.findings]
    figures: Figures = {
        "format_version": INSPECTION_FORMAT,
        "name": "",  # `reported` fills in the names, of the images that were given
        "fixed_name": "" if subject.fixed else None,
        "moving_name": "" if subject.moving else None,
        "verdict": verdict_of(findings),  # `reported` adds the tolerances' part
        "findings": findings,
        **scored.figures,
        **structures,
    }
    if "inverse_error_max_mm" in figures:
        # A structure is sampled more densely than the whole image, and may show a greater miss.
        in_structures = [row["inverse_error_max_mm"] or 0.0 for row in rows]
        figures["inverse_error_max_mm"] = max([figures["inverse_error_max_mm"], *in_structures])
    figures["whole_image"] = survey.whole_image(scored.sample, figures)
    figures = reported(figures, reporting or Reporting(), subject.identifiers)
    progress("Measuring", 1.0)
    return Inspection(figures, scored.jacobian, warped, scored.folds, scored.inverse_error, scored.likely_error)
