"""The pairs of a batch, which image of each is the subject, and what became of each."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from attgan.batch.folder import folder_name
from attgan.batch.task import Request
from attgan.errors import InputError
from attgan.io.input_parts import fingerprint_of
from attgan.io.tables.pairs import ListedPair, missing_file
from attgan.report.schema import PairReport


@dataclass(eq=False)
class Member:
    """A pair of the cohort. It has a report, or a failure, or is unfinished."""

    name: str
    files: dict[str, Path]
    fingerprint: str = ""
    report: PairReport | None = None
    failure: str = ""
    left_stale: bool = False  # its folder holds results that are out of date

    @property
    def folder(self) -> str:
        return folder_name(self.name)


def atlas_side(pairs: Sequence[ListedPair]) -> str:
    """The side on which every pair has the same image, or "" if there is none."""
    shared = [side for side in ("fixed", "moving") if len({_identity(pair.files[side]) for pair in pairs}) == 1]
    if len(shared) == 2:  # An atlas is known by its labels, and a template is fixed by custom.
        return "moving" if "moving_labels" in pairs[0].files else "fixed"
    return shared[0] if shared else ""


def _identity(path: Path) -> str:
    return os.path.realpath(path) if os.path.exists(path) else str(path)  # noqa: PTH110 (pathlib may raise)


def members_of(pairs: Sequence[ListedPair], request: Request) -> list[Member]:
    """A pair whose files cannot be read has failed already."""
    of_file = cache(fingerprint_of)
    request.fingerprint({}, of_file)  # A missing model is no single pair's fault.
    members = []
    for pair in pairs:
        member = Member(pair.name, {role: path.absolute() for role, path in pair.files.items()})
        try:
            member.failure = missing_file(ListedPair(pair.name, pair.line, member.files))
            member.fingerprint = "" if member.failure else request.fingerprint(member.files, of_file)
        except (InputError, OSError) as error:
            member.failure = str(error)
        members.append(member)
    if all(member.failure for member in members):
        raise InputError(f"no pair can be read; in the first, {members[0].failure}")
    return members
