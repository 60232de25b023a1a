"""Shows a result in the slice views. The user's layout and the views' orientations are left as they are."""

from __future__ import annotations

from dataclasses import dataclass

import slicer

from AttGANRegistrationLib.results import RegistrationResult
from AttGANRegistrationLib.views import deformation_grid

HEATMAP_OPACITY = 0.5
_THIN_SLICES = 20
_OVERLAYS = ("labels", "grid", "jacobian")  # in the order of the views that get them


@dataclass(frozen=True)
class Layers:
    """Which parts of a result are shown. Without the warped volume, the fixed one is shown in its place.

    Three overlays on one image are hard to read, so each gets a view of its own, unless they are wanted `everywhere`.
    """

    warped: bool = True
    grid: bool = True
    jacobian: bool = True
    labels: bool = True
    everywhere: bool = False


def available_layers(result: RegistrationResult) -> set[str]:
    nodes = {name for name in ("warped", "jacobian", "labels") if getattr(result, name) is not None}
    return {*nodes, "everywhere", *(() if result.transform.IsLinear() else ("grid",))}


def is_thin(result: RegistrationResult) -> bool:
    """Two of three views see a single slice or a short stack edge-on, so an overlay kept to one of them is lost."""
    return result.warped is not None and min(result.warped.GetImageData().GetDimensions()) < _THIN_SLICES


def show(result: RegistrationResult, layers: Layers) -> None:
    background = result.warped if layers.warped and result.warped else result.fixed
    slicer.util.setSliceViewerLayers(background=background, foreground=None, label=None)
    views = _views_by_overlay(result, layers)
    for view in views["jacobian"]:
        view.GetSliceCompositeNode().SetForegroundVolumeID(result.jacobian.GetID())
        view.GetSliceCompositeNode().SetForegroundOpacity(HEATMAP_OPACITY)
    for view in views["labels"]:
        view.GetSliceCompositeNode().SetLabelVolumeID(result.labels.GetID())
        view.GetSliceCompositeNode().SetLabelOpacity(1.0)
        view.GetSliceNode().SetUseLabelOutline(True)  # filled labels would hide the image
    deformation_grid.show(result.transform, [view.GetSliceNode() for view in views["grid"]])
    # By itself, a legend follows only those changes of layer that are made in a view's own controls.
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        legend.Modified()


def fit_to_result() -> None:
    """The views may still be on the moving volume, which can lie anywhere."""
    slicer.app.applicationLogic().FitSliceToBackground(True, False)


def _views_by_overlay(result: RegistrationResult, layers: Layers) -> dict[str, list[slicer.vtkMRMLSliceLogic]]:
    """Deals the overlays out over the views of the layout. With fewer than three views, some share one."""
    views = slicer.app.applicationLogic().GetSliceLogics() or ()  # there are none without a main window
    on_screen = [view for view in views if view.GetSliceNode().IsMappedInLayout()]
    shares = 1 if layers.everywhere or not on_screen else min(len(on_screen), len(_OVERLAYS))
    wanted = {name for name in available_layers(result) if getattr(layers, name)}
    return {name: on_screen[turn % shares :: shares] if name in wanted else [] for turn, name in enumerate(_OVERLAYS)}
