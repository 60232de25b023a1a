"""A result's figures as files, written whole or not at all."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.report.csv_text import csv_text, sheets
from attgan.report.tables import Table, all_tables
from attgan.system.atomic import staging_folder, swap_in
from AttGANRegistrationLib.jobs.report import current_page
from AttGANRegistrationLib.results import InspectionResult


def export_html(result: InspectionResult, path: Path, overwrite: bool) -> Path:
    if (stored := result.node("page")) is None:
        raise InputError(_("this result holds no report; inspect its transform to get one"))
    page = current_page(stored, result, result.figures)
    return write_whole(path.parent, {path.name: page.encode()}, (path.name,), overwrite)[0]


def export_csv(result: InspectionResult, folder: Path, overwrite: bool) -> list[Path]:
    if result.figures is None:
        raise InputError(_("this result holds no tables; inspect its transform to get them"))
    files = sheets(result.figures)
    # Another result's tables are known by their headers: a landmarks.csv may be the user's own.
    headers = {folder / f"{table.key}.csv": _heading(table) for table in all_tables(result.figures) if not table.rows}
    stale = [file.name for file, header in headers.items() if file.is_file() and file.read_bytes().startswith(header)]
    return write_whole(folder, files, (*files, *stale), overwrite)


def _heading(table: Table) -> bytes:
    """Only its first columns, since earlier formats had fewer."""
    return csv_text(replace(table, columns=table.columns[:6])).rstrip().encode("utf-8-sig")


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
