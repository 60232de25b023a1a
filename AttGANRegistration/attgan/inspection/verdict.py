"""One verdict from any findings: the worst sets its level."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attgan.inspection.figures import Finding, Verdict

BAD, CHECK, GOOD = "bad", "check", "good"
HEADLINES = {BAD: "Do not use this result as it is", CHECK: "Check this result", GOOD: "No problem found"}


def finding(level: str, sentence: str) -> Finding:
    return {"level": level, "sentence": sentence}


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    """The reasons come worst first, and each once."""
    ordered = sorted(findings, key=lambda it: list(HEADLINES).index(it["level"]))
    level = ordered[0]["level"] if ordered else GOOD
    reasons = list(dict.fromkeys(it["sentence"] for it in ordered))
    return {"level": level, "headline": HEADLINES[level], "reasons": reasons}


def warnings_among(findings: Iterable[Finding]) -> list[str]:
    return verdict_of(it for it in findings if it["level"] != GOOD)["reasons"]


def of_a_run(warnings: Sequence[str], notices: Sequence[str]) -> list[Finding]:
    """A notice only says how the run departed from what was asked. Any other warning calls for a check."""
    return [finding(GOOD if warning in notices else CHECK, warning) for warning in warnings]
