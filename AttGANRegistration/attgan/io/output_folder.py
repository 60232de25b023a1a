"""Which files in a folder are results, and whether a run may write there."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from attgan.errors import InputError
from attgan.io.staging import staging_folder

IMAGE_FORMATS = ("nrrd", "nii.gz")
TRANSFORM_FORMATS = ("nrrd", "nii.gz", "h5")
REPORT, AFFINE, POINTS = "report.json", "affine.tfm", "points.mrk.json"
_RESULT_NAMES = (
    REPORT,
    AFFINE,
    POINTS,
    *(f"{stem}.{suffix}" for stem in ("transform", "inverse") for suffix in TRANSFORM_FORMATS),
    *(f"{stem}.{suffix}" for stem in ("warped", "jacobian", "labels") for suffix in IMAGE_FORMATS),
)


def check_output_folder(folder: str | Path, overwrite: bool, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before the work starts, a folder that the results could not or should not go to. Leaves no trace."""
    folder = Path(folder)
    try:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: this is a file, and the results need a folder")
        files_to_replace(folder, _RESULT_NAMES, overwrite, inputs)
        with staging_folder(folder):
            pass
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror})" if error.errno else str(error)) from error


def files_to_replace(folder: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[str | Path]) -> list[str]:
    """The files that writing `names` replaces or leaves stale, the report first. Refuses those that must stay."""
    candidates = dict.fromkeys([REPORT, *names, *listed_in_report(folder)])
    present = [name for name in candidates if (folder / name).exists()]
    sources = [Path(path) for path in inputs if Path(path).exists()]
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
        raise InputError(
            f"{folder}: the folder already holds results ({', '.join(present)}); choose another, or use --overwrite"
        )
    return present


def listed_in_report(folder: Path) -> list[str]:
    """What the earlier run wrote. Going by this list, not by likely names, spares a user's own labels.nii.gz."""
    try:
        listed = set(json.loads((folder / REPORT).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return sorted(path.name for path in folder.iterdir() if path.name in listed)
