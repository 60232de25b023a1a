"""A result's figures as files, written whole or not at all."""

from __future__ import annotations

from pathlib import Path

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.report.csv_text import csv_text
from attgan.report.tables import tables
from attgan.staging import staging_folder, swap_in
from AttGANRegistrationLib.results import TABLES, InspectionResult


def export_html(result: InspectionResult, path: Path, overwrite: bool) -> Path:
    page = result.node("page")
    if page is None:
        raise InputError(_("this result holds no report; inspect its transform to get one"))
    return write_whole(path.parent, {path.name: page.GetText().encode()}, (path.name,), overwrite)[0]


def export_csv(result: InspectionResult, folder: Path, overwrite: bool) -> list[Path]:
    if result.figures is None:
        raise InputError(_("this result holds no tables; inspect its transform to get them"))
    # The byte-order mark tells a spreadsheet that this is UTF-8.
    files = {f"{table.key}.csv": csv_text(table).encode("utf-8-sig") for table in tables(result.figures)}
    return write_whole(folder, files, tuple(f"{name}.csv" for name in TABLES), overwrite)


def write_whole(folder: Path, files: dict[str, bytes], superseded: tuple[str, ...], overwrite: bool) -> list[Path]:
    """All of `superseded` go, so that no table of another result is left among the new ones."""
    earlier = [name for name in superseded if (folder / name).is_file()]
    if earlier and not overwrite:
        raise FileExistsError(_("{folder} already holds {names}").format(folder=folder, names=", ".join(earlier)))
    with staging_folder(folder) as staging:
        for name, content in files.items():
            (staging / name).write_bytes(content)
        swap_in(staging, list(files), earlier)
    return [folder / name for name in files]
