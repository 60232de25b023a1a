"""Whose scan a DICOM input is. It is read only for a report that was asked to say so."""

from __future__ import annotations

from attgan.inspection.identifiers import Patient
from attgan.io.formats import reading_image
from attgan.io.images.stacks import InMemory, Source


def read_patient(path: Source | None) -> Patient:
    """Empty for any other format, and for an image in memory."""
    if path is None or isinstance(path, InMemory):
        return Patient()
    with reading_image(path) as (file, kind):
        if kind != "dicom":
            return Patient()
        from attgan.io.dicom.series import find_series

        owner = find_series(file).images[0].owner
    return Patient(owner["PatientName"], owner["PatientID"])
