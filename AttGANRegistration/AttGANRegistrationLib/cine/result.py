"""The result of registering a cine."""

from __future__ import annotations

from typing import Any

from attgan.errors import InputError
from attgan.inspection.figures import Verdict
from attgan.inspection.verdict import of_a_run, verdict_of
from AttGANRegistrationLib.cine import measuring
from AttGANRegistrationLib.cine.nodes import CineNodes, anchors
from AttGANRegistrationLib.cine.roles import CineRoles


class CineResult(CineNodes):
    @property
    def figures(self) -> dict[str, Any]:
        """Volumes, ejection fractions and strain, of the outlines as they are now."""
        measuring.update(self)
        if problem := self.recall("problem"):
            raise InputError(problem)
        return self.recall("figures")

    @property
    def verdict(self) -> Verdict:
        report = self.report
        if "verdict" in report:
            return report["verdict"]
        return verdict_of(of_a_run(report["warnings"], report.get("notices", [])))  # of an older scene

    @property
    def roles(self) -> CineRoles:
        return CineRoles(**self.recall("roles"))


def all_results() -> list[CineResult]:
    return [CineResult(anchor) for anchor in anchors()]
