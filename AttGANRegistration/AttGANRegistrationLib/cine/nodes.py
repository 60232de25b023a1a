"""What a scene stores of a cine's result. Its anchor is the summary table."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import slicer

from attgan.geometry import Grid
from attgan.report.schema import CineReport
from AttGANRegistrationLib.cine.sequences import Browser, Node, browser_of, proxy_of
from AttGANRegistrationLib.results import PREFIX, ResultNodes

PART = PREFIX + "cine.part"  # marks the sequences that a run made
PLOTS = ("volumes", "strain", "rate", "displacement")


def _referenced(role: str, description: str) -> Any:
    return property(lambda result: result.node(role), doc=description)


class CineNodes(ResultNodes):
    """A node that was not made, or was deleted, is None."""

    cine = _referenced("cine", "The sequence of whole volumes that the others play with.")
    labels = _referenced("drawnLabels", "The label map or segmentation that was drawn on the reference frame.")
    endSystoleLabels = _referenced("endSystoleLabels", "The one that was drawn at end-systole.")
    transforms = _referenced("transforms", "Its proxy, as parent, moves a node of the reference frame with the cine.")
    inverses = _referenced("inverses", "Its proxy, as parent of the cine, holds that still.")
    segmentations = _referenced("segmentations", "The outlines of every frame. Edits to its proxy are kept.")
    jacobians = _referenced("jacobians", "The size of the tissue over its size at end-diastole.")
    corrected = _referenced("corrected", "Every frame, brought onto the reference frame.")

    @property
    def browser(self) -> Browser | None:
        return browser_of(self.transforms or self.segmentations)

    @property
    def report(self) -> CineReport:
        """Settings, device, seconds, quality figures and warnings."""
        return self.recall("report")

    @property
    def reference(self) -> int:
        return self.recall("run")["reference"]

    @property
    def grid(self) -> Grid:
        """The cine's, in world coordinates, as it was at the run."""
        run = self.recall("run")
        return Grid(tuple(run["shape"]), np.array(run["indexToWorld"]))

    @property
    def tables(self) -> dict[str, Node]:
        return {name: node for name in ("summary", "curves", "segments") if (node := self.node(f"table.{name}"))}

    @property
    def plots(self) -> dict[str, Node]:
        return {name: node for name in PLOTS if (node := self.node(f"plot.{name}"))}

    def proxy(self, sequence: Node | None) -> Node | None:
        """The node of the scene that holds the frame of one of the sequences that is shown."""
        return proxy_of(sequence)

    def frames_of(self, sequence: Node | None) -> list[Node]:
        """Its node for each frame of the run; none if any has been deleted."""
        nodes = [sequence.GetDataNodeAtValue(value) for value in self.recall("run")["indexValues"]] if sequence else []
        return nodes if all(nodes) else []

    def recall(self, name: str) -> Any:
        return json.loads(self.anchor.GetAttribute(f"{PREFIX}cine.{name}") or "null")

    def store(self, name: str, value: Any) -> None:
        self.anchor.SetAttribute(f"{PREFIX}cine.{name}", json.dumps(value))


def anchors() -> list[Node]:
    return [node for node in slicer.util.getNodesByClass("vtkMRMLTableNode") if node.GetAttribute(PREFIX + "cine.run")]
