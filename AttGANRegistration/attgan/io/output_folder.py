"""Which files in a folder are results, and whether a run may write there."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from attgan.errors import InputError
from attgan.staging import staging_folder

IMAGE_FORMATS = ("nrrd", "nii.gz")
TRANSFORM_FORMATS = ("nrrd", "nii.gz", "h5")
REPORT, AFFINE, POINTS = "report.json", "affine.tfm", "points.mrk.json"
INSPECTION, RELIABILITY, EVALUATION, BATCH = "inspection.json", "reliability.json", "evaluation.json", "batch.json"
SUBFOLDERS = ("transforms", "inverses")  # of a sequence's results
_WORKS = {
    REPORT: "a registration",
    INSPECTION: "an inspection",
    RELIABILITY: "a cohort's reliability",
    EVALUATION: "an evaluation",
    BATCH: "a batch",
}
_MOST_NAMED = 8
_RESULT_NAMES = (
    REPORT,
    AFFINE,
    POINTS,
    *(f"{stem}.{suffix}" for stem in ("transform", "inverse") for suffix in TRANSFORM_FORMATS),
    *(f"{stem}.{suffix}" for stem in ("warped", "jacobian", "labels") for suffix in IMAGE_FORMATS),
)


def check_output_folder(
    folder: str | Path,
    overwrite: bool,
    inputs: Iterable[str | Path] = (),
    extras: Iterable[str] = (),
    attention: bool = False,
) -> None:
    """Refuse, before the work starts, a folder that the results could not or should not go to. Leaves no trace."""
    # The maps' scales are not known until the work is done, so a map of any scale is in the way.
    patterns = [attention_name("[0-9]*mm", suffix) for suffix in IMAGE_FORMATS] if attention else []
    maps = sorted(path.name for pattern in patterns for path in Path(folder).glob(pattern))
    check_folder(Path(folder), [*_RESULT_NAMES, *extras, *maps], overwrite, inputs, REPORT)


def attention_name(scale: str, image_format: str) -> str:
    return f"attention_{scale.replace(' ', '')}.{image_format}"


def check_folder(folder: Path, names: list[str], overwrite: bool, inputs: Iterable[str | Path], report: str) -> None:
    try:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: this is a file, and the results need a folder")
        files_to_replace(folder, names, overwrite, inputs, report)
        with staging_folder(folder):
            pass
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror})" if error.errno else str(error)) from error


def files_to_replace(
    folder: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[str | Path], report: str
) -> list[str]:
    """The files that writing `names` replaces or leaves stale, the report first. Refuses those that must stay."""
    for other, work in _WORKS.items():
        if other != report and listed_in_report(folder, other):
            raise InputError(f"{folder}: this folder holds the results of {work}; choose another output folder")
    candidates = dict.fromkeys([report, *names, *listed_in_report(folder, report)])
    for parent in {(folder / name).parent for name in candidates}:
        if parent.is_file():
            raise InputError(f"{parent}: this file has the name of a folder of results; choose another output folder")
    present = [name for name in candidates if (folder / name).exists()]
    sources = input_files(inputs)
    for name in present:
        if (folder / name).is_dir():
            raise InputError(f"{folder / name}: this folder has the name of a result; choose another output folder")
        for source in sources:
            if source.samefile(folder / name):
                raise InputError(
                    f"{source}: this input could be replaced or removed as the result {name}; "
                    "choose another output folder"
                )
    if present and not overwrite:
        named = ", ".join(present[:_MOST_NAMED]) + (", ..." if present[_MOST_NAMED:] else "")
        raise InputError(f"{folder}: the folder already holds results ({named}); choose another, or use --overwrite")
    return present


def input_files(inputs: Iterable[str | Path]) -> list[Path]:
    """Those that exist. A folder of results stands for its files."""
    paths = [Path(path) for path in inputs if path and Path(path).exists()]
    return paths + [path / name for path in paths for name in listed_in_report(path)]


def listed_in_report(folder: Path, report: str = REPORT) -> list[str]:
    """What the earlier run wrote. Going by this list, not by likely names, spares a user's own labels.nii.gz."""
    try:
        listed = set(json.loads((folder / report).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
    found = [*folder.iterdir(), *(path for name in SUBFOLDERS for path in (folder / name).glob("*"))]
    return sorted(listed & {path.relative_to(folder).as_posix() for path in found})
