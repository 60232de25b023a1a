"""The report in a folder of results: whether attgan wrote it, which files it lists, and whether those have changed."""

from __future__ import annotations

import zlib
from functools import partial
from pathlib import Path
from typing import Any

from attgan.migrations import is_report_without_checksums
from attgan.system.json_text import parse_json

REPORT = "report.json"
INSPECTION = "inspection.json"
RELIABILITY = "reliability.json"
EVALUATION = "evaluation.json"
BATCH = "batch.json"
FUSION = "fusion.json"
TEMPLATE = "template.json"
DOSE = "dose.json"
EXPORT = "export.json"
AFFINE = "affine.tfm"
POINTS = "points.mrk.json"
SUBFOLDERS = ("transforms", "inverses")  # of a sequence's results
CHECKSUMS = "attgan_checksums"  # a key of a report, as is the next
SPLIT = "inverse_split_voxels"
FRAMES = "frames_of_reference"
_BLOCK = 1 << 20  # bytes
_COPYING_SECONDS = 60  # A copy of the folder may date its files in any order.


def read_document(path: Path) -> Any:
    """None if there is no such file, or it holds no JSON."""
    try:
        return parse_json(path.read_bytes())
    except (OSError, ValueError):
        return None


def read_report(folder: Path, name: str = REPORT) -> dict[str, Any]:
    """Empty unless attgan wrote it. Other tools also leave a report.json with a list of files."""
    report = read_document(folder / name)
    if not isinstance(report, dict) or not isinstance(files := report.get("files"), list):
        return {}
    is_marked = isinstance(report.get(CHECKSUMS), dict) or is_report_without_checksums(name, report)
    return report if is_marked and all(isinstance(file, str) for file in files) else {}


def listed_in_report(folder: Path, name: str = REPORT) -> list[str]:
    """What the earlier run wrote. Going by this list, not by likely names, spares a user's own labels.nii.gz."""
    if not (report := read_report(folder, name)):
        return []
    found = [*folder.iterdir(), *(path for subfolder in SUBFOLDERS for path in (folder / subfolder).glob("*"))]
    return sorted(set(report["files"]) & {path.relative_to(folder).as_posix() for path in found})


def checksum_of(path: Path) -> str:
    total = 0
    size = 0
    with path.open("rb") as stream:
        for block in iter(partial(stream.read, _BLOCK), b""):
            total = zlib.crc32(block, total)
            size += len(block)
    return f"{size}:{total:08x}"


def is_correctable(name: str) -> bool:
    """Whether it is a result that people correct by hand: labels or points."""
    return name.startswith(("labels", POINTS))


def is_as_written(folder: Path, file: str, report: dict[str, Any], name: str) -> bool:
    """Whether `report`, which is called `name`, vouches for the file as it is now."""
    if file not in report.get("files", ()):
        return False
    if file == name:
        return True
    try:
        if CHECKSUMS in report:
            return bool(report[CHECKSUMS].get(file) == checksum_of(folder / file))
        status = (folder / file).stat()
        is_resized = report.get("batch", {}).get("bytes", {}).get(file, status.st_size) != status.st_size
        is_newer = status.st_mtime > (folder / name).stat().st_mtime + _COPYING_SECONDS
        return not (is_resized or is_newer or is_correctable(file))  # A correction is too precious to go by its date.
    except OSError:
        return False
