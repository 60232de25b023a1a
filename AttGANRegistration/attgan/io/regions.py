"""The region that is registered again, from a mask, a Slicer ROI, or a worst place in a report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.images.regions import ball_mask, box_mask
from attgan.io.images.stacks import Source
from attgan.io.images.volumes import read_mask
from attgan.io.input_file import reading
from attgan.io.points.markups import parse_roi
from attgan.io.tables.csv_file import read_text


@dataclass(frozen=True, eq=False)
class Place:
    """A ball in RAS millimetres."""

    centre: np.ndarray
    radius: float
    name: str


def worst_place(report: Mapping[str, Any], number: int) -> Place:
    """From the report of a registration, counted from 1."""
    places = report.get("worst_places")
    if not isinstance(places, list) or not places:
        raise InputError(f"--region {number}: the initial result lists no worst places; give a mask or an ROI")
    if not 1 <= number <= len(places):
        raise InputError(f"--region {number}: the initial result's worst places are numbered from 1 to {len(places)}")
    try:
        *centre, radius = np.array([*places[number - 1]["ras"], places[number - 1]["radius_mm"]], float).reshape(4)
    except (KeyError, TypeError, ValueError):
        centre, radius = [], np.nan
    if not (np.isfinite([*centre, radius]).all() and radius > 0):
        raise InputError(f"--region {number}: the initial result's report gives that place no ras and radius_mm")
    return Place(np.array(centre), float(radius), f"of worst place {number}")


def read_region(source: Source | Place, fixed: Grid) -> Volume:
    """A mask keeps its own grid. A place or an ROI is drawn on the fixed image's."""
    if isinstance(source, Place):
        mask = ball_mask(fixed, source.centre, source.radius, source.name)
        what = f"the ball {source.name}"
    elif isinstance(source, str | Path) and str(source).lower().endswith(".json"):
        with reading(Path(source)) as file:
            roi = parse_roi(read_text(file))
        mask = box_mask(fixed, roi.centre, roi.size, roi.axes, str(source))
        if roi.inside_out:
            np.logical_not(mask.array, out=mask.array)
        what = f"{source}: the ROI"
    else:
        return read_mask(source)
    if not mask.array.any():
        raise InputError(f"{what} holds no voxel of the fixed image")
    return mask
