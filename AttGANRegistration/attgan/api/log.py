"""What a run tells the logger `attgan`."""

from __future__ import annotations

import logging

from attgan.api.arguments import wrong
from attgan.job import Progress, no_progress
from attgan.report.schema import CineReport, PairReport

log = logging.getLogger("attgan")
log.addHandler(logging.NullHandler())  # Without any handler, Python would print the warnings.


def logging_stages(progress: Progress | None) -> Progress:
    """The caller's callback, if there is one, and a line in the log as each stage begins."""
    if progress is not None and not callable(progress):
        raise wrong("progress", "a function of a stage's name and the share that is done", progress)
    tell = no_progress if progress is None else progress
    current = ""

    def logged(stage: str, share: float) -> None:
        nonlocal current
        if stage != current:
            current = stage
            log.info("%s", stage)
        tell(stage, share)

    return logged


def log_report(report: PairReport | CineReport) -> None:
    for decision in report["decisions"]:
        log.info("Decided %s: %s, from %s", decision["name"], decision["value"], decision["evidence"])
    for warning in report["warnings"]:
        log.warning("%s", warning, extra={"in_report": True})  # A command prints these with its summary.
