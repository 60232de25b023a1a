"""Make the pictures of the README and the manual: the panel beside Slicer's views, on two stripped IXI scans.

Usage: python Testing/run_in_slicer.py Testing/make_pictures.py [FOLDER_OF_IXI_SCANS [OUTPUT_FOLDER]]
"""

import sys
from pathlib import Path

import numpy as np
import qt
import slicer
from scipy import ndimage

from AttGANRegistrationLib.views.choices import OVERLAYS
from harness.example_pairs import load_brain_pair
from module import scene_samples
from module.helpers import choose, click_and_wait, grid_of, pick
from module.view_scenes import three_d_pixels

ROOT = Path(__file__).resolve().parents[1]
PANEL_WIDTH, CAPTION_HEIGHT, GAP = 440, 30, 4
FIELD_OF_VIEW_MM = 200
FOLD_OFFSET_MM = np.array([22, 20, 0])
CREDIT = (
    "Scans: IXI data set, brain-development.org/ixi-dataset (CC BY-SA 3.0). Labels: model-labelled (DLMUSE). "
    "Views drawn by Slicer's own libraries, and the panel with stand-in widgets, on the test harness."
)
panel = slicer.modules.attganregistration.widgetRepresentation()
ui, logic = panel.self().ui, panel.self().logic


def above_the_middle_of(labels):
    """A voxel at the height of the ventricles."""
    (box,) = ndimage.find_objects((slicer.util.arrayFromVolume(labels) > 0).astype(int))
    grid = grid_of(labels)
    centre = grid.index_to_world[:3] @ [*((part.start + part.stop) / 2 for part in box), 1] + (0, 0, 14)
    return grid.index_to_world[:3] @ [*np.rint(grid.index_of(centre)), 1]


def axial(centre=None):
    view = slicer.app.layoutManager().sliceWidget("Red")
    if centre is not None:
        width, height, _ = view.mrmlSliceNode().GetDimensions()
        view.mrmlSliceNode().SetFieldOfView(FIELD_OF_VIEW_MM * width / height, FIELD_OF_VIEW_MM, 1)
        view.mrmlSliceNode().JumpSliceByCentering(*centre)
    return view.sliceView().grab()


def only(result, **layers):
    logic.show(result, **{**dict.fromkeys(OVERLAYS, False), "everywhere": True, **layers})


def grab_panel(last=ui.resultSection):
    for _ in range(3):  # wrapped text settles its height in turns
        slicer.app.processEvents()
        panel.resize(PANEL_WIDTH, panel.heightForWidth(PANEL_WIDTH))
    return panel.grab().copy(0, 0, PANEL_WIDTH, last.mapTo(panel, last.rect.bottomLeft()).y() + 10)


def save(path, views, columns, beside=None, credit=CREDIT):
    size, left_edge = next(iter(views.values())).size(), beside.width() if beside else 0
    step_x, step_y = size.width() + GAP, size.height() + CAPTION_HEIGHT
    height = max(len(views) // columns * step_y, beside.height() if beside else 0)
    picture = qt.QPixmap(left_edge + columns * step_x, height + CAPTION_HEIGHT)
    picture.fill(panel.grab().toImage().pixelColor(0, 0))
    painter = qt.QPainter(picture)
    painter.drawText(qt.QRect(0, height, picture.width(), CAPTION_HEIGHT), qt.Qt.AlignCenter, credit)
    if beside:
        painter.drawPixmap(0, 0, beside)
    painter.setFont(qt.QFont("DejaVu Sans", 13))
    for index, (caption, view) in enumerate(views.items()):
        left, top = left_edge + index % columns * step_x, index // columns * step_y
        painter.drawText(qt.QRect(left, top, size.width(), CAPTION_HEIGHT), qt.Qt.AlignCenter, caption)
        painter.drawPixmap(left, top + CAPTION_HEIGHT, view)
    painter.end()
    if not picture.save(str(path)):
        sys.exit(f"{path} could not be written")


def registration_pictures(pair, output):
    slicer.util.setSliceViewerLayers(background=pair.moving, label=None)
    views, centre = (
        {"Moving, before": axial(above_the_middle_of(pair.moving_labels))},
        above_the_middle_of(pair.fixed_labels),
    )
    click_and_wait(ui, ui.applyButton)
    (result,) = logic.results()
    controls = grab_panel()
    for caption, layers in {
        "Warped volume": {},
        "Fixed": {"warped": False},
        "Deformation grid": {"grid": True},
        "Jacobian heatmap": {"jacobian": True},
        "Warped labels over the fixed ones": {"labels": True},
    }.items():
        only(result, **layers)
        views[caption] = axial(centre)
    save(output / "brain.png", views, 3, controls)

    views = {}
    for caption, layers in {
        "Colour overlay": {"compare": "overlay"},
        "Checkerboard": {"compare": "checkerboard"},
        "Difference": {"compare": "difference"},
        "Arrows": {"arrows": True},
        "Jacobian without the affine part": {"jacobian": True, "affine": False},
        "Inverse error": {"inverseError": True},
    }.items():
        only(result, **layers)
        views[caption] = axial(centre)
    save(output / "comparisons.png", views, 3)
    return result


def fold_picture(pair, result, output):
    """The registration's own transform, with a fold planted in it."""
    centre = above_the_middle_of(pair.fixed_labels) + FOLD_OFFSET_MM

    def folded(points):
        offset = points - centre
        turned = points - 2.4 * offset * (1, 0, 0) * np.exp(-np.sum(offset**2, -1, keepdims=True) / 200)
        return scene_samples.from_world(result.transform, turned)

    ui.inspectedSelector.setCurrentNode(scene_samples.add_grid_transform(folded, grid_of(pair.fixed), "Folded"))
    ui.inspectSection.collapsed, ui.viewsSection.collapsed = False, True
    click_and_wait(ui, ui.inspectButton)
    inspection, controls = logic.results()[-1], grab_panel()
    only(inspection, jacobian=True)
    views = {"A planted fold, in magenta": axial(centre - FOLD_OFFSET_MM)}
    only(inspection, grid=True)
    logic.showFold(inspection, 1)
    solid = np.ascontiguousarray(three_d_pixels(), np.uint8)
    image = qt.QImage(solid.tobytes(), solid.shape[1], solid.shape[0], 3 * solid.shape[1], qt.QImage.Format_RGB888)
    views |= {"In 3D": qt.QPixmap.fromImage(image), "After a click in the table: the lines cross": axial()}
    only(logic.repairFolds(inspection, show=False), grid=True)
    save(output / "folds.png", views | {"After Repair folds": axial()}, 2, controls)


def main(folder=ROOT.parent / "shared/data/train", output=ROOT / "Resources/Screenshots"):
    panel.setFixedWidth(PANEL_WIDTH)
    panel.show()
    pair = load_brain_pair(Path(folder))
    choose(ui, pair)
    ui.fixedLabelsSelector.setCurrentNode(pair.fixed_labels)
    pick(ui.presetComboBox, "brain")
    fold_picture(pair, registration_pictures(pair, Path(output)), Path(output))


if __name__ == "__main__":
    main(*sys.argv[1:])
