"""Decides which slice view shows which part of a result, and fills the three layers of each."""

from __future__ import annotations

import slicer

from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.views import comparisons, framing, heatmap, side_by_side, structures
from AttGANRegistrationLib.views.choices import COLOR_MAPS
from AttGANRegistrationLib.views.overlays import Plan

HEATMAP_OPACITY = 0.5
_TURNS = {"labels": 0, "grid": 1, "arrows": 1, **dict.fromkeys(COLOR_MAPS, 2)}


def deal(parts: set[str]) -> Plan:
    """Deals the overlays out over the views of the layout. With fewer than three views, some share one."""
    if "sideBySide" in parts:  # overlays lie on the fixed image, so they mean nothing on the unregistered one
        everywhere = [side_by_side.AFTER, side_by_side.FIXED]
        takers = everywhere if "everywhere" in parts else everywhere[:1]
    else:
        everywhere = [
            name for name in map(framing.name_of, framing.slice_views()) if name not in side_by_side.OWN_VIEWS
        ]
        takers = list(map(framing.name_of, framing.on_screen()))
    shares = 1 if "everywhere" in parts or not takers else min(len(takers), 3)
    return {part: takers[_TURNS[part] % shares :: shares] if part in _TURNS else everywhere for part in sorted(parts)}


def stack(result: InspectionResult, plan: Plan, attention_scale: str) -> set[slicer.vtkMRMLVolumeNode | None]:
    """Returns the volumes that the views now show."""
    image = result.warped if "warped" in plan else result.fixed
    for mode in plan.keys() & comparisons.MODES:
        image = comparisons.combined(result, mode)
    images = {name: image if name in plan.get("review", ()) else None for name in side_by_side.OWN_VIEWS}
    images |= dict.fromkeys(plan.get("fixed", ()), result.fixed)
    if "sideBySide" in plan:
        compared = side_by_side.before_volume(result), result.warped, result.fixed
        images.update(zip(side_by_side.VIEWS, compared, strict=True))
    colors: dict[str, slicer.vtkMRMLVolumeNode] = {}
    for part in COLOR_MAPS:
        if plan.get(part):
            colors |= dict.fromkeys(plan[part], _color_map(result, part, "affine" in plan, attention_scale))

    outlined = [view for view in framing.slice_views() if framing.name_of(view) in plan.get("labels", ())]
    for view in framing.slice_views():
        name = framing.name_of(view)
        layers = view.GetSliceCompositeNode()
        labels, fill = (
            structures.label_map(it) if view in outlined else None for it in (result.labels, result.fixedLabels)
        )
        with slicer.util.NodeModify(layers):
            layers.SetCompositing(layers.Alpha)
            layers.SetBackgroundVolumeID(_id_of(images.get(name, image)))
            layers.SetForegroundVolumeID(_id_of(colors.get(name, fill)))
            layers.SetForegroundOpacity(HEATMAP_OPACITY if name in colors else structures.FILL_OPACITY)
            layers.SetLabelVolumeID(_id_of(labels))
            layers.SetLabelOpacity(1.0)
        if labels:
            view.GetSliceNode().SetUseLabelOutline(True)
        take_turn()
    structures.outline_segments(result.labels, [view.GetSliceNode() for view in outlined])
    return {image, *colors.values(), *images.values()}


def _color_map(result: InspectionResult, part: str, with_affine: bool, scale: str) -> slicer.vtkMRMLVolumeNode:
    if part == "jacobian":
        return heatmap.jacobian_layer(result, with_affine)
    if part == "inverseError":
        return heatmap.inverse_error_layer(result)
    return result.likelyError if part == "likelyError" else result.attention[scale]


def _id_of(node: slicer.vtkMRMLNode | None) -> str | None:
    return node.GetID() if node else None
