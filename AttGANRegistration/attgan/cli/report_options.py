"""The options of every command that writes a report, and the pass or fail table for a terminal."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from attgan.inspection.figures import Figures
from attgan.inspection.pass_fail import CHECKS, FAIL
from attgan.inspection.tolerances import Tolerances
from attgan.report.pass_fail_table import judged_records, remarks

_MOST_LISTED = 20


def add_report_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the report")
    group.add_argument("--reviewer", default="", metavar="NAME", help="who reviews the result")
    group.add_argument("--comment", default="", metavar="TEXT", help="the reviewer's comment")
    group.add_argument(
        "--identifiers", action="store_true", help="name the files, and give the patient's name and ID from DICOM"
    )
    for declared in fields(Tolerances):
        text = f"{declared.metadata['help']} (default: {declared.default:g})"
        group.add_argument(f"--tolerance-{declared.name.replace('_', '-')}", type=float, metavar="X", help=text)


def pass_fail_lines(figures: Figures) -> list[str]:
    """The overall line, what fails or is flagged and why, and the volume change of all structures."""
    amiss = [record for record in judged_records(figures) if record["result"] == FAIL or record["flags"]]
    lines = [f"Pass or fail: {figures['pass_fail']['summary']}", *map(_line, amiss[:_MOST_LISTED])]
    if amiss[_MOST_LISTED:]:
        lines.append(f"  and {len(amiss) - _MOST_LISTED} more")
    if (total := figures.get("all_structures")) and total["volume_change"]:
        change = "{volume_change_ml:+.2f} mL, {volume_change_percent:+.1f}% ({volume_change})".format(**total)
        lines.append("; ".join([f"Volume change of all structures: {change}", *total["flags"]]))
    return lines


def _line(record: Mapping[str, Any]) -> str:
    failing = [f"{it.title} {record[it.key]:.3g}" for it in CHECKS if record["checks"][it.key] == FAIL]
    return f"  {record['result'].upper()} {record['name']}: {'; '.join(filter(None, [*failing, remarks(record)]))}"
