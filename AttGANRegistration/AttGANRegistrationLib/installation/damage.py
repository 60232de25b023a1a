"""Finds what an interrupted installation leaves: packages that pip believes in, whose files are not all there."""

from __future__ import annotations

import csv
import importlib.metadata
import shutil
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from AttGANRegistrationLib.installation.packages import BUNDLED


def damaged(names: Iterable[str]) -> dict[str, str]:
    """The version of each damaged package, among these and all that they depend on, but for Slicer's own."""
    found = {}
    seen = set()
    waiting = [(name, "") for name in names]
    while waiting:
        name, extra = entry = waiting.pop()
        if entry in seen or name in BUNDLED:
            continue
        seen.add(entry)
        for package in importlib.metadata.distributions(name=name):
            if package.read_text("PKG-INFO"):
                continue  # not from a wheel, so there is no list of files to compare with
            if not package.read_text("METADATA"):
                found[name] = ""
                continue
            if not _is_whole(package):
                found[name] = package.version
            for need in map(Requirement, package.requires or ()):
                if need.marker is None or need.marker.evaluate({"extra": extra}):
                    waiting += [(canonicalize_name(need.name), it) for it in ("", *need.extras)]
    return found


def forget_if_unlisted(name: str) -> None:
    """pip refuses to replace a package whose list of files was never written, unless its entry is gone."""
    for package in list(importlib.metadata.distributions(name=name)):
        if not (package.read_text("RECORD") and package.read_text("METADATA")):
            for entry in Path(str(package.locate_file(""))).glob("*.dist-info"):
                if canonicalize_name(entry.stem.partition("-")[0]) == name:
                    shutil.rmtree(entry)


def _is_whole(package: importlib.metadata.Distribution) -> bool:
    # Not `package.files`: from Python 3.12 on, that leaves out the files that are gone.
    rows = list(csv.reader((package.read_text("RECORD") or "").splitlines()))
    if not rows or any(len(row) != 3 for row in rows):
        return False
    # Slicer is moved after it is built, and its packages' scripts, which lie outside, do not come along.
    sized = ((Path(str(package.locate_file(path))), size) for path, _hash, size in rows if not path.startswith(".."))
    return all(path.is_file() and path.stat().st_size == int(size) for path, size in sized if size)
