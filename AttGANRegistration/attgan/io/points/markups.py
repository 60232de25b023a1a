"""Slicer's .mrk.json."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attgan.errors import InputError
from attgan.io import lps
from attgan.io.tables.csv_file import read_text
from attgan.job import Points
from attgan.system.json_text import parse_json

# Slicer tells the version of the format from this name. Nothing is fetched from it.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
SIGNS_TO_RAS = {"LPS": lps.SIGNS, "RAS": np.ones(3)}
NOT_PLACED = "has not been placed; place it, or delete it from both lists, since points are paired by their order"


class Roi(NamedTuple):
    """A box in RAS millimetres."""

    centre: np.ndarray
    size: np.ndarray
    axes: np.ndarray  # as columns
    inside_out: bool


def parse_markups(text: str) -> Iterator[tuple[str, np.ndarray]]:
    """The label and RAS position of each control point of each markup."""
    for markup in _markups(text):
        for number, point in enumerate(_objects(markup, "controlPoints"), 1):
            yield str(point.get("label") or ""), _position(point, number) * SIGNS_TO_RAS[_system(markup)]


def parse_roi(text: str) -> Roi:
    found = [markup for markup in _markups(text) if markup.get("type") == "ROI"]
    if len(found) != 1:
        raise InputError(f"a region is one ROI, and this file holds {len(found)}")
    roi = found[0]
    signs = SIGNS_TO_RAS[_system(roi)]
    axes = _numbers(roi.get("orientation", np.eye(3).ravel().tolist()), 9, "the ROI's orientation").reshape(3, 3)
    if not np.allclose(axes.T @ axes, np.eye(3), atol=0.01):
        raise InputError("the ROI's orientation is not three unit axes at right angles")
    centre = _numbers(roi.get("center"), 3, "the ROI's center")
    size = _numbers(roi.get("size"), 3, "the ROI's size")
    return Roi(centre * signs, size, axes * signs[:, None], roi.get("insideOut") is True)


def _markups(text: str) -> Iterator[dict[str, Any]]:
    try:
        document = parse_json(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not valid JSON ({error.msg}); is the file truncated?") from error
    except ValueError as error:
        raise InputError(f"this is not the JSON of markups: {error}") from error
    for markup in _objects(document, "markups"):
        system = _system(markup)
        if system not in SIGNS_TO_RAS:
            raise InputError(f"the coordinateSystem is {markup['coordinateSystem']!r}, not LPS or RAS")
        units = markup.get("coordinateUnits", "mm")
        if units != "mm" and not (isinstance(units, list) and units[:1] == ["mm"]):
            raise InputError(f"the coordinateUnits are {units!r}, not mm")
        yield markup


def write_markups(points: Points, path: Path) -> None:
    control_points = [
        {"label": name, "position": position}
        for name, position in zip(points.names, (points.positions * lps.SIGNS).tolist(), strict=True)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": control_points}
    _write({"@schema": _SCHEMA, "markups": [markup]}, path)


def write_moved_markups(source: Path, points: Points, path: Path) -> None:
    """Curves stay curves, with their names and colours. Slicer measures them anew on loading."""
    document = parse_json(read_text(source))
    positions = iter(points.positions)
    for markup in document["markups"]:
        if markup.get("type") in ("ROI", "Plane"):
            raise InputError(f"{source}: the {markup['type']} in it has axes and a size, which points cannot carry")
        for measurement in markup.get("measurements", ()):
            for stale in ("value", "controlPointValues"):
                measurement.pop(stale, None)
        for point in markup["controlPoints"]:
            point["position"] = (next(positions) * SIGNS_TO_RAS[_system(markup)]).tolist()
    _write(document, path)


def _system(markup: dict[str, Any]) -> str:
    return str(markup.get("coordinateSystem", "LPS")).strip().upper()


def _write(document: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def _objects(parent: Any, key: str) -> list[dict[str, Any]]:
    items = parent.get(key) if isinstance(parent, dict) else None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f'there is no list of "{key}", as in the markups that Slicer saves')
    return items


def _position(point: dict[str, Any], number: int) -> np.ndarray:
    status = point.get("positionStatus", "defined")
    if status != "defined":
        raise InputError(f'point {number}, whose positionStatus is {json.dumps(status)}, not "defined", {NOT_PLACED}')
    return _numbers(point.get("position"), 3, f"the position of point {number}")


def _numbers(given: Any, count: int, name: str) -> np.ndarray:
    if not (
        isinstance(given, list)
        and len(given) == count
        and all(type(part) in (int, float) and abs(part) <= sys.float_info.max for part in given)
    ):
        raise InputError(f"{name} is {json.dumps(given)}, not {'three' if count == 3 else count} numbers")
    return np.array(given, float)
