"""Shows a cine's result: outlines, grid and heatmap in a view each, and a curve beside them."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import numpy as np
import qt
import slicer

from attgan.cine import slice_axis
from attgan.geometry import transform_points
from AttGANRegistrationLib.cine import facing, tissue_grid
from AttGANRegistrationLib.cine.result import CineResult, all_results
from AttGANRegistrationLib.cine.sequences import Node, proxy_of
from AttGANRegistrationLib.cine.writing import style_jacobian
from AttGANRegistrationLib.reading.resampling import probes
from AttGANRegistrationLib.reading.segments import segment_layers
from AttGANRegistrationLib.views import framing, layers, legends, memory, overlays, own_views, stacking, structures

_DRAWN = ("labels", "endSystoleLabels")
_ROOM_AROUND_OUTLINES, _LEAST_SPAN_MM = 1.6, 120


@dataclass(frozen=True)
class CineLayers:
    """The overlays lie on the moving frames, so the motion-corrected sequence is shown without them."""

    labels: bool = True
    grid: bool = True
    jacobian: bool = True
    corrected: bool = False


def shown() -> CineResult | None:
    anchor = memory.recall_node("cine")
    return CineResult(anchor) if anchor and slicer.mrmlScene.IsNodePresent(anchor) else None


def layers_shown() -> CineLayers:
    return CineLayers(**memory.recall("cineLayers")) if shown() else CineLayers(False, False, False)


def show(result: CineResult, chosen: CineLayers) -> None:
    if not framing.slice_views():
        return
    own_views.remember()
    is_new = shown() != result
    take_down()
    layers.take_down()
    if is_new:
        _arrange(result)
    wanted = {name for name, on in asdict(chosen).items() if on and not chosen.corrected}
    plan = stacking.deal(wanted)
    heatmap, image = proxy_of(result.jacobians), proxy_of(result.corrected if chosen.corrected else result.cine)
    if heatmap is not None and heatmap.GetNumberOfDisplayNodes() == 1:  # the browser has replaced a deleted one
        style_jacobian(heatmap)
    for view in framing.slice_views():
        colored = heatmap is not None and framing.name_of(view) in plan.get("jacobian", ())
        with slicer.util.NodeModify(composite := view.GetSliceCompositeNode()):
            composite.SetCompositing(composite.Alpha)
            composite.SetBackgroundVolumeID(image and image.GetID())
            composite.SetForegroundVolumeID(heatmap.GetID() if heatmap and colored else None)
            composite.SetForegroundOpacity(stacking.HEATMAP_OPACITY)
            composite.SetLabelVolumeID(None)
    for other in all_results():
        structures.outline_segments(proxy_of(other.segmentations), [])
    for role in _DRAWN:  # they stand still, and would be taken for the result
        node = getattr(result, role)
        if node is not None and node.IsA("vtkMRMLSegmentationNode") and node.GetDisplayVisibility():
            node.SetDisplayVisibility(False)
            memory.store_node(f"cineHidden.{role}", node)
    structures.outline_segments(proxy_of(result.segmentations), _views(plan.get("labels", [])))
    memory.store_node("cine", result.anchor)
    memory.store("cineLayers", {name: bool(on) for name, on in asdict(chosen).items()})
    memory.store("cineGrid", plan.get("grid", []))
    resume()


def resume() -> None:
    """The grid is not saved, so it is drawn again when a scene is loaded."""
    if (result := shown()) and framing.slice_views():
        tissue_grid.stop()
        overlays.clear()
        tissue_grid.draw(result, _views(memory.recall("cineGrid")))
        legends.refresh()


def take_down() -> None:
    if not memory.recall("cineLayers"):
        return
    tissue_grid.stop()
    overlays.clear()
    if result := shown():
        structures.outline_segments(proxy_of(result.segmentations), [])
    for role in _DRAWN:
        if node := memory.recall_node(f"cineHidden.{role}"):
            node.SetDisplayVisibility(True)
            memory.store_node(f"cineHidden.{role}", None)
    memory.store_node("cine", None)
    memory.store("cineLayers", None)


def _arrange(result: CineResult) -> None:
    if chart := result.plots.get("volumes"):
        slicer.modules.plots.logic().ShowChartInLayout(chart)
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # only now do the views get their sizes
    grid = result.grid
    centre, span = grid.centre, float(np.max(grid.spacing * grid.shape))
    for node in result.frames_of(result.segmentations)[result.reference :][:1]:
        if boxes := [probes(it.labels.grid, 2) for it in segment_layers(node) if it.labels is not None]:
            indices = grid.index_of(np.concatenate(boxes))
            centre = transform_points(grid.index_to_world, (indices.min(0) + indices.max(0)) / 2)
            sizes = np.ptp(indices, axis=0) * grid.spacing
            width = max(size for axis, size in enumerate(sizes) if axis != slice_axis(grid))
            span = min(span, max(_ROOM_AROUND_OUTLINES * width, _LEAST_SPAN_MM))
    facing.face(grid, centre, span)
    if result.browser:
        slicer.modules.sequences.showSequenceBrowser(result.browser)


def _views(names: list[str]) -> list[Node]:
    return [view.GetSliceNode() for view in framing.slice_views() if framing.name_of(view) in names]
