"""What an RT dose file says in tags of its own: where its frames lie, and what its integers stand for."""

from __future__ import annotations

import numpy as np
import pydicom

from attgan.io.dose_notes import units_from

Tags = dict[str, np.ndarray]
_SAME_MM = 0.01


def dose_units(data: pydicom.Dataset) -> str | None:
    """None unless it is a dose."""
    is_dose = data.get("Modality") == "RTDOSE" or data.get("SOPClassUID") == pydicom.uid.RTDoseStorage
    return units_from(str(data.get("DoseUnits") or "")) if is_dose else None


def dose_frames(data: pydicom.Dataset, tags: Tags, count: int) -> tuple[list[Tags], str]:
    """The tags of each frame, as a slice of a scan would have them; or else why the dose cannot be read."""
    scaling, offsets = _numbers(data, "DoseGridScaling"), _numbers(data, "GridFrameOffsetVector")
    if len(scaling) != 1 or scaling[0] <= 0:
        return [tags], "is a dose without a valid DoseGridScaling, so its values are unknown"
    tags = tags | {"RescaleSlope": scaling, "RescaleIntercept": np.zeros(1)}
    if count == 1:
        return [tags], ""
    position, normal = tags["ImagePositionPatient"], np.cross(*tags["ImageOrientationPatient"].reshape(2, 3))
    if len(offsets) != count:
        return [tags], f"is a dose whose GridFrameOffsetVector does not place its {count} frames"
    # The offsets count from the first frame. Those of an axial dose may be its heights instead.
    are_heights = np.allclose(normal, (0, 0, 1), atol=1e-4) and abs(offsets[0] - position[2]) < _SAME_MM
    if abs(offsets[0]) >= _SAME_MM and not are_heights:
        return [tags], "is a dose whose GridFrameOffsetVector starts neither at 0 nor at its first frame's height"
    return [tags | {"ImagePositionPatient": position + normal * offset} for offset in offsets - offsets[0]], ""


def _numbers(data: pydicom.Dataset, tag: str) -> np.ndarray:
    """None at all if one is damaged: a bad dose must not stop the scan beside it from being read."""
    try:
        numbers = np.array(data.get(tag), float, ndmin=1)
    except (TypeError, ValueError):
        return np.zeros(0)
    return numbers if np.isfinite(numbers).all() else np.zeros(0)
