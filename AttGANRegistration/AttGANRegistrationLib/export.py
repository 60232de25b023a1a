"""A result's figures as files, written whole or not at all."""

from __future__ import annotations

from pathlib import Path

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.report.csv_text import csv_text
from attgan.report.tables import Table, all_tables, tables
from attgan.staging import staging_folder, swap_in
from AttGANRegistrationLib.results import InspectionResult


def export_html(result: InspectionResult, path: Path, overwrite: bool) -> Path:
    page = result.node("page")
    if page is None:
        raise InputError(_("this result holds no report; inspect its transform to get one"))
    return write_whole(path.parent, {path.name: page.GetText().encode()}, (path.name,), overwrite)[0]


def export_csv(result: InspectionResult, folder: Path, overwrite: bool) -> list[Path]:
    if result.figures is None:
        raise InputError(_("this result holds no tables; inspect its transform to get them"))
    files = {f"{table.key}.csv": _encoded(table) for table in tables(result.figures)}
    # Another result's tables are known by their headers: a landmarks.csv may be the user's own.
    headers = {folder / f"{table.key}.csv": _encoded(table) for table in all_tables(result.figures) if not table.rows}
    stale = [file.name for file, header in headers.items() if file.is_file() and file.read_bytes().startswith(header)]
    return write_whole(folder, files, (*files, *stale), overwrite)


def _encoded(table: Table) -> bytes:
    return csv_text(table).encode("utf-8-sig")  # the byte-order mark tells a spreadsheet that this is UTF-8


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
