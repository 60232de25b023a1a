"""What the panel remembers of a cine, in the module's parameter node."""

from __future__ import annotations

import re
from dataclasses import replace

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.cine.request import CineRequest
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.cine.roles import STRUCTURE_ROLES, CineRoles
from AttGANRegistrationLib.cine.sequences import Node
from AttGANRegistrationLib.cine.source import CineSource

DEFAULT_PRESET = "cardiac"
_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


class CineChoices:
    """Its nodes are "source", "labels", "endSystoleLabels" and "result"."""

    def __init__(self, parameters: slicer.vtkMRMLScriptedModuleNode) -> None:
        self.parameters = parameters

    def node(self, role: str) -> Node | None:
        return self.parameters.GetNodeReference(f"cine.{role}")

    def set_node(self, role: str, node: Node | None) -> None:
        self.parameters.SetNodeReferenceID(f"cine.{role}", node and node.GetID())

    def text(self, name: str) -> str:
        return self.parameters.GetParameter(f"cine.{name}")

    def set_text(self, name: str, value: object) -> None:
        self.parameters.SetParameter(f"cine.{name}", str(value))

    @property
    def result(self) -> CineResult | None:
        """The one that was shown last."""
        return CineResult(anchor) if (anchor := self.node("result")) else None

    @property
    def own_result(self) -> CineResult | None:
        """That result, if it came from the chosen cine and outlines, so that the roles are its roles too."""
        result = self.result
        is_own = result and result.cine is self.node("source") and result.labels is self.node("labels")
        return result if result and is_own and result.segmentations else None

    @property
    def roles(self) -> CineRoles:
        keys = {role: self.text(role) or None for role in STRUCTURE_ROLES}
        return CineRoles(**keys, excludedSlices=_slices_in(self.text("excludedSlices")))

    @roles.setter
    def roles(self, roles: CineRoles) -> None:
        with slicer.util.NodeModify(self.parameters):
            for role in STRUCTURE_ROLES:
                self.set_text(role, getattr(roles, role) or "")
            self.set_text("excludedSlices", ", ".join(map(str, roles.excludedSlices)))

    @property
    def settings(self) -> dict[str, str]:
        return {"preset": self.text("preset") or DEFAULT_PRESET, "device": self.text("device") or "auto"}

    def request(self) -> CineRequest:
        request = CineRequest(CineSource(self.node("source")))
        if (labels := self.node("labels")) is None:
            return request
        second = self.node("endSystoleLabels")
        frame = int(self.text("endSystoleFrame")) if second and self.text("endSystoleFrame") else None
        return replace(request, labels=labels, roles=self.roles, endSystoleLabels=second, endSystoleFrame=frame)

    def choose(self, cine: Node | None, labels: Node | None, roles: CineRoles) -> None:
        with slicer.util.NodeModify(self.parameters):
            for role, node in {"source": cine, "labels": labels, "endSystoleLabels": None}.items():
                self.set_node(role, node)
            self.set_text("endSystoleFrame", "")
            self.roles = roles

    def adopt(self, result: CineResult) -> None:
        """Show this result in the panel, with what it came from."""
        second = [frame for frame in result.recall("run")["drawn"] if int(frame) != result.reference]
        with slicer.util.NodeModify(self.parameters):
            self.choose(result.cine, result.labels, result.roles)
            self.set_node("endSystoleLabels", result.endSystoleLabels)
            self.set_text("endSystoleFrame", "".join(second))
            self.set_node("result", result.anchor)


def _slices_in(text: str) -> list[int]:
    slices: list[int] = []
    for part in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        if not (found := _RANGE.fullmatch(part)) or int(found[2] or found[1]) < int(found[1]):
            raise InputError(_('write the slices to exclude as "0, 9-11", not as "{text}"').format(text=text))
        slices += range(int(found[1]), int(found[2] or found[1]) + 1)
    return slices
