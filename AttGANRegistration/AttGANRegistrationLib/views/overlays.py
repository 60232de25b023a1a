"""What is drawn on top of the slices' layers. None of it is saved, so it is drawn again when a scene is loaded."""

from __future__ import annotations

from functools import partial

import slicer

from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.views import (
    flicker,
    folds,
    framing,
    grid_lines,
    helper_nodes,
    likely_error,
    slice_models,
    state,
    structures,
)
from AttGANRegistrationLib.views.deformation import can_be_drawn, deformation_of

Plan = dict[str, list[str]]
"""For each part that is shown, the names of its slice views."""


def draw(result: InspectionResult, plan: Plan) -> None:
    def views(part: str) -> list[slicer.vtkMRMLSliceNode]:
        return list(filter(None, map(framing.slice_node, plan.get(part, ()))))

    clear()
    structures.fill_fixed_segments(result, views("labels"))
    if views("folds") and result.folds:
        cells = folds.FoldedCells(result.folds)
        for view in views("folds"):
            opacity = cells.opacity_under_grid if view in views("grid") else None
            if "overlay" in plan:  # which has magenta of its own
                slice_models.add(view, partial(cells.tiles, rim_pixels=2), folds.RIM_COLOR, result.folds, opacity)
            slice_models.add(view, cells.tiles, folds.COLOR, result.folds, opacity)
    if (views("grid") or views("arrows")) and can_be_drawn(result) and (deformation := deformation_of(result)):
        for view in views("grid"):
            slice_models.add(view, partial(grid_lines.grid_lines, deformation), grid_lines.GRID_COLOR, result.transform)
        for view in views("arrows"):
            slice_models.add(view, partial(grid_lines.arrows, deformation), grid_lines.ARROW_COLOR, result.transform)
    for view in views("place"):
        slice_models.add(
            view, partial(likely_error.ring, state.recall("place")), likely_error.RING_COLOR, result.anchor
        )
    if "flicker" in plan:
        flicker.timer().start()


def remove_orphans(all_of_them: bool) -> None:
    """What was drawn from a deleted node goes, and lets go of its data."""
    helper_nodes.remove_orphans(all_of_them)
    slice_models.stop_those_without_model()


def stop() -> None:
    flicker.timer().stop()
    slice_models.stop()


def clear() -> None:
    stop()
    helper_nodes.remove_all()
