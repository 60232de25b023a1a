"""Whether two scans are of one patient, by what was asked, by their DICOM headers and by the images."""

from __future__ import annotations

import re

from attgan.geometry import transform_points
from attgan.images.metrics import distances
from attgan.inspection.figures import AlignmentFigures, PatientFigures
from attgan.inspection.sample import Sample
from attgan.inspection.subject import Subject

_ALIKE = 0.5  # edge agreement under an affine; two people's heads reach 0.3, and two inbred mice 0.45


def patient_figures(subject: Subject, sample: Sample, alignment: AlignmentFigures) -> PatientFigures:
    fixed, moving = subject.unmasked or (subject.fixed, subject.moving)
    figures: PatientFigures = {"registered_as_one_patient": subject.as_one_patient}
    if fixed and moving and _is_real(fixed.patient_id) and _is_real(moving.patient_id):
        figures["same_patient_id"] = fixed.patient_id == moving.patient_id
    if fixed and moving and fixed.frame_of_reference and fixed.frame_of_reference == moving.frame_of_reference:
        lay = transform_points(subject.before, sample.points[sample.anatomy])
        figures["moved_within_frame_mm"] = float(distances(sample.landed[sample.anatomy], lay).mean())
    if fixed and moving:
        by_headers = figures.get("same_patient_id", "moved_within_frame_mm" in figures)
        by_images = alignment.get("edge_agreement_linear", 0) > _ALIKE
        figures["one_patient"] = subject.as_one_patient or by_headers or by_images
    return figures


def _is_real(patient_id: str) -> bool:
    """Anonymisers give everybody one word, or zeros."""
    return bool(re.search("[1-9]", patient_id))
