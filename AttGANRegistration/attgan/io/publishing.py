"""Puts finished files in the place of earlier ones, so that a kill at any moment leaves nothing unaccounted for.

A folder's report lists its files. While a folder has no report, a journal lists them instead.
"""

from __future__ import annotations

import json
from pathlib import Path

from attgan.errors import InputError
from attgan.io.output_folder import listed_in_report


def publish(staged: Path, target: Path, report: str, journal: Path) -> None:
    """The files that the report in `target` lists give way to those in `staged`. All others stay."""
    if not target.exists():
        staged.rename(target)
        return
    old, new = listed_in_report(target, report), listed_in_report(staged, report)
    refuse_strangers(target, new, old)
    entry = {"folder": str(target.relative_to(journal.parent)), "report": report, "files": [*old, *new]}
    (draft := staged / journal.name).write_text(json.dumps(entry), encoding="utf-8")
    draft.replace(journal)
    for name in sorted(old, key=lambda name: name != report):
        (target / name).unlink()
    for name in sorted(new, key=lambda name: name == report):
        (staged / name).replace(target / name)
    journal.unlink()


def clear_half_published(journal: Path) -> None:
    if journal.exists():
        entry = json.loads(journal.read_bytes())
        target = journal.parent / entry["folder"]
        if not (target / entry["report"]).exists():
            for name in entry["files"]:
                (target / name).unlink(missing_ok=True)
        journal.unlink()


def refuse_strangers(folder: Path, names: list[str], own: list[str]) -> None:
    for name in names:
        if name not in own and (folder / name).exists():
            raise InputError(
                f"{folder / name}: this has the name of a result, but no batch wrote it, so it is never replaced; "
                "move it, or choose another output folder"
            )
