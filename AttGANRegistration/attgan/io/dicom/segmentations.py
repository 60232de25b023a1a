"""DICOM segmentations, which highdicom reads."""

from __future__ import annotations

from pathlib import Path

import highdicom
import numpy as np
import pydicom
from highdicom.color import CIELabColor

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import lps
from attgan.io.dicom.headers import reading_dicom
from attgan.io.dicom.structures import GREY, Drawing, Structure, cropped, require_any
from attgan.io.images import limits

TERMINOLOGY_TAG = "TerminologyEntry"
_TERMINOLOGY = "Segmentation category and type - DICOM master list~{}~{}~^^~Anatomic codes - DICOM master list~^^~^^"


def read_dicom_segmentation(path: Path) -> Drawing:
    """A fractional segment covers the voxels that are at least half in it."""
    with reading_dicom(Path(path.name)):
        data = highdicom.seg.segread(path)
        geometry = data.get_volume_geometry(allow_missing_positions=True)
        if geometry is None:
            raise InputError("is a segmentation whose frames are no evenly spaced stack; save it as .seg.nrrd")
        grid = Grid(limits.array_shape(geometry.spatial_shape[::-1]), lps.FLIP @ geometry.affine)
        structures = []
        for number in data.segment_numbers:
            described = data.get_segment_description(number)
            mask = np.asarray(data.get_volume(segment_numbers=[number]).array[..., 0] >= 0.5)
            name = str(described.get("SegmentLabel") or f"Segment {number}")
            structures.append(Structure(int(number), name, _colour(described), *cropped(mask), _tags(described)))
    require_any(structures)
    return Drawing(structures, grid, str(data.get("FrameOfReferenceUID", "")), str(data.get("PatientID", "")))


def _colour(described: pydicom.Dataset) -> tuple[float, ...]:
    stated = described.get("RecommendedDisplayCIELabValue")
    return tuple(part / 255 for part in CIELabColor.from_dicom_value(stated).to_rgb(clip=True)) if stated else GREY


def _tags(described: pydicom.Dataset) -> dict[str, str]:
    """The segment's category and type, as Slicer spells them."""
    codes = [described.get(f"SegmentedProperty{kind}CodeSequence") for kind in ("Category", "Type")]
    parts = ("CodingSchemeDesignator", "CodeValue", "CodeMeaning")
    spelled = ["^".join(str(code[0].get(part, "")) for part in parts) for code in codes if code]
    return {TERMINOLOGY_TAG: _TERMINOLOGY.format(*spelled)} if len(spelled) == 2 else {}
