# -*- i18n: disabled -*-
# ruff: noqa: PT009, PT027  # Slicer has no pytest
"""The test behind "Reload and Test". It checks in the application what no stand-in can: widgets, views and launcher."""

from __future__ import annotations

import tempfile
import time
import unittest
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import qt
import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from attgan.errors import Cancelled
from attgan.phantom import make_pair
from attgan.worker.checkup import ignore_cancel
from AttGANRegistrationLib.installation import packages
from AttGANRegistrationLib.jobs.run import Run, Task
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.scene.nodes import add_volume
from AttGANRegistrationLib.views.side_by_side import VIEWS

_MODULE = "AttGANRegistration"
_PATIENCE_S = 300  # only turns a hang into a failure


class AttGANRegistrationTest(ScriptedLoadableModuleTest):
    """Nothing is downloaded or installed. Each test needs an empty scene, and asks before it closes one with data."""

    def runTest(self) -> None:
        with suppress(unittest.SkipTest):
            super().runTest()
            self.delayDisplay("The self-test passed")

    def setUp(self) -> None:
        question = "The self-test closes the scene, and what is not saved is lost. Continue?"
        if _scene_has_data() and not slicer.util.confirmOkCancelDisplay(question):
            self.skipTest("the scene was kept")
        slicer.mrmlScene.Clear()
        self.logic = AttGANRegistrationLogic()

    def tearDown(self) -> None:
        self.logic.restoreViews()
        slicer.mrmlScene.Clear()

    def test_the_panel_follows_the_scene(self) -> None:
        ui = slicer.util.getModuleWidget(_MODULE).ui
        self.assertFalse(ui.applyButton.enabled)
        fixed, moving, _labels = self.logic.loadExample()
        self.assertEqual((ui.fixedSelector.currentNode(), ui.movingSelector.currentNode()), (fixed, moving))
        self.assertTrue(ui.applyButton.enabled)
        ui.swapButton.click()
        self.assertEqual((ui.fixedSelector.currentNode(), ui.movingSelector.currentNode()), (moving, fixed))
        slicer.mrmlScene.RemoveNode(moving)
        self.assertFalse(ui.applyButton.enabled)
        self.assertTrue(ui.installationLabel.text)

    def test_cancel_ends_a_worker_that_does_not_listen(self) -> None:
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
            pulse = Path(folder, "pulse")
            run = Run(self.logic.worker, Task(lambda _tick: partial(ignore_cancel, pulse), lambda nothing: nothing))
            _wait_until(lambda: pulse.exists() or run.finished)
            run.cancel()
            self.assertRaises(Cancelled, run.wait)
            pulse.unlink()
            later = time.monotonic() + 0.5
            _wait_until(lambda: time.monotonic() > later)
            self.assertFalse(pulse.exists(), "the worker is still running behind PythonSlicer")

    def test_a_fold_is_found_shown_repaired_and_exported(self) -> None:
        layouts = slicer.app.layoutManager()  # None under --no-main-window
        own_layout = layouts and layouts.layout
        volumes = make_pair(32).inputs
        fixed = add_volume(volumes.fixed, "fixed")
        moving = add_volume(volumes.moving, "moving")
        result = self.logic.inspect(_add_fold(), fixed, moving)
        self.assertGreater(result.figures["folded_cells"], 0)
        self.assertLess(np.linalg.norm(result.figures["fold_clusters"][0]["position"]), 12)
        if layouts:
            self.logic.show(result, compare="sideBySide")  # straight after the heatmap, which is removed for it
            shown = [layouts.sliceWidget(name).mrmlSliceCompositeNode().GetBackgroundVolumeID() for name in VIEWS]
            self.assertNotIn(None, shown)
            self.assertEqual(shown, [node and node.GetID() for node in (result.node("before"), result.warped, fixed)])
            self.logic.show(result)
            plain = _red_view()
            self.logic.show(result, compare="checkerboard")
            self.assertGreater(np.mean(_red_view() != plain), 0.01, "the checkerboard is not drawn")
            self.logic.show(result, compare="sideBySide")
            self.assertNotEqual(layouts.layout, own_layout)
            self.logic.restoreViews()
            self.assertEqual(layouts.layout, own_layout)
        repaired = self.logic.repairFolds(result)
        self.assertEqual(repaired.figures["folded_cells"], 0)
        self.assertTrue(self.logic.carry(repaired, moving).GetImageData())
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
            self.assertIn("<img", self.logic.exportHtml(result, Path(folder, "report.html")).read_text("utf-8"))
            self.assertTrue(self.logic.exportCsv(result, Path(folder, "tables")))

    def test_registration_recovers_a_known_deformation(self) -> None:
        if missing := packages.missing():
            self.delayDisplay(f"Registration was not tried. Not installed yet: {', '.join(missing)}")
            return
        self.assertEqual(self.logic.checkInstallation()["broken"], {})
        pair = make_pair(48)
        result = self.logic.register(add_volume(pair.inputs.fixed, "fixed"), add_volume(pair.inputs.moving, "moving"))
        found = result.transform.GetTransformFromParent()
        points = pair.inputs.fixed.grid.points()[pair.inputs.fixed.array > 0]
        before = points
        after = np.array([found.TransformPoint(point) for point in points])
        misses = [np.linalg.norm(mapped - pair.truth(points), axis=-1).mean() for mapped in (before, after)]
        self.assertLess(misses[1], misses[0] / 3)
        self.assertEqual(result.figures["folded_cells"], 0)


def _scene_has_data() -> bool:
    nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    return any(
        it.GetSaveWithScene() and not it.GetHideFromEditors() and not it.IsA("vtkMRMLCameraNode") for it in nodes
    )


def _wait_until(condition: Callable[[], bool]) -> None:
    limit = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < limit, "the worker did not start"
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
        time.sleep(0.01)


def _add_fold() -> slicer.vtkMRMLTransformNode:
    """A grid transform that turns a lens of tissue over along R, around the origin."""
    points = 6.0 * (np.indices((33, 33, 33))[::-1].reshape(3, -1).T - 16)
    shifts = -1.8 * points * (1, 0, 0) * np.exp(-np.sum(points**2, -1, keepdims=True) / 500)
    field = vtk.vtkImageData()
    field.SetDimensions(33, 33, 33)
    field.SetSpacing(6, 6, 6)
    field.SetOrigin(points[0])
    field.GetPointData().SetScalars(numpy_to_vtk(shifts, deep=True))
    transform = slicer.vtkOrientedGridTransform()
    transform.SetDisplacementGridData(field)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode", "folded")
    node.SetAndObserveTransformFromParent(transform)
    return node


def _red_view() -> np.ndarray:
    view = slicer.app.layoutManager().sliceWidget("Red").sliceView()
    slicer.app.processEvents()
    view.forceRender()
    capture = vtk.vtkWindowToImageFilter()
    capture.SetInput(view.renderWindow())
    capture.ReadFrontBufferOff()
    capture.Update()
    return vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).copy()
