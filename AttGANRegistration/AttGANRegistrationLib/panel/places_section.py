"""The worst places of the result that is shown, and mending one of them or a region of the user's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.alignment.findings import is_off
from attgan.inspection.figures import Figures
from AttGANRegistrationLib.jobs.mend import inputs_to_mend
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.launcher import Launcher, obstacle, say
from AttGANRegistrationLib.panel.mend_landmarks import LandmarkPlacer, add_guides, clicks_of, hide_clicks
from AttGANRegistrationLib.panel.status_strip import StatusStrip
from AttGANRegistrationLib.panel.table_view import fill_short_list
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_node, remove_nodes
from AttGANRegistrationLib.views.layers import is_reviewing

_BOX_SHARE = 0.3  # of the anatomy's width, for a box that no place gives a size


class PlacesSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, launcher: Launcher, strip: StatusStrip) -> None:
        self._ui = ui
        self._logic = logic
        self._launcher = launcher
        self._result: InspectionResult | None = None
        self._placer = LandmarkPlacer(strip.say, self._show_choice)
        ui.placesTable.connect("cellClicked(int,int)", self._go_to)
        ui.drawBoxButton.connect("clicked()", self._add_box)
        ui.addPairButton.connect("clicked()", self._add_pair)
        ui.clearPairsButton.connect("clicked()", lambda: self._placer.clear(self._shown()))
        ui.mendButton.connect("clicked()", lambda: launcher.launch(self._mend))

    def close(self) -> None:
        self._placer.watch(None)

    def refresh(self) -> None:
        result = self._parameters().result
        if result != self._result:
            self._placer.stop()
            if self._result is not None:
                hide_clicks(self._result)  # they mark another warped image
            self._result = result
            self._list_places(result.figures if result else None)
        self._placer.watch(result)
        self._show_choice()

    def _list_places(self, figures: Figures | None) -> None:
        ui = self._ui
        rows = _rows(figures) if figures else []
        fill_short_list(ui.placesTable, [_("Place"), _("Likely error"), _("Where (RAS)")], rows)
        ui.placesTable.visible = bool(rows)
        if rows:
            ui.placesTable.selectRow(0)
            say(ui.placesLabel, "")
        elif figures and "search_gain" in figures:
            say(ui.placesLabel, _("No place stands out. To mend one all the same, put a box around it."))
        else:
            say(ui.placesLabel, _("To find the worst places, inspect this transform with both volumes."))

    def _show_choice(self) -> None:
        if (result := self._result) is None:
            return
        ui = self._ui
        against = obstacle(partial(inputs_to_mend, result, None, None))
        say(ui.mendObstacleLabel, against)
        ui.mendSection.enabled = not against and not self._launcher.busy
        region = self._region()
        ui.mendButton.enabled = region is not None
        ui.mendButton.text = _("Mend place {number}").format(number=region) if isinstance(region, int) else _("Mend")
        clicks = len(clicks_of(result))
        ui.clearPairsButton.enabled = clicks > 0
        pairs = clicks // 2
        words = {0: _("Clear"), 1: _("Clear 1 pair")}.get(pairs, _("Clear {pairs} pairs"))
        ui.clearPairsButton.text = words.format(pairs=pairs)

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())

    def _shown(self) -> InspectionResult:
        assert self._result is not None  # the section is hidden without one
        return self._result

    def _place(self) -> int | None:
        table = self._ui.placesTable
        return max(table.currentRow(), 0) + 1 if table.rowCount else None

    def _region(self) -> slicer.vtkMRMLNode | int | None:
        return self._parameters().node.GetNodeReference("mendRegion") or self._place()

    def _go_to(self, row: int, column: int) -> None:
        self._ui.placesTable.setCurrentCell(row, column)
        self._parameters().node.SetNodeReferenceID("mendRegion", None)
        self._logic.goToPlace(self._shown(), row + 1)
        self._show_choice()

    def _add_box(self) -> None:
        """Around the chosen place, or else in the middle of the fixed volume."""
        result = self._shown()
        box = add_node("vtkMRMLMarkupsROINode", _("Region to mend"))
        if number := self._place():
            place = result.worst_place(number)
            box.SetCenter(*place["ras"])
            box.SetSize(*[2 * place["radius_mm"]] * 3)
        else:
            bounds = [0.0] * 6
            result.fixed.GetRASBounds(bounds)
            sides = list(zip(bounds[::2], bounds[1::2], strict=True))
            box.SetCenter(*[(low + high) / 2 for low, high in sides])
            box.SetSize(*[_BOX_SHARE * (high - low) for low, high in sides])
        box.GetDisplayNode().SetFillVisibility(False)
        box.GetDisplayNode().SetPropertiesLabelVisibility(False)
        result.file_in_folder(box)
        self._parameters().node.SetNodeReferenceID("mendRegion", box.GetID())
        slicer.modules.markups.logic().JumpSlicesToLocation(*box.GetCenterWorld(), True)

    def _add_pair(self) -> None:
        if not is_reviewing():  # which has the fixed and the warped image side by side
            self._logic.showReview(self._shown())
        self._placer.add_pair(self._shown())

    def _mend(self, onFinished: Callable[[Run], None], **callbacks: Any) -> Run | None:
        self._placer.stop()
        if not self._launcher.ensure_ready():
            return None
        result = self._result
        region = self._region()
        if result is None or region is None:
            raise InputError(_("choose a place or a region to mend"))
        guides = add_guides(result)

        def finish(run: Run) -> None:
            if run.result is None:
                remove_nodes(guides)
            else:
                for node in guides:
                    run.result.own(node)
            onFinished(run)

        chosen = self._parameters()
        options = {"outputs": chosen.outputs, "device": chosen.settings["device"], "onFinished": finish}
        fixed_guides, moving_guides = guides or (None, None)
        try:
            return self._logic.startMend(
                result, region, fixed_guides, moving_guides, show="review", **options, **callbacks
            )
        except Exception:
            remove_nodes(guides)
            raise


def _rows(figures: Figures) -> list[list[str]]:
    rows = []
    for number, place in enumerate(figures["worst_places"], 1):
        error = _("{error:.1f} mm, probably off") if is_off(place, figures) else _("{error:.1f} mm")
        where = " ".join(filter(None, (place["structure"], "({:.0f}, {:.0f}, {:.0f})".format(*place["ras"]))))
        rows.append([str(number), error.format(error=place["likely_error_mm"]), where])
    return rows
