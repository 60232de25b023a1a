"""Puts finished files in the place of earlier ones. Only what attgan wrote, and nobody has changed, is ever removed."""

from __future__ import annotations

import filecmp
import json
import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from attgan.io.results.stored_reports import CHECKSUMS, is_as_written, read_report
from attgan.system.atomic import UnmovableError, free_name, swap_in, wait_for_turn
from attgan.system.threads import for_each

_log = logging.getLogger(__name__)


def publish(staging: Path, name: str, in_the_way: Callable[[list[str]], list[str]]) -> None:
    """Move in the files that the staged report, called `name`, lists. It comes last.

    `in_the_way` gets their names, and gives the files that must make room, or refuses.
    """
    folder = staging.parent
    report = read_report(staging, name)
    new = list(report["files"])
    wait_for_turn(staging)
    old = in_the_way(new)
    earlier = read_report(folder, name)
    intact = for_each(lambda file: is_as_written(folder, file, earlier, name), old)
    changed = [file for file, is_intact in zip(old, intact, strict=True) if not is_intact]
    kept = {file: free_name(folder, file, "kept") for file in changed if not _is_same(folder / file, staging / file)}
    held: dict[str, str] = {}
    while table := _swap_unless_a_table_is_held(staging, new, old, kept):
        old.remove(table)
        held[table] = ""
        if table in new:
            held[table] = new[new.index(table)] = free_name(folder, table, "new", leaving=set(old) - set(kept))
            (staging / table).rename(staging / held[table])
            report[CHECKSUMS][held[table]] = report[CHECKSUMS][table]
        # It stays listed as it was, so that a later run replaces it, or keeps it if it was changed.
        report[CHECKSUMS][table] = earlier.get(CHECKSUMS, {}).get(table, "")
        report["files"] = [*held, *new]
        write_report(report, staging / name)
    for file in old:
        if file in kept:
            _log.warning("%s was not as attgan wrote it, so it is kept as %s.", folder / file, kept[file])
    for table, current in held.items():
        instead = f" The current table is {current}." if current else ""
        _log.warning("%s is out of date: another program holds it open.%s", folder / table, instead)


def _swap_unless_a_table_is_held(staging: Path, new: list[str], old: list[str], kept: dict[str, str]) -> str:
    """That table's name, if so. Excel lets nothing replace a table that it shows, which must not cost hours of work."""
    try:
        swap_in(staging, new, old, kept)
    except UnmovableError as error:
        if error.name.endswith(".csv"):
            return error.name
        raise
    return ""


def _is_same(earlier: Path, staged: Path) -> bool:
    try:
        return filecmp.cmp(earlier, staged, shallow=False)
    except OSError:
        return False


def write_report(report: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(_plain(report), indent=2, allow_nan=False) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    """The value in strict JSON's terms: no numpy types, and null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
