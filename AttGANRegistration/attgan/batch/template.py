"""A study template: rounds of a batch, each followed by the mean of its results."""

from __future__ import annotations

import json
import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypedDict

import numpy as np

from attgan import __version__
from attgan.batch.folder import BatchFolder
from attgan.batch.plan import Member, members_of
from attgan.batch.run import Batch
from attgan.batch.tables import Cohort
from attgan.batch.task import Request
from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.metrics import voxel_ml
from attgan.io.images.volumes import read_grid, read_volume, write_volume
from attgan.io.input_parts import digest, fingerprint_of
from attgan.io.results.folder import check_folder
from attgan.io.results.pair import write_folder
from attgan.io.results.stored_reports import AFFINE, TEMPLATE, is_as_written, read_report
from attgan.io.tables.pairs import ListedPair
from attgan.io.transforms.read import read_transform
from attgan.job import Progress, in_stages_of, part_of
from attgan.migrations import TEMPLATE_FORMAT
from attgan.settings import LINEAR_METHODS, Settings
from attgan.transforms import averaging

IMAGE = "template.nrrd"
SCANS = "scans"  # the batch of the latest round
_DRAFTS = ".attgan-template"
_log = logging.getLogger(__name__)


class TemplateReport(TypedDict):
    """What template.json holds."""

    format_version: int
    versions: dict[str, str]
    fingerprint: str
    rounds: int
    mean_displacement_mm: float
    mean_displacement_voxels: float
    scans: dict[str, str]  # each one's status, by its ID


@dataclass(frozen=True)
class TemplateJob:
    scans: list[ListedPair]  # whose files are all the moving side's
    settings: Settings
    rounds: int
    source: Path
    folder: Path
    run_batch: Callable[[Batch, Progress], None]

    def run(self, overwrite: bool, progress: Progress) -> TemplateReport:
        """Round 0 is linear. The last changes nothing, so its transforms and figures are of the final template."""
        inputs = [path for scan in self.scans for path in scan.files.values()]
        earlier = read_report(self.folder, TEMPLATE)
        goes_on = earlier.get("fingerprint") == self._fingerprint and earlier["rounds"] <= self.rounds
        overwrite = overwrite or goes_on
        check_folder(self.folder, [IMAGE], overwrite, inputs, TEMPLATE)
        drafts = [self.folder / _DRAFTS / f"{self._fingerprint[:16]}-{it}.nrrd" for it in range(self.rounds + 1)]
        if goes_on and is_as_written(self.folder, IMAGE, earlier, TEMPLATE):
            drafts[earlier["rounds"]] = self.folder / IMAGE
        if not any(draft.exists() for draft in drafts):
            write_volume(self._typical_scan(), drafts[0])  # before the lock, so that a refused scan leaves no trace
        with BatchFolder(self.folder / _DRAFTS).locked():
            for number in range(max(it for it, draft in enumerate(drafts) if draft.exists()), self.rounds + 1):
                share = part_of(progress, number / (self.rounds + 1), (number + 1) / (self.rounds + 1))
                tell = in_stages_of(f"Round {number} of {self.rounds}" if number else "Linear round", share)
                cohort = self._register(drafts[number], number, tell)
                tell("Averaging", 1)
                template = read_volume(drafts[number])
                shape = averaging.mean_shape(template, map(self._mapping, cohort.members))
                _log.info("The mean displacement in round %d is %.2f mm", number, shape.displacement_mm)
                if number < self.rounds:
                    write_volume(self._next(template, shape.mapping, cohort.members, not number), drafts[number + 1])
            report = self._report(template.grid, shape.displacement_mm, cohort)
            write_folder(
                self.folder, {IMAGE: partial(shutil.copyfile, drafts[-1])}, TEMPLATE, report, overwrite, inputs
            )
            for draft in (self.folder / _DRAFTS).glob("*.nrrd"):
                draft.unlink()
        return report

    @cached_property
    def _contents(self) -> dict[str, str]:
        """A digest of each scan's files, by its ID."""
        return {
            it.name: digest(str({role: fingerprint_of(path) for role, path in it.files.items()})) for it in self.scans
        }

    @cached_property
    def _ordered(self) -> list[ListedPair]:
        """By content, so that not even the rounding of a sum depends on the files' names."""
        return sorted(self.scans, key=lambda scan: self._contents[scan.name])

    @cached_property
    def _fingerprint(self) -> str:
        asked = Request(self.settings).fingerprint({})
        return digest(json.dumps([asked, sorted(self._contents.values())]))

    def _typical_scan(self) -> Volume:
        """The one with the median voxel. It only starts the linear round, whose mean has the whole group's size."""
        volumes = {scan.name: voxel_ml(read_grid(scan.files["moving"])) for scan in self._ordered}
        ranked = sorted(self._ordered, key=lambda scan: float(f"{volumes[scan.name]:.3g}"))
        return read_volume(ranked[(len(ranked) - 1) // 2].files["moving"])

    def _register(self, template: Path, number: int, progress: Progress) -> Cohort:
        settings = self.settings
        if not number and settings.method not in LINEAR_METHODS:
            settings = Settings(method="affine", device=settings.device, memory=settings.memory)
        request = Request(settings, shown_on="fixed")
        pairs = [replace(scan, files={"fixed": template} | scan.files) for scan in self._ordered]
        cohort = Cohort(members_of(pairs, request), "fixed", {})
        self.run_batch(Batch(cohort, request, BatchFolder(self.folder / SCANS), self.source), progress)
        for member in cohort.members:
            if member.failure:
                raise InputError(f"scan {member.name} failed: {member.failure}; mend or remove it, and run this again")
        return cohort

    def _mapping(self, member: Member) -> Mapping:
        return read_transform(self.folder / SCANS / member.folder / "transform.nrrd").as_mapping()

    def _next(self, template: Volume, shape: Mapping, members: list[Member], is_first: bool) -> Volume:
        grid = template.grid
        if is_first:
            grid = averaging.grid_for_group(grid, shape, [self._view(member) for member in members])
        back = averaging.way_back(shape, grid)
        scans = ((read_volume(member.files["moving"]), self._mapping(member)) for member in members)
        return averaging.mean_image(scans, back, grid)

    def _view(self, member: Member) -> Grid:
        """Its scan's grid, in the template's space."""
        own = read_grid(member.files["moving"])
        linear = read_transform(self.folder / SCANS / member.folder / AFFINE).as_mapping().linear
        return Grid(own.shape, np.linalg.inv(linear) @ own.index_to_world)

    def _report(self, grid: Grid, displacement_mm: float, cohort: Cohort) -> TemplateReport:
        return {
            "format_version": TEMPLATE_FORMAT,
            "versions": {"attgan": __version__},
            "fingerprint": self._fingerprint,
            "rounds": self.rounds,
            "mean_displacement_mm": displacement_mm,
            "mean_displacement_voxels": displacement_mm / float(grid.spacing.min()),
            "scans": {one.member.name: one.status for one in cohort.standings()},
        }
