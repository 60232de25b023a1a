"""Shows a result in the slice views. The user's layout is left as it is."""

from __future__ import annotations

from dataclasses import dataclass

import slicer

from AttGANRegistrationLib import deformation_grid
from AttGANRegistrationLib.results import RegistrationResult

HEATMAP_OPACITY = 0.45


@dataclass(frozen=True)
class Layers:
    """Which parts of a result are shown. Without the warped volume, the fixed one is shown in its place."""

    warped: bool = True
    grid: bool = True
    jacobian: bool = True
    labels: bool = True


def show(result: RegistrationResult, layers: Layers) -> None:
    heatmap = result.jacobian if layers.jacobian else None
    labels = result.labels if layers.labels else None
    slicer.util.setSliceViewerLayers(
        background=result.warped if layers.warped else result.fixed,
        foreground=heatmap,
        foregroundOpacity=HEATMAP_OPACITY if heatmap else None,
        label=labels,
        labelOpacity=1.0 if labels else None,
    )
    if labels:
        for slice_node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            slice_node.SetUseLabelOutline(True)  # filled labels would hide all the rest
    # By itself, a legend follows only those changes of layer that are made in a view's own controls.
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        legend.Modified()
    deformation_grid.show_only(result.grid if layers.grid else None)


def fit_to_result() -> None:
    """The views may still be on the moving volume, which can lie anywhere."""
    slicer.app.applicationLogic().FitSliceToBackground(True, False)
