"""The output folder of a batch: a subfolder for each pair, the tables, and which of all that a batch wrote."""

from __future__ import annotations

import json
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
from typing import Any

from filelock import FileLock, Timeout

from attgan.errors import InputError
from attgan.io.fingerprints import digest
from attgan.io.output_folder import BATCH, REPORT, check_folder, listed_in_report
from attgan.io.publishing import clear_half_published, publish, refuse_strangers
from attgan.io.results import Writers, write_content, write_folder

FORMAT_VERSION = 1
INDEX, SUMMARY, VOLUMES = BATCH, "summary.csv", "volumes.csv"
_LOCK, _JOURNAL, _STAGING = ".attgan-batch.lock", ".attgan-batch.journal", ".attgan-batch"
_LONGEST_NAME = 60  # characters, of up to four bytes each
_PLAIN_NAME = re.compile(r"\w([\w .,+()-]*[\w)-])?")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?|.*\.(csv|json)", re.IGNORECASE)


def folder_name(pair_id: str) -> str:
    """The ID itself, if every system takes that as the name of a folder."""
    spelled = pair_id.encode(encoding := sys.getfilesystemencoding(), "replace").decode(encoding)
    if _PLAIN_NAME.fullmatch(spelled) and not _RESERVED.fullmatch(pair_id) and len(pair_id) <= _LONGEST_NAME:
        return pair_id
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', pair_id)[:40]}~{digest(pair_id)[:10]}"  # No plain name has a tilde.


def add_record(folder: Path, record: dict[str, Any]) -> None:
    """Mark staged results as a batch's. The record lies in their report, so that the two cannot part."""
    report = json.loads((folder / REPORT).read_bytes())
    sizes = {name: (folder / name).stat().st_size for name in report["files"] if name != REPORT}
    report["batch"] = {"format_version": FORMAT_VERSION, **record, "bytes": sizes}
    (folder / REPORT).write_text(json.dumps(report, indent=2, allow_nan=False) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class BatchFolder:
    path: Path

    def report_of(self, name: str) -> dict[str, Any]:
        """Empty unless a batch wrote the results in this subfolder."""
        report = _read(self.path / name / REPORT)
        return report if isinstance(report.get("batch"), dict) else {}

    def finished(self, name: str, fingerprint: str) -> dict[str, Any]:
        """The report, if the results are whole and have this fingerprint. Empty otherwise."""
        report = self.report_of(name)
        if not report or report["batch"].get("fingerprint") != fingerprint:
            return {}
        sizes = {self.path / name / file: size for file, size in report["batch"]["bytes"].items()}
        return report if all(file.is_file() and file.stat().st_size == size for file, size in sizes.items()) else {}

    def subfolders(self) -> list[str]:
        """Those that hold a batch's results."""
        return sorted(path.name for path in self.path.iterdir() if self.report_of(path.name))

    def index(self) -> dict[str, Any]:
        index = _read(self.path / INDEX)
        return index if {"format_version", "source", "files"} <= index.keys() else {}

    def check(self, results: Mapping[str, list[str]], inputs: Collection[Path]) -> None:
        """Refuse, before the work starts, to replace an input or anything that no batch wrote. Leaves no trace.

        `results` are the names of the files to come, by subfolder.
        """
        if _read(self.path / INDEX).get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{self.path}: a newer attgan wrote this batch; update, or choose another output folder")
        check_folder(self.path, [], True, inputs, INDEX)
        refuse_strangers(self.path, [INDEX, SUMMARY, VOLUMES], self._own(self.path))
        sources = {os.path.realpath(path) for path in inputs}
        for subfolder, names in results.items():
            own = self._own(folder := self.path / subfolder)
            refuse_strangers(folder, names, own)
            check_folder(folder, [], True, (), REPORT)
            for path in (folder, *(folder / name for name in own)):
                if os.path.realpath(path) in sources:
                    raise InputError(f"{path}: this input lies where results go; choose another output folder")

    def _own(self, folder: Path) -> list[str]:
        if folder == self.path:
            return listed_in_report(folder, INDEX) if self.index() else []
        return listed_in_report(folder) if self.report_of(folder.name) else []

    @property
    def used_before(self) -> bool:
        """If so, a run may be at work or may have been killed, and `check` holds only once the folder is locked."""
        return any(os.path.lexists(self.path / name) for name in (_LOCK, _JOURNAL))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For this run alone, and without what a killed one left. The system frees the lock of a dead process."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"{self.path}: another batch is at work in this folder; wait until it ends") from None
        with lock:
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    def _tidy(self) -> None:
        clear_half_published(self.path / _JOURNAL)
        shutil.rmtree(self.path / _STAGING, ignore_errors=True)

    def new_staging(self) -> Path:
        """Workers write only in these, so one that outlives its run cannot touch the results."""
        (staging := self.path / _STAGING / uuid.uuid4().hex[:12]).mkdir(parents=True)
        return staging

    def publish_pair(self, staging: Path, name: str) -> None:
        refuse_strangers(self.path / name, [REPORT], self._own(self.path / name))
        try:
            publish(staging, self.path / name, REPORT, self.path / _JOURNAL)
        finally:
            clear_half_published(self.path / _JOURNAL)

    def publish_tables(self, tables: Mapping[str, bytes], index: dict[str, Any]) -> None:
        staging = self.new_staging()
        writers: Writers = {name: partial(write_content, content) for name, content in tables.items()}
        write_folder(staging, writers, INDEX, {"format_version": FORMAT_VERSION, **index}, False, ())
        clear_half_published(self.path / _JOURNAL)
        publish(staging, self.path, INDEX, self.path / _JOURNAL)


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
