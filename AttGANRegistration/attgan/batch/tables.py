"""The tables of a whole cohort. They get passed on, so they name no folder of the user's."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from attgan import __version__
from attgan.batch.folder import PAGE, SUMMARY, VOLUMES
from attgan.batch.plan import Member
from attgan.batch.ranking import FIGURES, Standing, ranked
from attgan.batch.task import THUMBNAIL, Request
from attgan.images.structure_names import structure_name, with_label
from attgan.inspection.verdict import BAD, CHECK, GOOD, HEADLINES
from attgan.report.cohort_page import Entry, cohort_page
from attgan.report.csv_text import csv_bytes
from attgan.report.schema import StructureVolume
from attgan.report.tables import Cell, Table

LOG_JACOBIAN_MEANING = "Above 0, the subject is larger there than the atlas; below 0, it is smaller."


@dataclass(frozen=True)
class Cohort:
    members: list[Member]
    atlas_side: str  # empty if the pairs share no image
    label_names: dict[int, str]

    @property
    def subject_side(self) -> str:
        return "moving" if self.atlas_side == "fixed" else "fixed"

    @property
    def has_labels(self) -> bool:
        return any(role.endswith("_labels") for member in self.members for role in member.files)

    def standings(self) -> list[Standing]:
        return ranked(self.members, self.subject_side)

    def _statuses(self) -> dict[Member, str]:
        return {one.member: one.status for one in self.standings()}

    def files(self, folder: Path, request: Request) -> dict[str, bytes]:
        tables = {SUMMARY: self._summary(folder)} | ({VOLUMES: self._volumes()} if self.has_labels else {})
        files = {name: csv_bytes(table) for name, table in tables.items()}
        if request.shown_on:
            files[PAGE] = cohort_page(_entry(one, folder) for one in self.standings()).encode()
        return files

    def index(self, request: Request) -> dict[str, Any]:
        statuses = self._statuses()
        pairs = [
            {"id": member.name, "status": statuses[member], "folder": member.folder if member.report else None}
            for member in self.members
        ]
        maps = {
            "file": request.log_jacobian_file,
            "without_affine": request.nonlinear_file,
            "meaning": LOG_JACOBIAN_MEANING,
        }
        return {
            "versions": {"attgan": __version__},
            "atlas": self.atlas_side or None,
            "subject": self.subject_side,
            "log_jacobians": maps if request.log_jacobian_on else None,
            "pairs": pairs,
        }

    def _summary(self, folder: Path) -> Table:
        rows: list[tuple[Cell, ...]] = []
        for rank, one in enumerate(self.standings(), 1):
            member = one.member
            figures = (_rounded(one.figures.get(figure.key)) for figure in FIGURES)
            reason = _without_folders(" ".join(one.reasons), member, folder)
            results = member.folder if member.report else None
            rows.append((member.name, rank, one.status, reason, *figures, results, one.level and HEADLINES[one.level]))
        columns = ("ID", "Rank", "Status", "Reason", *(figure.heading for figure in FIGURES), "Folder", "Verdict")
        return Table("summary", "Summary", columns, rows)

    def _volumes(self) -> Table:
        """Every pair has a row, so that it lines up with the user's table. One without results has no figures."""
        sides = [one.report["batch"]["volumes"].get(self.subject_side) if one.report else None for one in self.members]
        volumes = [self._by_heading(side["structures"]) if side else {} for side in sides]
        headings = list(dict.fromkeys(heading for row in volumes for heading in row))
        statuses = self._statuses()
        rows = [
            (member.name, statuses[member], self._origin(side["labels"]) if side else None, *map(row.get, headings))
            for member, side, row in zip(self.members, sides, volumes, strict=True)
        ]
        return Table("volumes", "Volumes", ("ID", "Status", "Measured", *headings), rows)

    def _origin(self, role: str) -> str:
        how = "as given" if role.startswith(self.subject_side) else f"carried to the {self.subject_side} image"
        return f"{role.replace('_', ' ')} {how}"

    def _by_heading(self, structures: list[StructureVolume]) -> dict[str, Cell]:
        """Pairs share a column by name, since two segmentations may number one structure differently."""
        shared = Counter(one["label"] for one in structures)  # layers of a segmentation may reuse a value
        given = {label: name for label, name in self.label_names.items() if shared[label] == 1}
        names = [structure_name(one["label"], given.get(one["label"]) or one["name"]) for one in structures]
        # Counted over all given names, so that a heading does not depend on which structures a subject has.
        counts = Counter([*names, *(name for label, name in self.label_names.items() if label not in shared)])
        cells: dict[str, Cell] = {}
        for name, one in zip(names, structures, strict=True):
            heading = name if counts[name] == 1 else with_label(name, one["label"])
            while f"{heading} (mL)" in cells:
                heading += ", again"
            cells[f"{heading} (mL)"] = _rounded(one["ml"])
        return cells


def _entry(one: Standing, folder: Path) -> Entry:
    member = one.member
    reasons = [_without_folders(reason, member, folder) for reason in one.reasons]
    if not one.level:
        return Entry(f"{member.name}: {one.status}", BAD if member.failure else CHECK, reasons, None)
    level = CHECK if one.level == GOOD and one.status != "ok" else one.level  # as for an outlier
    picture = folder / member.folder / THUMBNAIL
    return Entry(
        f"{member.name}: {HEADLINES[level]}", level, reasons, picture.read_bytes() if picture.is_file() else None
    )


def _rounded(value: float | None) -> Cell:
    return round(float(f"{value:.6g}"), 12) if isinstance(value, float) else value


def _without_folders(text: str, member: Member, output: Path) -> str:
    for folder in sorted({output, *(path.parent for path in member.files.values())}, key=lambda path: -len(str(path))):
        text = text.replace(f"{folder}{os.sep}", "")
    return text
