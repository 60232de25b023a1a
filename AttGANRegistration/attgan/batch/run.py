"""One run of a batch: it finds what is done, has the rest done, and keeps the tables true."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from attgan.batch.folder import BatchFolder
from attgan.batch.plan import Member
from attgan.batch.tables import Cohort
from attgan.batch.task import Failure, Request, Task
from attgan.errors import InputError
from attgan.io.input_parts import digest
from attgan.job import Progress
from attgan.settings import Settings


class Runner(Protocol):
    def prepare(self, settings: Settings, pairs: Sequence[dict[str, Path]]) -> str:
        """Refuse what cannot run at all, or say where it will."""

    def run(self, tasks: Sequence[Task], alone: bool) -> Iterator[tuple[Task, Failure | None]]:
        """Each task as it ends. `alone` takes one at a time."""

    def close(self) -> None:
        """Stop all work. It may be called again."""


@dataclass(frozen=True)
class Batch:
    cohort: Cohort
    request: Request
    folder: BatchFolder
    source: Path  # the table, or the folder of scans

    def run(self, runner: Runner, overwrite: bool, say: Callable[[str], None], progress: Progress) -> None:
        """Afterwards each member has a report or a failure."""
        members = self.cohort.members
        if not self.folder.used_before:
            self._check(overwrite)
        # Before the lock, so that a refused device or model leaves no trace.
        place = self._prepare(runner) if self._unfinished() else ""
        with self.folder.locked(), closing(runner):
            self._check(overwrite)
            if waiting := self._unfinished():
                done = sum(bool(member.report) for member in members)
                place = place or self._prepare(runner)
                say(f"Pairs: {len(members)}. Up to date: {done}. To register: {len(waiting)}, {place}.")
                self._write_tables()  # A kill must not leave the rows of results that are out of date.
            try:
                if again := self._register(waiting, runner, progress, alone=False):
                    # What took a pair's process or its memory may have been another pair.
                    self._register(again, runner, progress, alone=True)
            finally:
                self._write_tables()

    def left_out(self) -> list[str]:
        """The subfolders with results of pairs that are no longer in the cohort."""
        return sorted(set(self.folder.subfolders()) - {member.folder for member in self.cohort.members})

    def corrected(self) -> list[str]:
        """The files of finished pairs that someone has corrected since."""
        return [
            f"{member.folder}/{file}"
            for member in self.cohort.members
            if member.report
            for file in self.folder.corrections(member.folder, member.report)
        ]

    def _prepare(self, runner: Runner) -> str:
        return runner.prepare(self.request.settings, [one.files for one in self.cohort.members if not one.failure])

    def _unfinished(self) -> list[Member]:
        for member in self.cohort.members:
            member.report = self.folder.finished(member.folder, member.fingerprint)
            member.left_stale = not member.report and bool(self.folder.report_of(member.folder))
        return [member for member in self.cohort.members if not member.report and not member.failure]

    def _check(self, overwrite: bool) -> None:
        members = self.cohort.members
        inputs = {self.source, *(path for member in members if not member.failure for path in member.files.values())}
        self.folder.check({member.folder: self.request.result_files(member.files) for member in members}, inputs)
        # A table may be moved or renamed, so another one is known by the results that it would displace.
        if not overwrite and self.folder.index().get("source", self._source_key) != self._source_key:
            kept = {member.folder for member in members if self.folder.finished(member.folder, member.fingerprint)}
            if set(self.folder.subfolders()) - kept:
                raise InputError(
                    f"{self.folder.path}: the folder holds the results of another batch than that of {self.source}; "
                    "choose another, or use --overwrite"
                )

    @property
    def _source_key(self) -> str:
        return digest(str(self.source.resolve()))  # not the path itself, which names its owner

    def _register(self, members: list[Member], runner: Runner, progress: Progress, alone: bool) -> list[Member]:
        """Returns those that failed through no fault of their input."""
        names = self.cohort.label_names
        tasks = {Task(it.files, self.request, it.fingerprint, self.folder.new_staging(), names): it for it in members}
        again = []
        stage = "Trying again" if alone else "Registering"
        progress(stage, 0)
        for count, (task, failure) in enumerate(runner.run(list(tasks), alone), 1):
            member = tasks[task]
            failure = failure or self._publish(task, member)
            member.failure = failure.cause.replace(str(task.staging), member.folder) if failure else ""
            if failure and not failure.of_input:
                again.append(member)
            shutil.rmtree(task.staging, ignore_errors=True)
            progress(f"{stage}: {count} of {len(tasks)} pairs", count / len(tasks))
        return again

    def _publish(self, task: Task, member: Member) -> Failure | None:
        try:
            self.folder.publish_pair(task.staging, member.folder)
        except (InputError, OSError) as error:
            return Failure(str(error), isinstance(error, InputError))
        member.report = self.folder.report_of(member.folder)
        member.left_stale = False
        return None

    def _write_tables(self) -> None:
        index = {"source": self._source_key, **self.cohort.index(self.request)}
        self.folder.publish_tables(self.cohort.files(self.folder.path, self.request), index)
