"""Shows a cine's result: outlines, grid and heatmap in a view each, and a curve beside them."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import qt
import slicer

from AttGANRegistrationLib.cine import drawn, slice_orientation, tissue_grid
from AttGANRegistrationLib.cine.result import CineResult, all_results
from AttGANRegistrationLib.cine.sequences import Node, proxy_of
from AttGANRegistrationLib.cine.writing import style_jacobian
from AttGANRegistrationLib.views import framing, layers, legends, overlays, stacking, state, structures, user_views


@dataclass(frozen=True)
class CineLayers:
    """The overlays lie on the moving frames, so the motion-corrected sequence is shown without them."""

    labels: bool = True
    grid: bool = True
    jacobian: bool = True
    corrected: bool = False


def shown() -> CineResult | None:
    anchor = state.recall_node("cine")
    return CineResult(anchor) if anchor and slicer.mrmlScene.IsNodePresent(anchor) else None


def is_up() -> bool:
    """Whether the views are still set up for a cine's result, be it deleted."""
    return bool(state.recall("cineLayers"))


def layers_shown() -> CineLayers:
    return CineLayers(**state.recall("cineLayers")) if shown() else CineLayers(False, False, False)


def show(result: CineResult, chosen: CineLayers) -> None:
    if not framing.slice_views():
        return
    user_views.remember()
    is_new = shown() != result
    take_down()
    layers.take_down()
    if is_new:
        _arrange(result)
    wanted = {name for name, on in asdict(chosen).items() if on and not chosen.corrected}
    plan = stacking.deal(wanted)
    heatmap = proxy_of(result.jacobians)
    image = proxy_of(result.corrected if chosen.corrected else result.cine)
    if heatmap is not None and heatmap.GetNumberOfDisplayNodes() == 1:  # the browser has replaced a deleted one
        style_jacobian(heatmap, result.recall("figures"))
    for view in framing.slice_views():
        colored = heatmap is not None and framing.name_of(view) in plan.get("jacobian", ())
        with slicer.util.NodeModify(composite := view.GetSliceCompositeNode()):
            composite.SetCompositing(composite.Alpha)
            composite.SetBackgroundVolumeID(image and image.GetID())
            composite.SetForegroundVolumeID(heatmap.GetID() if heatmap and colored else None)
            composite.SetForegroundOpacity(stacking.HEATMAP_OPACITY)
            composite.SetLabelVolumeID(None)
    drawn.hide()
    for other in all_results():
        structures.outline_segments(proxy_of(other.segmentations), [])
    structures.outline_segments(proxy_of(result.segmentations), _views(plan.get("labels", [])))
    state.store_node("cine", result.anchor)
    state.store("cineLayers", {name: bool(on) for name, on in asdict(chosen).items()})
    state.store("cineGrid", plan.get("grid", []))
    resume()


def resume() -> None:
    """The grid is not saved, so it is drawn again when a scene is loaded."""
    if (result := shown()) and framing.slice_views():
        tissue_grid.stop()
        overlays.clear()
        tissue_grid.draw(result, _views(state.recall("cineGrid")))
        legends.refresh()


def take_down() -> None:
    if not is_up():
        return
    tissue_grid.stop()
    overlays.clear()
    if result := shown():
        structures.outline_segments(proxy_of(result.segmentations), [])
    state.store_node("cine", None)
    state.store("cineLayers", None)


def _arrange(result: CineResult) -> None:
    if chart := result.plots.get("displacement") or result.plots.get("volumes"):
        user_views.show_chart(chart)
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # only now do the views get their sizes
    slice_orientation.face_the_heart(result)
    if result.browser:
        slicer.modules.sequences.showSequenceBrowser(result.browser)


def _views(names: list[str]) -> list[Node]:
    return [view.GetSliceNode() for view in framing.slice_views() if framing.name_of(view) in names]
