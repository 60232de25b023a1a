"""Figures for each labelled structure, measured on the subject's grid; and its volume change by the Jacobian."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from attgan.geometry import Volume
from attgan.images.metrics import dice, mean_dice, surface_distances, voxel_ml
from attgan.images.structure_names import structure_name
from attgan.inspection.figures import AllStructures, StructureFigures, StructureRow, VolumeChange
from attgan.inspection.local_figures import Survey
from attgan.inspection.placing import Region, Structure, placed, without_overlap
from attgan.inspection.sample import values_at
from attgan.inspection.subject import Subject
from attgan.job import Tick
from attgan.system.threads import for_each

_SAME_SIZE = 0.05  # percent
_OVER_TIME = {"larger in moving": "grew from fixed to moving", "larger in fixed": "shrank from fixed to moving"}


def volume_change(structures: list[Structure], jacobian: Volume) -> VolumeChange:
    """Of structures that do not overlap, together. Those with no voxel on the grid are left out.

    The grid only gives the mean Jacobian. Each volume is counted on the labels' own grid, which resampling would blur.
    """
    in_fixed = in_moving = 0.0
    for structure in structures:
        values = structure.regions[0].values(jacobian.array)
        mean = float(values.mean(dtype=float)) if values.size else 0.0
        if structure.side == "fixed" and values.size:
            in_fixed = in_fixed + structure.volume_ml
            in_moving = in_moving + structure.volume_ml * mean
        elif mean > 0:  # a moving structure that is wholly folded has no size in the fixed image
            in_fixed = in_fixed + structure.volume_ml / mean
            in_moving = in_moving + structure.volume_ml
    if not in_fixed:
        return {"volume_change_percent": None, "volume_change_ml": None, "volume_change": None}
    change = 100 * (in_moving / in_fixed - 1)
    words = "same size" if abs(change) < _SAME_SIZE else "larger in moving" if change > 0 else "larger in fixed"
    return {"volume_change_percent": change, "volume_change_ml": in_moving - in_fixed, "volume_change": words}


def structure_figures(survey: Survey, tick: Tick, one_patient: bool, carried: Volume | None) -> StructureFigures:
    """`carried` is as in `placed`."""
    subject, grid = survey.subject, survey.jacobian.grid
    if not (layers := (*subject.fixed_structures, *subject.moving_structures)):
        return {}
    by_name = any(layer.paired_by_name for layer in layers)
    fixed = _keyed(placed(subject, "fixed", subject.fixed_structures, grid, lambda _: tick(0)), by_name)
    moving = _keyed(placed(subject, "moving", subject.moving_structures, grid, lambda _: tick(0.2), carried), by_name)
    keys = list(fixed | moving) if by_name else sorted(fixed | moving)
    rows = for_each(
        lambda key: _row(fixed.get(key), moving.get(key), survey, len(keys)), keys, lambda done: tick(0.4 + 0.6 * done)
    )
    figures: StructureFigures = {"structures": rows}
    if drawn := _drawn(*fixed.values()) or _drawn(*moving.values()):
        figures["all_structures"] = _together(drawn, survey, lambda _: tick(1))
    if one_patient:
        changes: list[VolumeChange] = [*rows, *([figures["all_structures"]] if drawn else [])]
        for change in changes:
            words = change["volume_change"]
            change["volume_change"] = words and _OVER_TIME.get(words, words)
    if any(row["dice"] is not None for row in rows):
        for row, key in zip(rows, keys, strict=True):
            if row["dice"] is None and key in fixed and fixed[key].regions[0].box:  # The moving labels lack it.
                row |= {"dice_before": 0.0, "dice": 0.0}
        figures["dice_before"] = mean_dice(row["dice_before"] for row in rows if row["dice_before"] is not None)
        figures["dice"] = mean_dice(row["dice"] for row in rows if row["dice"] is not None)
    return figures


def structures_at(subject: Subject, points: np.ndarray) -> list[str | None]:
    """The name of a structure at each fixed point: the fixed image's, or else the moving one that lands there."""
    names: list[str | None] = [None] * len(points)
    for layers, places in ((subject.fixed_structures, points), (subject.moving_structures, subject.forward(points))):
        for layer in layers:
            for row, label in enumerate(map(int, np.nan_to_num(values_at(layer.labels, places, 0, 0)))):
                if label and names[row] is None:
                    names[row] = structure_name(label, layer.names.get(label))
    return names


def _keyed(structures: list[Structure], by_name: bool) -> dict[tuple[Any, int], Structure]:
    """By what pairs them. Those that share a name or a value are paired in their order."""
    found = {}
    seen = Counter[Any]()
    for structure in structures:
        key = structure.title if by_name else structure.label
        found[key, seen[key]] = structure
        seen[key] += 1
    return found


def _drawn(*structures: Structure | None) -> list[Structure]:
    return [structure for structure in structures if structure and structure.volume_ml]


def _row(fixed: Structure | None, moving: Structure | None, survey: Survey, count: int) -> StructureRow:
    given = list(filter(None, (fixed, moving)))
    drawn = _drawn(fixed, moving)
    grid = survey.jacobian.grid
    measured = (drawn or given)[0]
    row: StructureRow = {
        "name": given[0].name or given[-1].name or given[0].title,
        "label": given[0].label,
        "dice_before": None,
        "dice": None,
        "hd95_mm": None,
        "mean_surface_distance_mm": None,
        "max_surface_distance_mm": None,
        "fixed_volume_ml": fixed.volume_ml if fixed else None,
        "moving_volume_ml": moving.volume_ml if moving else None,
        "warped_volume_ml": int(_masks(moving.regions[0])[0].sum()) * voxel_ml(grid) if moving else None,
        **volume_change([measured], survey.jacobian),
        **survey.within(measured, count),
        "flags": [f"{structure.flags.words} ({structure.side} labels)" for structure in given if structure.flags],
    }
    if fixed and moving and moving.volume_ml and fixed.regions[0].box:
        row["dice_before"] = _dice(*_masks(fixed.regions[0], moving.regions[1]))
        after = _masks(fixed.regions[0], moving.regions[0])
        row["dice"] = _dice(*after)
        if gaps := surface_distances(after[0], after[1], grid.axes):
            row["hd95_mm"], row["mean_surface_distance_mm"], row["max_surface_distance_mm"] = gaps
    return row


def _together(structures: list[Structure], survey: Survey, tick: Tick) -> AllStructures:
    """All the structures of one image, with what several of them cover counted once."""
    side = structures[0].side
    flagged = sum(bool(structure.flags) for structure in structures)
    if len(layers := getattr(survey.subject, f"{side}_structures")) > 1:
        structures = placed(survey.subject, side, without_overlap(layers, tick), survey.jacobian.grid, tick)
    total = sum(structure.volume_ml for structure in structures)
    return {
        "fixed_volume_ml": total if side == "fixed" else None,
        "moving_volume_ml": total if side == "moving" else None,
        **volume_change(structures, survey.jacobian),
        "flags": [f"{flagged} of them flagged ({side} labels)"] if flagged else [],
    }


def _masks(*regions: Region) -> list[np.ndarray]:
    """In one box, which has a margin wherever the grid goes on."""
    spans = zip(*[region.box for region in regions if region.box] or [(slice(0, 0),) * 3], strict=True)
    box = tuple(slice(max(min(s.start for s in span) - 1, 0), max(s.stop for s in span) + 1) for span in spans)
    return [region.mask(box) for region in regions]


def _dice(first: np.ndarray, second: np.ndarray) -> float:
    return dice(*(int(np.count_nonzero(mask)) for mask in (first & second, first, second)))
