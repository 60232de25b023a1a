"""Shows a result in the views, and gives the user's own views back. Without a main window, nothing happens."""

from __future__ import annotations

import numpy as np
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.figures import WorstPlace
from AttGANRegistrationLib.results import InspectionResult, result_at
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.views import (
    derived,
    folds,
    framing,
    legends,
    overlays,
    review,
    side_by_side,
    stacking,
    state,
    structures,
    user_views,
)
from AttGANRegistrationLib.views.choices import (
    Layers,
    attention_scale,
    available_layers,
    is_thin,
    layers_for,
    switched_on,
)
from AttGANRegistrationLib.views.deformation import deformation_of, extent_of
from AttGANRegistrationLib.views.observers import watch_scene
from AttGANRegistrationLib.views.side_by_side import is_reviewing

__all__ = [
    "Layers",
    "available_layers",
    "can_restore",
    "fit_to_result",
    "forget",
    "is_reviewing",
    "is_thin",
    "jump_to_fold",
    "jump_to_place",
    "layers_for",
    "restore",
    "show",
    "show_review",
    "take_down",
    "watch_scene",
]
_CELLS_AROUND_FOLD = 12
_RADII_ACROSS_PLACE = 2.4


def show(result: InspectionResult, layers: Layers) -> None:
    if not framing.slice_views():
        return
    user_views.remember()
    parts = switched_on(result, layers)
    (side_by_side.enter_before_and_after if "sideBySide" in parts else side_by_side.leave)()
    _fill(result, stacking.deal(parts), attention_scale(result, layers))


def show_review(result: InspectionResult, plane: str | None) -> None:
    """Another result of the same fixed image is shown at the same place, so that the two can be compared."""
    if not framing.slice_views():
        return
    previous = _shown()
    is_new_image = previous is None or previous.fixed is None or previous.fixed is not result.fixed
    is_entering = is_new_image or not is_reviewing()
    if is_entering or previous != result or plane is None:
        user_views.remember()
        titles, plan = review.arrange(result)
        side_by_side.enter(titles)
        _fill(result, plan, "")
    if is_new_image:
        fit_to_result()
    if is_entering or plane:
        review.turn(result, plane)
    framing.cut_slices()


def _fill(result: InspectionResult, plan: overlays.Plan, scale: str) -> None:
    if previous := _shown():
        structures.outline_segments(previous.labels, [])
    take_turn()
    volumes = stacking.stack(result, plan, scale)
    derived.remove_all_but([*volumes, folds.surface(result) if "folds" in plan else None])
    state.store_node("result", result.anchor)
    state.store("plan", plan)
    overlays.draw(result, plan)
    take_turn()
    legends.refresh()
    take_turn()


def fit_to_result() -> None:
    """The views may still be on the moving volume, which can lie anywhere."""
    result = _shown()
    if result is None or (extent := extent_of(result)) is None:
        return
    span = float(np.max(extent.spacing * extent.shape))
    volume = result.warped or result.jacobian or result.fixed
    for view in framing.slice_views():
        node = view.GetSliceNode()
        if volume:
            view.FitSliceToVolume(volume, *node.GetDimensions()[:2])
        else:
            node.JumpSliceByCentering(*extent.centre)
            framing.zoom(node, span)
    if result.node("foldSurface"):
        framing.aim_cameras(extent.centre, span)


def jump_to_fold(result: InspectionResult, number: int) -> None:
    """Centre all views on a cluster, close enough for the grid to have a line for each voxel if the cluster allows."""
    cluster = next((it for it in (result.figures or {}).get("fold_clusters", ()) if it["number"] == number), None)
    if cluster is None:
        raise InputError(_("the result has no fold cluster number {number}").format(number=repr(number)))
    if not framing.slice_views():
        return
    user_views.remember()
    centre = np.array(cluster["position"], float)
    points = centre[None]
    margin = _CELLS_AROUND_FOLD * (cluster["volume_mm3"] / cluster["cells"]) ** (1 / 3)
    if result.folds:
        cells = folds.FoldedCells(result.folds)
        points = np.concatenate([points, cells.centres[cells.clusters == number]])
    if deformation := deformation_of(result):  # the grid's lines cross where the fold is carried to
        points = np.concatenate([points, deformation(points)])
    _centre_on(centre, 2 * max(margin, 1.3 * abs(points - centre).max()))


def jump_to_place(place: WorstPlace) -> None:
    """Centre all views on a place of the result that is shown, and ring it until other layers are chosen."""
    if (result := _shown()) is None:
        return
    _centre_on(np.array(place["ras"]), _RADII_ACROSS_PLACE * place["radius_mm"])
    plan = state.recall("plan") | {"place": list(map(framing.name_of, framing.on_screen()))}
    state.store("place", place)
    state.store("plan", plan)
    overlays.draw(result, plan)


def _centre_on(centre: np.ndarray, span: float) -> None:
    for view in framing.slice_views():
        view.GetSliceNode().JumpSliceByCentering(*centre)
        framing.zoom(view.GetSliceNode(), span)
    framing.aim_cameras(centre, span)


def can_restore() -> bool:
    return user_views.are_remembered() or _shown() is not None


def restore() -> None:
    """Back to the layout, layers, linking and positions from before the first `show`."""
    if can_restore():
        take_down()
        user_views.restore()
        user_views.guard_layers()
        legends.refresh()


def forget(result: InspectionResult) -> None:
    """Take a result out of the views, before its nodes are removed. The user's own views stay remembered."""
    if state.recall_node("result") is result.anchor:
        take_down()


def _shown() -> InspectionResult | None:
    return result_at(state.recall_node("result"))


def take_down() -> None:
    if result := _shown():
        structures.outline_segments(result.labels, [])
    overlays.clear()
    side_by_side.leave()
    derived.remove_all_but()
    state.store_node("result", None)
    state.store("plan", None)
