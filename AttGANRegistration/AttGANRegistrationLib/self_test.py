# -*- i18n: disabled -*-
# ruff: noqa: PT009, PT027  # Slicer has no pytest
"""The test behind "Reload and Test". It checks in the application what no stand-in can: widgets, views and launcher."""

from __future__ import annotations

import itertools
import tempfile
import time
import unittest
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import qt
import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest
from vtk.util.numpy_support import numpy_to_vtk

from attgan.errors import Cancelled
from attgan.heart.phantom import contracting_heart
from attgan.phantom import make_pair
from attgan.worker.checkup import ignore_cancel
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.cine.sequences import add_cine
from AttGANRegistrationLib.cine.views import CineLayers
from AttGANRegistrationLib.installation import packages
from AttGANRegistrationLib.jobs.run import Run, Task
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.image_data import array_of
from AttGANRegistrationLib.scene.nodes import add_volume
from AttGANRegistrationLib.views.choices import OVERLAYS
from AttGANRegistrationLib.views.framing import slice_node
from AttGANRegistrationLib.views.review import PLANES
from AttGANRegistrationLib.views.side_by_side import REVIEW_VIEWS, VIEWS

_MODULE = "AttGANRegistration"
_NO_OVERLAYS = dict.fromkeys((*OVERLAYS, "folds"), False)
_FOUR_UP = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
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
        self.layouts = slicer.app.layoutManager()  # None under --no-main-window
        if self.layouts:
            self.users_layout = self.layouts.layout
            self.layouts.setLayout(_FOUR_UP)

    def tearDown(self) -> None:
        self.logic.restoreViews()
        slicer.mrmlScene.Clear()
        if self.layouts:
            self.layouts.setLayout(self.users_layout)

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
        volumes = make_pair(32).inputs
        assert volumes.moving_labels is not None
        fixed = add_volume(volumes.fixed, "fixed")
        moving = add_volume(volumes.moving, "moving")
        labels = add_volume(volumes.moving_labels, "labels", "vtkMRMLLabelMapVolumeNode")
        result = self.logic.inspect(_add_fold(), fixed, moving, movingLabels=labels)
        self.assertGreater(result.figures["folded_cells"], 0)
        self.assertLess(np.linalg.norm(result.figures["fold_clusters"][0]["position"]), 12)
        if self.layouts:
            self._check_comparisons(result)
            self._check_overlays(result, "labels", "grid", "arrows", "jacobian", "folds", "inverseError", "likelyError")
            self._check_review(result)
            self._check_plots(result)
            self.logic.restoreViews()
            self.assertEqual(self.layouts.layout, _FOUR_UP)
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
        fixed, moving = add_volume(pair.inputs.fixed, "fixed"), add_volume(pair.inputs.moving, "moving")
        result = self.logic.register(fixed, moving, method="attgan", attention=True)
        found = result.transform.GetTransformFromParent()
        points = pair.inputs.fixed.grid.points()[pair.inputs.fixed.array > 0]
        before = points
        after = np.array([found.TransformPoint(point) for point in points])
        misses = [np.linalg.norm(mapped - pair.truth(points), axis=-1).mean() for mapped in (before, after)]
        self.assertLess(misses[1], misses[0] / 3)
        self.assertEqual(result.figures["folded_cells"], 0)
        if self.layouts:
            self._check_overlays(result, "attention")
            self._check_cine()

    def _check_comparisons(self, result: InspectionResult) -> None:
        self.logic.show(result, compare="sideBySide")  # straight after the heatmap, which is removed for it
        self.assertEqual([_background(name) for name in VIEWS], [result.node("before"), result.warped, result.fixed])
        self._assert_all_differ({name: _pixels(name) for name in VIEWS})
        pictures = {}
        for mode in ("off", "overlay", "checkerboard", "difference"):
            self.logic.show(result, **_NO_OVERLAYS, compare=mode)
            pictures[mode] = _pixels()
        self._assert_all_differ(pictures)
        self.logic.show(result, compare="flicker")
        _wait_until(lambda: _background() is result.fixed)
        _wait_until(lambda: _background() is result.warped)

    def _check_overlays(self, result: InspectionResult, *names: str) -> None:
        pictures = {}
        for name in ("warped", *names):
            self.logic.show(result, **_NO_OVERLAYS | {name: True}, everywhere=True)
            pictures[name] = _pixels()
        self._assert_all_differ(pictures)

    def _check_review(self, result: InspectionResult) -> None:
        for plane in PLANES:
            self.logic.showReview(result, plane)
            self.assertEqual({slice_node(name).GetOrientation() for name in REVIEW_VIEWS}, {plane.capitalize()})
        self._assert_all_differ({slice_node(name).GetLayoutLabel(): _pixels(name) for name in REVIEW_VIEWS})
        self.logic.goToPlace(result, 1)
        for name in REVIEW_VIEWS:
            centre = slicer.util.arrayFromVTKMatrix(slice_node(name).GetSliceToRAS())[:3, 3]
            self.assertLess(np.linalg.norm(centre - result.worst_place(1)["ras"]), 0.1)

    def _check_plots(self, result: InspectionResult | CineResult) -> None:
        for name, chart in result.plots.items():
            self.logic.showPlot(result, name)
            self.assertIs(self.layouts.plotWidget(0).mrmlPlotViewNode().GetPlotChartNode(), chart)

    def _check_cine(self) -> None:
        heart = contracting_heart(3, (1, 48, 48), (10.0, 3.0, 3.0))
        outlines = add_volume(heart.outlines[0][0], "outlines", "vtkMRMLLabelMapVolumeNode")
        result = self.logic.registerCine(add_cine(heart.cine, "heart"), outlines, 0)
        assert result.browser is not None
        result.browser.SetSelectedItemNumber(1)
        parts = asdict(CineLayers())
        pictures = {}
        for name in ("frames", *parts):
            self.logic.showCine(result, **{part: part == name for part in parts})
            pictures[name] = np.concatenate([_pixels(view).ravel() for view in ("Red", "Green", "Yellow")])
        self._assert_all_differ(pictures)
        self._check_plots(result)

    def _assert_all_differ(self, pictures: dict[str, np.ndarray]) -> None:
        for first, second in itertools.combinations(pictures, 2):
            self.assertFalse(np.array_equal(pictures[first], pictures[second]), f"{second} looks like {first}")


def _scene_has_data() -> bool:
    nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
    return any(
        it.GetSaveWithScene() and not it.GetHideFromEditors() and not it.IsA("vtkMRMLCameraNode") for it in nodes
    )


def _wait_until(condition: Callable[[], bool]) -> None:
    limit = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < limit, "it never happened"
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


def _background(name: str = "Red") -> slicer.vtkMRMLVolumeNode | None:
    return slicer.app.layoutManager().sliceWidget(name).mrmlSliceCompositeNode().GetNodeReference("backgroundVolume")


def _pixels(name: str = "Red") -> np.ndarray:
    """Of the middle only: further out, a legend or a layer's name would differ even if nothing else was drawn."""
    view = slicer.app.layoutManager().sliceWidget(name).sliceView()
    slicer.app.processEvents()
    view.forceRender()
    capture = vtk.vtkWindowToImageFilter()
    capture.SetInput(view.renderWindow())
    capture.ReadFrontBufferOff()
    capture.Update()
    picture = array_of(capture.GetOutput())[0]
    height, width = picture.shape[:2]
    return picture[height * 2 // 5 : height * 3 // 5, width // 3 : width * 2 // 3].copy()
