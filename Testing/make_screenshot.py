"""Make the README's picture: the panel beside Slicer's slice views, after Apply on two stripped IXI scans.

Usage: python Testing/run_in_slicer.py Testing/make_screenshot.py [FOLDER_OF_IXI_SCANS [PICTURE]]
"""

import sys
from pathlib import Path

import numpy as np
import qt
import slicer
from scipy import ndimage

from AttGANRegistrationLib.parameters import Parameters
from harness.example_pairs import load_brain_pair
from module.helpers import apply_and_wait, choose, grid_of
from module.view_checks import PARTS, show_only

ROOT = Path(__file__).resolve().parents[1]
PANEL_WIDTH, PANEL_HEIGHT, CAPTION_HEIGHT, GAP = 440, 800, 30, 4
FIELD_OF_VIEW_MM = 200
CREDIT = (
    "Scans: IXI data set, brain-development.org/ixi-dataset\n(CC BY-SA 3.0). Labels: model-labelled (DLMUSE).\n\n"
    "Slices drawn by Slicer's own libraries, on the test harness."
)


def frame_the_brain(labels):
    """Zoom the axial view in on the brain, at the height of the ventricles."""
    (box,) = ndimage.find_objects((slicer.util.arrayFromVolume(labels) > 0).astype(int))
    middle = [(part.start + part.stop) / 2 for part in box]
    centre = grid_of(labels).index_to_world[:3] @ [*middle, 1]
    view = slicer.app.layoutManager().sliceWidget("Red")
    width, height, _ = view.mrmlSliceNode().GetDimensions()
    view.mrmlSliceNode().SetFieldOfView(FIELD_OF_VIEW_MM * width / height, FIELD_OF_VIEW_MM, 1)
    view.mrmlSliceNode().JumpSliceByCentering(*(centre + np.array([0, 0, 14])))
    view.sliceLogic().SnapSliceOffsetToIJK()


def grab_view():
    return slicer.app.layoutManager().sliceWidget("Red").sliceView().grab()


def register_and_grab(folder):
    """The picture of the panel, and those of the views by caption."""
    panel = slicer.modules.attganregistration.widgetRepresentation()
    ui = panel.self().ui
    panel.setFixedWidth(PANEL_WIDTH)
    panel.show()
    pair = load_brain_pair(folder)
    choose(ui, pair)
    ui.presetComboBox.currentText = "brain"
    apply_and_wait(ui)
    if Parameters(panel.self().logic.getParameterNode()).result is None:
        sys.exit(ui.statusLabel.text)

    ui.everywhereCheckBox.checked = True
    show_only(ui, "Red")
    slicer.util.setSliceViewerLayers(background=pair.moving)
    frame_the_brain(pair.moving_labels)
    views = {"Moving, before": grab_view()}
    frame_the_brain(pair.fixed_labels)
    for caption, parts in {
        "Warped volume": ["warped"],
        "Fixed": [],
        "Deformation grid": ["warped", "grid"],
        "Jacobian heatmap": ["warped", "jacobian"],
        "Warped labels": ["warped", "labels"],
    }.items():
        show_only(ui, "Red", *parts)
        views[caption] = grab_view()
    ui.everywhereCheckBox.checked = False
    show_only(ui, "Red", *PARTS)
    panel.resize(PANEL_WIDTH, PANEL_HEIGHT)
    slicer.app.processEvents()
    return panel.grab(), views


def compose(panel, views):
    size = next(iter(views.values())).size()
    step_x, step_y = size.width() + GAP, size.height() + CAPTION_HEIGHT
    picture = qt.QPixmap(PANEL_WIDTH + 3 * step_x, 2 * step_y + GAP)
    picture.fill(panel.toImage().pixelColor(0, 0))
    painter = qt.QPainter(picture)
    painter.drawPixmap(0, 0, panel)
    painter.drawText(
        picture.rect().adjusted(20, 0, -3 * step_x - 20, -16), qt.Qt.AlignBottom | qt.Qt.TextWordWrap, CREDIT
    )
    painter.setFont(qt.QFont("DejaVu Sans", 13))
    for index, (caption, view) in enumerate(views.items()):
        left, top = PANEL_WIDTH + index % 3 * step_x, index // 3 * step_y
        painter.drawText(qt.QRect(left, top, size.width(), CAPTION_HEIGHT), qt.Qt.AlignCenter, caption)
        painter.drawPixmap(left, top + CAPTION_HEIGHT, view)
    painter.end()
    return picture


def main(folder=ROOT.parent / "shared/data/train", path=ROOT / "Resources/Screenshots/brain.png"):
    Path(path).parent.mkdir(exist_ok=True)
    if not compose(*register_and_grab(Path(folder))).save(str(path)):
        sys.exit(f"{path} could not be written")


if __name__ == "__main__":
    main(*sys.argv[1:])
