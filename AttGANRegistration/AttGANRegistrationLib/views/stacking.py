"""Decides which slice view shows which part of a result, and fills the three layers of each."""

from __future__ import annotations

import slicer

from AttGANRegistrationLib.results import InspectionResult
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
        everywhere = [name for name in map(framing.name_of, framing.slice_views()) if name not in side_by_side.VIEWS]
        takers = list(map(framing.name_of, framing.on_screen()))
    shares = 1 if "everywhere" in parts or not takers else min(len(takers), 3)
    return {part: takers[_TURNS[part] % shares :: shares] if part in _TURNS else everywhere for part in sorted(parts)}


def stack(result: InspectionResult, plan: Plan, attention_scale: str) -> set[slicer.vtkMRMLVolumeNode | None]:
    """Returns the volumes that the views now show."""
    image = result.warped if "warped" in plan else result.fixed
    for mode in plan.keys() & comparisons.MODES:
        image = comparisons.combined(result, mode)
    images = dict.fromkeys(side_by_side.VIEWS)
    if "sideBySide" in plan:
        images.update(zip(images, (side_by_side.before_volume(result), result.warped, result.fixed), strict=True))
    colors = None
    colored = [view for part in COLOR_MAPS for view in plan.get(part, ())]
    if colored and "attention" in plan:
        colors = result.attention[attention_scale]
    elif colored and "likelyError" in plan:
        colors = result.likelyError
    elif colored and "inverseError" in plan:
        colors = heatmap.inverse_error_layer(result)
    elif colored:
        colors = heatmap.jacobian_layer(result, "affine" in plan)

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
            layers.SetForegroundVolumeID(_id_of(colors if name in colored else fill))
            layers.SetForegroundOpacity(HEATMAP_OPACITY if name in colored else structures.FILL_OPACITY)
            layers.SetLabelVolumeID(_id_of(labels))
            layers.SetLabelOpacity(1.0)
        if labels:
            view.GetSliceNode().SetUseLabelOutline(True)
    structures.outline_segments(result.labels, [view.GetSliceNode() for view in outlined])
    return {image, colors, *images.values()}


def _id_of(node: slicer.vtkMRMLNode | None) -> str | None:
    return node.GetID() if node else None
