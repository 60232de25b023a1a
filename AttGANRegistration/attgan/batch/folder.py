"""The output folder of a batch: a subfolder for each pair, the tables, and which of all that a batch wrote."""

from __future__ import annotations

import errno
import os
import re
import shutil
import sys
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from filelock import AcquireReturnProxy, FileLock, SoftFileLock, Timeout

from attgan.errors import InputError
from attgan.io.images.volumes import read_structures
from attgan.io.input_parts import digest
from attgan.io.points.point_lists import read_points
from attgan.io.results.folder import check_folder
from attgan.io.results.pair import Writers, stage_files, write_content
from attgan.io.results.publishing import publish, write_report
from attgan.io.results.stored_reports import (
    BATCH,
    POINTS,
    REPORT,
    is_as_written,
    is_correctable,
    listed_in_report,
    read_document,
    read_report,
)
from attgan.migrations import BATCH_FORMAT
from attgan.report.schema import PairReport
from attgan.system.atomic import recover, staging_folder

INDEX = BATCH
SUMMARY = "summary.csv"
VOLUMES = "volumes.csv"
PAGE = "cohort.html"
_LOCK, _STAGING = ".attgan-batch.lock", ".attgan-batch"
_LONGEST_NAME = 60  # characters, of up to four bytes each
_PLAIN_NAME = re.compile(r"\w([\w .,+()-]*[\w)-])?")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?|.*\.(csv|json)|cohort\.html", re.IGNORECASE)


def folder_name(pair_id: str) -> str:
    """The ID itself, if every system takes that as the name of a folder."""
    spelled = pair_id.encode(encoding := sys.getfilesystemencoding(), "replace").decode(encoding)
    if _PLAIN_NAME.fullmatch(spelled) and not _RESERVED.fullmatch(pair_id) and len(pair_id) <= _LONGEST_NAME:
        return pair_id
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', pair_id)[:40]}~{digest(pair_id)[:10]}"  # No plain name has a tilde.


def add_record(folder: Path, record: dict[str, Any]) -> None:
    """Mark staged results as a batch's. The record lies in their report, so that the two cannot part."""
    report = read_report(folder)
    sizes = {name: (folder / name).stat().st_size for name in report["files"] if name != REPORT}
    report["batch"] = {"format_version": BATCH_FORMAT, **record, "bytes": sizes}
    write_report(report, folder / REPORT)


@dataclass(frozen=True)
class BatchFolder:
    path: Path

    def report_of(self, name: str) -> PairReport | None:
        """Empty unless a batch wrote the results in this subfolder."""
        report = read_report(self.path / name)
        return cast(PairReport, report) if isinstance(report.get("batch"), dict) else None

    def finished(self, name: str, fingerprint: str) -> PairReport | None:
        """The report, if the results are whole and have this fingerprint. None otherwise."""
        report = self.report_of(name)
        if not report or report["batch"].get("fingerprint") != fingerprint:
            return None
        folder = self.path / name
        for file, size in report["batch"].get("bytes", {}).items():
            is_whole = (folder / file).is_file() and (folder / file).stat().st_size == size
            if not is_whole and not (is_correctable(file) and _can_be_read(folder / file)):
                return None
        return report

    def corrections(self, name: str, report: PairReport) -> list[str]:
        """The labels and points that were changed since, in a subfolder with finished results."""
        written = filter(is_correctable, report.get("attgan_checksums", ()))
        return [file for file in written if not is_as_written(self.path / name, file, dict(report), REPORT)]

    def subfolders(self) -> list[str]:
        """Those that hold a batch's results."""
        return sorted(path.name for path in self.path.iterdir() if self.report_of(path.name))

    def index(self) -> dict[str, Any]:
        return read_report(self.path, INDEX)

    def check(self, results: Mapping[str, list[str]], inputs: Collection[Path]) -> None:
        """Refuse, before the work starts, to replace an input or anything that no batch wrote. Leaves no trace.

        `results` are the names of the files to come, by subfolder.
        """
        index = read_document(self.path / INDEX)
        if isinstance(index, dict) and index.get("format_version", BATCH_FORMAT) != BATCH_FORMAT:
            raise InputError(f"{self.path}: a newer attgan wrote this batch; update, or choose another output folder")
        self._in_the_way(self.path, [INDEX, SUMMARY, VOLUMES, PAGE])
        check_folder(self.path, [], True, inputs, INDEX)
        sources = {os.path.realpath(path) for path in inputs}
        for subfolder, names in results.items():
            own = self._in_the_way(folder := self.path / subfolder, names)
            check_folder(folder, [], True, (), REPORT)
            for path in (folder, *(folder / name for name in own)):
                if os.path.realpath(path) in sources:
                    raise InputError(f"{path}: this input lies where results go; choose another output folder")

    def _in_the_way(self, folder: Path, names: list[str]) -> list[str]:
        """What a batch wrote in the folder. Refuses anything else that has one of the names."""
        if folder == self.path:
            own = listed_in_report(folder, INDEX)
        else:
            own = listed_in_report(folder) if self.report_of(folder.name) else []
        for name in names:
            if name not in own and (folder / name).exists():
                raise InputError(
                    f"{folder / name}: this has the name of a result, but no batch wrote it, so it is never replaced; "
                    "move it, or choose another output folder"
                )
        return own

    @property
    def used_before(self) -> bool:
        """If so, a run may be at work or may have been killed, and `check` holds only once the folder is locked."""
        return os.path.lexists(self.path / _LOCK)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For this run alone, and without what a killed one left. The system frees the lock of a dead process."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = _acquired(self.path / _LOCK)
        except Timeout:
            raise InputError(f"{self.path}: another batch is at work in this folder; wait until it ends") from None
        with lock:
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    def _tidy(self) -> None:
        for folder in (self.path, *self.path.iterdir()):
            recover(folder)
        shutil.rmtree(self.path / _STAGING, ignore_errors=True)

    def new_staging(self) -> Path:
        """Workers write only in these, so one that outlives its run cannot touch the results."""
        (staging := self.path / _STAGING / uuid.uuid4().hex[:12]).mkdir(parents=True)
        return staging

    def publish_pair(self, staged: Path, name: str) -> None:
        with staging_folder(self.path / name) as staging:
            for file in listed_in_report(staged):
                shutil.move(staged / file, staging / file)
            publish(staging, REPORT, partial(self._in_the_way, self.path / name))

    def publish_tables(self, tables: Mapping[str, bytes], index: dict[str, Any]) -> None:
        writers: Writers = {name: partial(write_content, content) for name, content in tables.items()}
        with staging_folder(self.path) as staging:
            stage_files(staging, writers, INDEX, {"format_version": BATCH_FORMAT, **index})
            publish(staging, INDEX, partial(self._in_the_way, self.path))


def _acquired(path: Path) -> AcquireReturnProxy:
    try:
        return FileLock(path).acquire(timeout=0)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):  # filelock itself knows only drives that say ENOSYS.
            raise
    return SoftFileLock(path.with_suffix(".softlock")).acquire(timeout=0)


def _can_be_read(path: Path) -> bool:
    """If so, a file of another size was corrected, not damaged."""
    try:
        (read_points if path.name == POINTS else read_structures)(path)
    except InputError:
        return False
    return True
