"""What a result hands on when one region of it is registered again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.images.regions import ball_mask
from attgan.settings import Settings
from AttGANRegistrationLib.results import InspectionResult, RegistrationResult
from AttGANRegistrationLib.scene.inputs import InputNodes, Mask, check_node, read_region

_KEPT_SETTINGS = ("preset", "metric", "closeness", "finest_spacing", "megavoxels")


def inputs_to_mend(
    result: InspectionResult, fixed_guides: slicer.vtkMRMLNode | None, moving_guides: slicer.vtkMRMLNode | None
) -> InputNodes:
    """The earlier guides may lie outside the region, so they are not used again."""
    check_node(result.transform, "transform", "vtkMRMLTransformNode")
    if result.fixed is None or result.moving is None:
        raise InputError(_("mending needs the result's fixed and moving volumes"))
    return replace(result.inputs.without_leftovers(), fixedGuides=fixed_guides, movingGuides=moving_guides)


def settings_to_mend(result: InspectionResult) -> dict[str, Any]:
    """Only the refinement runs in a region, so nothing is kept of a preset that has another method."""
    earlier = result.report["settings"] if isinstance(result, RegistrationResult) else {}
    if Settings(earlier.get("preset", Settings.preset)).method not in ("auto", "refine"):
        return {}
    return {name: earlier[name] for name in _KEPT_SETTINGS if name in earlier}


def region_reader(result: InspectionResult, region: int | Mask) -> Callable[[Volume], Volume]:
    """A function from the fixed image to the region's mask."""
    if not isinstance(region, (int, np.integer)):
        return partial(read_region, region)
    place = result.worst_place(int(region))
    name = _("of worst place {number}").format(number=region)
    return lambda fixed: ball_mask(fixed.grid, place["ras"], place["radius_mm"], name)
