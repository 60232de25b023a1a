"""What every decision looks like."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from attgan.report.decisions import DecisionRecord, Measurement


@dataclass(frozen=True)
class Decision:
    name: str
    value: bool | str | float
    evidence: Mapping[str, Measurement]  # what was measured; a key ends in its unit, if it has one
    rule: str  # how the value follows from the evidence, for a user to read
    notice: str = ""  # if the run departs from what was asked
    warning: str = ""  # if this casts doubt on the result

    def with_evidence(self, **more: Measurement) -> Decision:
        return replace(self, evidence={**self.evidence, **more})

    def record(self) -> DecisionRecord:
        evidence = {name: _plain(measured) for name, measured in self.evidence.items()}
        return {"name": self.name, "value": _plain(self.value), "evidence": evidence, "rule": self.rule}


def notices_of(decisions: Iterable[Decision]) -> list[str]:
    return [decision.notice for decision in decisions if decision.notice]


def warnings_of(decisions: Iterable[Decision]) -> list[str]:
    return [decision.warning for decision in decisions if decision.warning]


def _plain(measured: Measurement) -> Measurement:
    """As JSON can hold it."""
    if isinstance(measured, np.generic):
        measured = measured.item()
    if isinstance(measured, float):
        return float(f"{measured:.4g}") if math.isfinite(measured) else None
    return measured
