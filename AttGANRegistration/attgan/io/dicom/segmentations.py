"""DICOM segmentations, which highdicom reads."""

from __future__ import annotations

from pathlib import Path

import highdicom
import numpy as np
import pydicom
from highdicom.color import CIELabColor

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.images.contours import FLAT_MM, distinct_planes, least_gap, slices_of_planes
from attgan.io.dicom.headers import Image, images_in_file, reading_dicom
from attgan.io.dicom.structures import GREY, Drawing, Structure, cropped, require_any
from attgan.io.images import limits

TERMINOLOGY_TAG = "TerminologyEntry"
_TERMINOLOGY = "Segmentation category and type - DICOM master list~{}~{}~^^~Anatomic codes - DICOM master list~^^~^^"


def read_dicom_segmentation(path: Path) -> Drawing:
    """A fractional segment covers the voxels that are at least half in it."""
    frames = images_in_file(path, Path(path.name))
    with reading_dicom(Path(path.name)):
        data = highdicom.seg.segread(path)
        grid, slices = _placed(frames)
        shared = data.SharedFunctionalGroupsSequence[0]
        keyword = "SegmentIdentificationSequence"  # A label map has none: its values are the segments' numbers.
        owners = [group.get(keyword) or shared.get(keyword) for group in data.PerFrameFunctionalGroupsSequence]
        least = data.get("MaximumFractionalValue", 1) / 2
        structures = []
        for number in map(int, data.segment_numbers):
            mask = np.zeros(grid.shape, bool)
            for place, (owner, part) in enumerate(zip(owners, slices, strict=True), 1):
                if not owner:
                    mask[part] |= data.get_stored_frame(place) == number
                elif owner[0].ReferencedSegmentNumber == number:
                    mask[part] |= data.get_stored_frame(place) >= least
            described = data.get_segment_description(number)
            name = str(described.get("SegmentLabel") or f"Segment {number}")
            structures.append(Structure(number, name, _colour(described), *cropped(mask), _tags(described)))
    require_any(structures)
    return Drawing(structures, grid, str(data.get("FrameOfReferenceUID", "")), str(data.get("PatientID", "")))


def _placed(frames: list[Image]) -> tuple[Grid, list[slice]]:
    """The grid, and the slices of each frame. A file omits empty frames, and its scan may be tilted or uneven."""
    first = frames[0].grid
    normal = first.axes[:, 0] / first.spacing[0]
    origins = np.array([frame.grid.index_to_world[:3, 3] for frame in frames])
    lowest = origins[(origins @ normal).argmin()]
    heights = (origins - lowest) @ normal
    planes = distinct_planes(heights)
    gap = float(first.spacing[0])
    is_even = np.abs(planes - gap * np.rint(planes / gap)).max() < FLAT_MM
    is_stated = len(planes) == 1 or (is_even and "SpacingBetweenSlices" in frames[0].tags)
    if not is_stated:
        gap = least_gap(planes)
    upwards = (origins[heights.argmax()] - lowest) / heights.max() if len(planes) > 1 else normal
    is_aligned = np.abs(lowest + np.outer(heights, upwards) - origins).max() < 2 * FLAT_MM
    if not is_aligned or not all(np.allclose(it.grid.axes[:, 1:], first.axes[:, 1:], atol=1e-3) for it in frames):
        raise InputError("is a segmentation whose frames are no stack of parallel slices")
    matrix = first.index_to_world.copy()
    matrix[:3, 0] = gap * upwards
    matrix[:3, 3] = lowest
    exact = [slice(round(plane / gap), round(plane / gap) + 1) for plane in planes]
    slices = exact if is_stated else slices_of_planes(planes, gap)
    shape = limits.array_shape((*first.shape[:0:-1], slices[-1].stop))
    return Grid(shape, matrix), [slices[np.abs(planes - height).argmin()] for height in heights]


def _colour(described: pydicom.Dataset) -> tuple[float, ...]:
    stated = described.get("RecommendedDisplayCIELabValue")
    return tuple(part / 255 for part in CIELabColor.from_dicom_value(stated).to_rgb(clip=True)) if stated else GREY


def _tags(described: pydicom.Dataset) -> dict[str, str]:
    """The segment's category and type, as Slicer spells them."""
    codes = [described.get(f"SegmentedProperty{kind}CodeSequence") for kind in ("Category", "Type")]
    parts = ("CodingSchemeDesignator", "CodeValue", "CodeMeaning")
    spelled = ["^".join(str(code[0].get(part, "")) for part in parts) for code in codes if code]
    return {TERMINOLOGY_TAG: _TERMINOLOGY.format(*spelled)} if len(spelled) == 2 else {}
