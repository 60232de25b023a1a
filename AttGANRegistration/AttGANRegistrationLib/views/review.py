"""The review: each part of a result in a titled view of its own, all on the same slice."""

from __future__ import annotations

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid, transform_points
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.resampling import probes
from AttGANRegistrationLib.views import framing
from AttGANRegistrationLib.views.choices import available_layers, is_thin
from AttGANRegistrationLib.views.deformation import extent_of
from AttGANRegistrationLib.views.overlays import Plan
from AttGANRegistrationLib.views.side_by_side import REVIEW_VIEWS
from AttGANRegistrationLib.views.slice_models import Window

PLANES = ("axial", "coronal", "sagittal")
_OVER_FIXED = ("fixed", "labels", "likelyError")  # they are judged against the fixed anatomy
_NEARLY = 0.9
_PARALLEL = 0.999


def checked_plane(plane: str | None) -> str | None:
    if plane is not None and str(plane).lower() not in PLANES:
        words = _("plane must be one of {allowed}, not {value}")
        raise InputError(words.format(allowed=", ".join(PLANES), value=repr(plane)))
    return plane and plane.lower()


def arrange(result: InspectionResult) -> tuple[dict[str, str], Plan]:
    """The title of each view, and what it shows. A part that the result lacks gets no view."""
    titles = {
        "fixed": _("Fixed"),
        "warped": _("Warped"),
        "grid": _("Grid"),
        "jacobian": _("Jacobian"),
        "labels": _("Labels"),
        "arrows": _("Arrows"),
        "likelyError": _("Likely error"),
    }
    available = available_layers(result) | ({"fixed"} if result.fixed else set())
    parts = [part for part in titles if part in available and part != "arrows"] or ["fixed"]
    if len(parts) == 5 and "arrows" in available:  # five views would differ in width, and so in scale
        parts = [part for part in titles if part in available]
    elif len(parts) == 5:  # without a deformation, the Jacobian is one number
        parts.remove("jacobian")
    views = dict(zip(parts, REVIEW_VIEWS, strict=False))
    plan = {part: [view] for part, view in views.items()}
    plan["review"] = list(views.values())
    plan["fixed"] = [views[part] for part in _OVER_FIXED if part in views and result.fixed]
    for part in available & {"affine", "folds"}:
        plan[part] = [views[name] for name in ("grid", "jacobian") if name in views]
    return {view: titles[part] for part, view in views.items()}, plan


def turn(result: InspectionResult, plane: str | None) -> None:
    """About the point in the middle of the views. They stay zoomed in if they were, and otherwise show it all."""
    leader = framing.slice_node(REVIEW_VIEWS[0])
    extent = extent_of(result)
    window = Window(leader)
    centre = window.to_world(window.size / 2)
    span = float(window.size.min())
    shows_all = extent is not None and span > _NEARLY * _span_to_hold(extent, leader)
    with slicer.util.NodeModify(leader):
        if plane:
            leader.SetOrientation(plane.capitalize())
        if extent is not None and is_thin(result):
            centre = _face_the_slices(leader, extent, centre, in_any_plane=plane is None)
        if extent is not None and shows_all:
            normal = slicer.util.arrayFromVTKMatrix(leader.GetSliceToRAS())[:3, 2]
            centre = extent.centre + normal * (normal @ (centre - extent.centre))
            span = _span_to_hold(extent, leader)
        leader.SetXYZOrigin(0, 0, 0)
        leader.JumpSliceByCentering(*centre)
    for view in filter(None, map(framing.slice_node, REVIEW_VIEWS)):
        framing.follow(view, leader, span)


def _span_to_hold(extent: Grid, view: slicer.vtkMRMLSliceNode) -> float:
    """In millimetres along the view's shorter side."""
    sides = np.ptp(probes(extent, 2) @ slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, :2], axis=0)
    pixels = np.maximum(view.GetDimensions()[:2], 1)
    return float((sides / pixels).max() * pixels.min())


def _face_the_slices(view: slicer.vtkMRMLSliceNode, extent: Grid, centre: np.ndarray, in_any_plane: bool) -> np.ndarray:
    """A short stack is seen in its own plane, unless another was asked for. Returns the centre, now on a slice."""
    across = int(np.argmin(extent.shape))
    in_plane = np.delete(extent.axes / extent.spacing, across, 1).T
    normal = np.cross(*in_plane)
    normal /= np.linalg.norm(normal)
    presets = (view.GetSliceOrientationPreset(plane.capitalize()) for plane in PLANES)
    nearest = max(map(slicer.util.arrayFromVTKMatrix, presets), key=lambda axes: abs(axes[:, 2] @ normal))
    pose = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    if not in_any_plane and abs(pose[:3, 2] @ nearest[:, 2]) < _PARALLEL:
        return centre
    pose[:3, :3] = framing.nearest_axes(nearest, in_plane, normal)
    slicer.util.updateVTKMatrixFromArray(view.GetSliceToRAS(), pose)
    index = extent.index_of(centre)
    index[across] = np.clip(np.rint(index[across]), 0, extent.shape[across] - 1)
    return transform_points(extent.index_to_world, index)
