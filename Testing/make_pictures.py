"""Take the pictures of the README and the manual in the Slicer application, on the module's own examples.

Usage: Slicer --testing --additional-module-paths AttGANRegistration --python-script Testing/make_pictures.py [OUTPUT]
"""

import sys
import time
from pathlib import Path

import numpy as np
import qt
import slicer
import vtk
from vtk.util import numpy_support

from attgan.example import CREDIT
from attgan.worker.packing import PackedMapping
from AttGANRegistrationLib.scene.transform_nodes import add_transform
from AttGANRegistrationLib.scene.volumes import own_volume
from AttGANRegistrationLib.views.choices import OVERLAYS

ROOT = Path(__file__).resolve().parents[1]
WINDOW = (1500, 844)
CAPTION_HEIGHT, GAP = 30, 4
VENTRICLES = (0, 0, 14)  # RAS
PLANTED = np.array([22, 14, 14])

slicer.util.selectModule("AttGANRegistration")
module = slicer.util.getModuleWidget("AttGANRegistration")
ui = module.ui
logic = module.logic


def settle(seconds=0.5):
    end = time.monotonic() + seconds
    while time.monotonic() < end or ui.cancelButton.enabled:
        slicer.app.processEvents()
        time.sleep(0.02)
    slicer.util.forceRenderAllViews()


def run(button):
    button.click()
    settle()
    if ui.statusLabel.text:
        sys.exit(ui.statusLabel.text)


def save(picture, path):
    if not picture.save(str(path)):
        sys.exit(f"{path} could not be written")


def save_window(path, credit=CREDIT):
    slicer.app.errorLogModel().clear()  # Slicer's own notes light its error button
    slicer.util.showStatusMessage(credit)
    settle()
    save(slicer.util.mainWindow().grab(), path)


def save_views(path, views, columns):
    size = next(iter(views.values())).size()
    step_x = size.width() + GAP
    step_y = size.height() + CAPTION_HEIGHT
    height = len(views) // columns * step_y
    picture = qt.QPixmap(columns * step_x, height + CAPTION_HEIGHT)
    picture.fill(qt.QColor("white"))
    painter = qt.QPainter(picture)
    painter.drawText(qt.QRect(0, height, picture.width(), CAPTION_HEIGHT), qt.Qt.AlignCenter, CREDIT)
    for index, (caption, view) in enumerate(views.items()):
        left = index % columns * step_x
        top = index // columns * step_y
        painter.drawText(qt.QRect(left, top, size.width(), CAPTION_HEIGHT), qt.Qt.AlignCenter, caption)
        painter.drawPixmap(left, top + CAPTION_HEIGHT, view)
    painter.end()
    save(picture, path)


def jump_to(point):
    slicer.modules.markups.logic().JumpSlicesToLocation(*point, False)


def comparisons(result):
    views = {}
    for caption, layers in {
        "Colour overlay": {"compare": "overlay"},
        "Checkerboard": {"compare": "checkerboard"},
        "Difference": {"compare": "difference"},
        "Arrows": {"arrows": True},
        "Jacobian without the affine part": {"jacobian": True, "affine": False},
        "Inverse error": {"inverseError": True},
    }.items():
        logic.show(result, **{**dict.fromkeys(OVERLAYS, False), "everywhere": True, **layers})
        jump_to(VENTRICLES)
        settle()
        views[caption] = slicer.app.layoutManager().sliceWidget("Red").sliceView().grab()
    return views


def inspect_spoiled(result, name, push):
    """The result's own transform, after `push`, a function of the offset from one place."""
    grid = own_volume(result.fixed).grid
    points = grid.points()
    offsets = points - PLANTED
    pushed = points + push(offsets) * np.exp(-np.sum(offsets**2, -1, keepdims=True) / 250)
    before = vtk.vtkPoints()
    after = vtk.vtkPoints()
    before.SetData(numpy_support.numpy_to_vtk(pushed.reshape(-1, 3), deep=True))
    result.transform.GetTransformFromParent().TransformPoints(before, after)
    steps = numpy_support.vtk_to_numpy(after.GetData()).reshape(points.shape) - points
    ui.inspectedSelector.setCurrentNode(add_transform(PackedMapping(np.eye(4), (grid, steps.astype("f4"))), name))
    run(ui.inspectButton)


def brain_pictures(output):
    logic.register(*logic.loadExample("brains")[:2], show=False)  # so that the time on show is of a warm worker
    slicer.mrmlScene.Clear()
    logic.loadExample("brains")
    run(ui.applyButton)
    (result,) = logic.results()
    jump_to(VENTRICLES)
    save_window(output / "brain.png")

    inspect_spoiled(result, "Planted error", lambda _offsets: (8, 0, 0))
    ui.resultPages.setCurrentWidget(ui.placesPage)
    ui.placesTable.cellClicked(0, 0)
    save_window(output / "mend.png")

    ui.offCompareButton.click()
    slicer.util.resetSliceViews()
    save_views(output / "comparisons.png", comparisons(result), 3)

    inspect_spoiled(result, "Planted fold", lambda offsets: offsets * (-2.4, 0, 0))
    ui.resultPages.setCurrentWidget(ui.foldsSection)
    logic.show(logic.results()[-1], labels=False, jacobian=False, everywhere=True)
    ui.foldsTable.cellClicked(0, 0)
    save_window(output / "folds.png")


def cine_picture(output):
    logic.loadCineExample()
    run(ui.cineApplyButton)
    (result,) = logic.cineResults()
    result.browser.SetSelectedItemNumber(result.figures["cavity"]["end_systole"])
    ui.volumesPlotButton.click()
    save_window(output / "cine.png", "")


def main(output=ROOT / "Resources/Screenshots"):
    slicer.util.mainWindow().resize(*WINDOW)
    brain_pictures(Path(output))
    logic.restoreViews()
    slicer.mrmlScene.Clear()
    cine_picture(Path(output))
    slicer.util.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
