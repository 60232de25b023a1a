"""Point lists in and out, by suffix."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.io.input_file import reading
from attgan.io.points.fcsv import parse_csv, parse_fcsv, write_moved_table, write_table
from attgan.io.points.markups import parse_markups, write_markups, write_moved_markups
from attgan.io.results.folder import require_suffix, staged_file
from attgan.io.tables.csv_file import read_text
from attgan.job import Points

_PARSERS = {".json": parse_markups, ".fcsv": parse_fcsv, ".csv": parse_csv, ".tsv": parse_csv}
SUFFIXES = tuple(_PARSERS)


def read_points(path: str | Path | Points) -> Points:
    """Read a list of points.

    Args:
        path: A .mrk.json, .fcsv, .csv or .tsv. Points that are read already are returned as they are.

    Returns:
        RAS millimetres, in the file's order. A point without a label is named by its place: P1, P2 and so on.
    """
    if isinstance(path, Points):
        return path
    with reading(path) as file:
        parse = _PARSERS.get(file.suffix.lower())
        if parse is None:
            raise InputError("this format is not supported; save the points as .mrk.json, .fcsv or .csv")
        points = list(parse(read_text(file)))
        if not points:
            raise InputError("the file holds no points")
    names = tuple(name or f"P{number}" for number, (name, _) in enumerate(points, 1))
    return Points(np.array([position for _, position in points]), names)


def write_points(points: Points, path: Path, source: Path | None, *, overwrite: bool = True) -> None:
    """The points of `source`, moved. In the same format, all else in it is kept."""
    suffix = require_suffix(path, SUFFIXES, "a point list")
    with staged_file(path, overwrite) as staged:
        if source and source.suffix.lower() == suffix:
            (write_moved_markups if suffix == ".json" else write_moved_table)(source, points, staged)
        else:
            (write_markups if suffix == ".json" else write_table)(points, staged)
