"""Finds the folder of one registration, by itself or as a row of a batch."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from slicer.i18n import tr as _

from attgan.errors import InputError


@dataclass(frozen=True)
class Row:
    name: str
    status: str
    folder: Path | None  # None if the pair has no results


def folder_at(path: str | Path) -> Path:
    """Any file of the results stands for their folder."""
    path = Path(path).absolute()  # the worker has another directory
    if not path.exists():
        raise InputError(_('there is no folder "{path}"').format(path=path))
    return path if path.is_dir() else path.parent


def batch_rows(folder: Path) -> list[Row]:
    """In the order of the batch's table. There are none unless this is a batch's folder."""
    if not (index := folder / "batch.json").is_file():
        return []
    with suppress(OSError, ValueError, LookupError, TypeError):
        pairs = json.loads(index.read_bytes())["pairs"]
        return [Row(it["id"], it["status"], it["folder"] and folder / Path(it["folder"]).name) for it in pairs]
    raise InputError(_('"{path}" is damaged; open the folder of one pair').format(path=index))


def folder_of_pair(path: str | Path, row: str | None) -> Path:
    folder = folder_at(path)
    rows = {it.name: it for it in batch_rows(folder)}
    if not rows and row is None:
        return folder
    if not rows:
        raise InputError(_('"{folder}" holds no batch, so it has no rows').format(folder=folder))
    if (chosen := rows.get(str(row))) is None:
        words = _('"{folder}" holds a batch; give the ID of one of its rows, such as row="{name}"')
        raise InputError(words.format(folder=folder, name=next(iter(rows))))
    if chosen.folder is None:
        words = _('the row "{name}" has no results ({status}); summary.csv says why')
        raise InputError(words.format(name=chosen.name, status=chosen.status))
    return chosen.folder


def packages_to_read(folder: Path) -> list[str]:
    return ["nibabel", "h5py"] if (folder / "transform.h5").is_file() else ["nibabel"]
