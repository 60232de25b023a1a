"""The logic's calls for cines. docs/how-to/cine.md lists their options."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from attgan.heart.tables import tables
from attgan.report.csv_text import csv_text
from AttGANRegistrationLib.cine import drawn, files, measuring, views
from AttGANRegistrationLib.cine.choices import DEFAULT_PRESET, CineChoices
from AttGANRegistrationLib.cine.example import add_beating_heart
from AttGANRegistrationLib.cine.report import page_of
from AttGANRegistrationLib.cine.request import CineRequest
from AttGANRegistrationLib.cine.result import CineResult, all_results
from AttGANRegistrationLib.cine.roles import CineRoles
from AttGANRegistrationLib.cine.sequences import Node, add_cine, all_sequences_or_none, browser_of, proxy_of
from AttGANRegistrationLib.cine.source import CineSource
from AttGANRegistrationLib.jobs.export import write_whole
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.options import RUN_OPTIONS, engine_settings, require_packages, take


class CineLogic(ScriptedLoadableModuleLogic):
    """A part of `AttGANRegistrationLogic`."""

    _run: Callable[..., Run]
    restoreViews: Callable[[], None]

    def registerCine(
        self, cine: Any, labels: Node | None = None, reference: int | None = None, **options: Any
    ) -> CineResult:
        """`labels` were drawn on the frame `reference`, which is the one shown unless it is given."""
        return self.startCine(cine, labels, reference, **options).wait()

    def startCine(self, cine: Any, labels: Node | None = None, reference: int | None = None, **options: Any) -> Run:
        """`options` are the fields of `CineRoles` and `CineRequest`, those of `_run`, and settings."""
        require_packages()
        roles = CineRoles(**take(options, [it.name for it in fields(CineRoles)]))
        running = take(options, RUN_OPTIONS)
        second = take(options, ("endSystoleLabels", "endSystoleFrame"))
        request = CineRequest(CineSource(cine), labels, reference, roles, **second)
        return self._run(request.task(engine_settings({"preset": DEFAULT_PRESET, **options})), **running)

    def loadCine(self, path: str | Path, **options: Any) -> Node:
        """Add a 4D NIfTI, or any cine that the command line reads, as a sequence. The views and panel turn to it."""
        return self.startLoadingCine(path, **options).wait()

    def startLoadingCine(self, path: str | Path, **options: Any) -> Run:
        """`options` are `onProgress` and `onFinished`."""
        return self._run(files.loading(path, self._turn_to), show=False, **options)

    def stackCine(self, cine: Any) -> Node:
        """A copy as a sequence of whole volumes, to browse and draw on. The views and the panel turn to it."""
        source = CineSource(cine)
        with all_sequences_or_none():
            sequence = add_cine(source.read(), _("{cine} stack").format(cine=source.name), source.frame_shown)
        CineChoices(self.getParameterNode()).set_node("source", sequence)
        self._look_at(sequence)
        return sequence

    def cineResults(self) -> list[CineResult]:
        """All that the scene holds, oldest first."""
        return all_results()

    def setCineRoles(self, result: CineResult, **changes: Any) -> None:
        """Measure again, without registering again. `changes` are fields of `CineRoles`."""
        roles = replace(result.roles, **changes)
        measuring.check_roles(result, roles)
        measuring.apply_roles(result, roles)
        if (choices := CineChoices(self.getParameterNode())).own_result == result:
            choices.roles = result.roles

    def showCine(self, result: CineResult, **layers: bool) -> None:
        """Show a result in the views and the panel. `layers` are the fields of `CineLayers`."""
        views.show(result, views.CineLayers(**layers))
        with slicer.util.NodeModify(parameters := self.getParameterNode()):
            if (choices := CineChoices(parameters)).result != result:
                choices.adopt(result)
            parameters.SetParameter("shown", "False")  # a pair's result has left the views
            parameters.Modified()

    def exportCurves(self, result: CineResult, path: str | Path, overwrite: bool = False) -> Path:
        """Volumes and strains as CSV, with a row for each frame."""
        path = Path(path)
        text = csv_text(next(it for it in tables(result.figures) if it.key == "curves"))
        return write_whole(path.parent, {path.name: text.encode("utf-8-sig")}, (path.name,), overwrite)[0]

    def exportCineReport(self, result: CineResult, path: str | Path, overwrite: bool = False) -> Path:
        """One HTML file with the figures, the curves, the bull's-eye and a movie of the outlines as they are now."""
        path = Path(path)
        return write_whole(path.parent, {path.name: page_of(result).encode()}, (path.name,), overwrite)[0]

    def loadCineExample(self) -> tuple[Node, Node]:
        """Add a beating heart, choose it in the panel, and return its sequence and the outlines of its first frame."""
        sequence, outlines, roles = add_beating_heart()
        self._turn_to(sequence, outlines, roles)
        return sequence, outlines

    def _turn_to(self, sequence: Node, outlines: Node | None = None, roles: CineRoles | None = None) -> None:
        CineChoices(self.getParameterNode()).choose(sequence, outlines, roles or CineRoles())
        self._clear_views(but=outlines)
        self._look_at(sequence)
        if slicer.app.layoutManager():
            slicer.app.applicationLogic().FitSliceToBackground(True, False)

    def _clear_views(self, but: Node | None = None) -> None:
        """For new images, on which the labels and outlines that were shown so far do not belong."""
        self.restoreViews()
        for outlines in drawn.all_outlines():
            outlines.SetDisplayVisibility(outlines is but)
        if slicer.app.layoutManager():
            slicer.util.setSliceViewerLayers(label=None)

    def _look_at(self, sequence: Node) -> None:
        self.restoreViews()
        if slicer.app.layoutManager():
            slicer.util.setSliceViewerLayers(proxy_of(sequence), None)
            slicer.modules.sequences.showSequenceBrowser(browser_of(sequence))
