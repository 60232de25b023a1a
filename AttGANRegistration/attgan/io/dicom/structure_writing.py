"""Structures as a DICOM segmentation or an RT structure set that refers to a series, and joins its study."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from highdicom.color import CIELabColor
from pydicom import uid
from pydicom.sr.coding import Code

from attgan import __version__
from attgan.errors import InputError
from attgan.geometry import Grid, transform_points
from attgan.images.contours import traced
from attgan.io import lps
from attgan.io.dicom.headers import Image, reading_dicom
from attgan.io.dicom.segmentations import TERMINOLOGY_TAG
from attgan.io.dicom.series import find_series
from attgan.io.dicom.structure_sets import TYPE_TAG
from attgan.io.dicom.structures import STRUCTURE_SET, Structure
from attgan.io.formats import reading_image
from attgan.io.results.folder import staged_file

_MAKER = "AttGANRegistration"
_TISSUE = Code("85756007", "SCT", "Tissue")
_REGISTRATION = Code("123111", "DCM", "Deformable Models")
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # what planning systems expect a structure set to call its study
_LONGEST_NAME = 64
_SERIES_NUMBER = 900
# The standard lets these be empty but not absent. Anonymisers remove them, and highdicom insists.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName", "SliceThickness"),
)


@dataclass(frozen=True, eq=False)
class TargetSeries:
    """The series that the structures will refer to, with the header of each image."""

    images: list[Image]
    headers: list[pydicom.Dataset]
    grid: Grid

    @classmethod
    def read(cls, path: Path) -> TargetSeries:
        with reading_image(path) as (file, _):
            series = find_series(file)
            images = series.images
            if series.times or images[0].dose_units or not images[0].frame_of_reference:
                raise InputError("DICOM structures must refer to one scan with a FrameOfReferenceUID; write .seg.nrrd")
            headers = {}
            for image in {image.file: image for image in images}.values():
                with reading_dicom(image.name):
                    headers[image.file] = pydicom.dcmread(image.file, force=True, stop_before_pixels=True)
                    for keyword in _MAY_BE_EMPTY:
                        headers[image.file].setdefault(keyword, None)
                    headers[image.file].pop("SpacingBetweenSlices", None)  # It is often wrong; highdicom measures it.
        if len(headers) == 1:  # An enhanced file's frames are referred to in its own order.
            images = sorted(images, key=lambda image: image.frame)
        return cls(images, [headers[image.file] for image in images], series.grid)

    def planes_of(self, structure: Structure) -> np.ndarray:
        """Its mask on each image. The grid has more slices than that if they are unevenly spaced."""
        mask = np.zeros(self.grid.shape, bool)
        mask[structure.box] = structure.mask
        return mask[[round(self.grid.index_of(image.grid.centre)[0]) for image in self.images]]


def write_structures(
    structures: Sequence[Structure], series: TargetSeries, kind: str, path: Path, overwrite: bool
) -> None:
    """They lie on the series' grid."""
    if not any(structure.mask.any() for structure in structures):
        raise InputError(f"{path}: no structure lands on the reference series, so there is nothing to write")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The libraries' remarks on headers quote patients' data.
        try:
            data = (_structure_set if kind == STRUCTURE_SET else _segmentation)(structures, series)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: the reference series' headers do not allow this file ({error})") from error
        with staged_file(path, overwrite) as staged:
            data.save_as(staged)


def _new_series() -> dict[str, Any]:
    return {
        "series_instance_uid": uid.generate_uid(None),
        "sop_instance_uid": uid.generate_uid(None),
        "series_number": _SERIES_NUMBER,
        "instance_number": 1,
        "series_description": "Carried by deformable registration",
        "manufacturer": _MAKER,
        "manufacturer_model_name": _MAKER,
        "software_versions": __version__,
        "device_serial_number": "none",
        "specific_character_set": "ISO_IR 192",  # UTF-8
    }


def _name(structure: Structure) -> str:
    """As DICOM can hold it."""
    return " ".join(structure.name.replace("\\", "/").split()).encode(errors="replace").decode()[:_LONGEST_NAME]


def _rgb(structure: Structure) -> list[int]:
    return [round(255 * part) for part in structure.colour]


def _segmentation(structures: Sequence[Structure], series: TargetSeries) -> pydicom.Dataset:
    algorithm = highdicom.AlgorithmIdentificationSequence(_MAKER, _REGISTRATION, __version__)
    descriptions = [
        highdicom.seg.SegmentDescription(
            number, _name(it), *_codes(it), "AUTOMATIC", algorithm, display_color=CIELabColor.from_rgb(*_rgb(it))
        )
        for number, it in enumerate(structures, 1)
    ]
    masks = np.zeros((len(structures), len(series.images), *series.grid.shape[1:]), bool)
    for mask, structure in zip(masks, structures, strict=True):
        mask[:] = series.planes_of(structure)
    sources = list({id(header): header for header in series.headers}.values())
    return highdicom.seg.Segmentation(sources, np.moveaxis(masks, 0, -1), "BINARY", descriptions, **_new_series())


def _codes(structure: Structure) -> tuple[Code, Code]:
    """Its category and type."""
    stated = [code.split("^") for code in structure.tags.get(TERMINOLOGY_TAG, "").split("~")[1:3]]
    codes = [Code(code[1], code[0], code[2]) for code in stated if len(code) == 3 and all(code)]
    return (codes[0], codes[1]) if len(codes) == 2 else (_TISSUE, _TISSUE)


def _item(**tags: object) -> pydicom.Dataset:
    item = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(item, keyword, value)
    return item


def _structure_set(structures: Sequence[Structure], series: TargetSeries) -> pydicom.Dataset:
    first = series.headers[0]
    frame = first.FrameOfReferenceUID
    # Its default of implicit VR matters: with explicit VR, a contour could hold no more than 64 kB.
    data = highdicom.SOPClass(
        first.StudyInstanceUID, sop_class_uid=uid.RTStructureSetStorage, modality=STRUCTURE_SET, **_new_series()
    )
    data.copy_patient_and_study_information(first)
    images = [_image_reference(header, image) for header, image in zip(series.headers, series.images, strict=True)]
    of_series = _item(SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=images)
    of_study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[of_series],
    )
    data.ReferencedFrameOfReferenceSequence = [_item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[of_study])]
    data.FrameOfReferenceUID = frame
    data.StructureSetLabel = "Carried"
    data.ApprovalStatus = "UNAPPROVED"
    data.update(_item(StructureSetDate="", StructureSetTime="", OperatorsName="", PositionReferenceIndicator=""))
    data.StructureSetROISequence = []
    data.ROIContourSequence = []
    data.RTROIObservationsSequence = []
    for number, structure in enumerate(structures, 1):
        region = _item(ROINumber=number, ReferencedFrameOfReferenceUID=frame, ROIName=_name(structure))
        region.ROIGenerationAlgorithm = "AUTOMATIC"
        drawn = _item(ReferencedROINumber=number, ROIDisplayColor=_rgb(structure))
        planes = zip(series.planes_of(structure), series.images, images, strict=True)
        if contours := [it for plane, image, named in planes if plane.any() for it in _contours(plane, image, named)]:
            drawn.ContourSequence = contours
        observed = _item(ObservationNumber=number, ReferencedROINumber=number, ROIInterpreter=None)
        observed.RTROIInterpretedType = structure.tags.get(TYPE_TAG)
        data.StructureSetROISequence.append(region)
        data.ROIContourSequence.append(drawn)
        data.RTROIObservationsSequence.append(observed)
    return data


def _image_reference(header: pydicom.Dataset, image: Image) -> pydicom.Dataset:
    reference = _item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID)
    if "NumberOfFrames" in header:
        reference.ReferencedFrameNumber = image.frame + 1
    return reference


def _contours(plane: np.ndarray, image: Image, reference: pydicom.Dataset) -> list[pydicom.Dataset]:
    to_lps = lps.FLIP @ image.grid.index_to_world
    return [
        _item(
            ContourImageSequence=[reference],
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=len(polygon),
            ContourData=transform_points(to_lps, np.insert(polygon, 0, 0, axis=1)).round(4).ravel().tolist(),
        )
        for polygon in traced(plane)
    ]
