"""Make the picture of docs/how-to/cine.md: the panel beside Slicer's views, on a Sunnybrook cine.

Usage: python Testing/run_in_slicer.py Testing/make_cine_picture.py [FOLDER_OF_CINES [OUTPUT_FOLDER]]
"""

import sys
from pathlib import Path

import numpy as np
import qt
import slicer
import vtk

from attgan.io import read_cine
from AttGANRegistrationLib.cine.sequences import add_cine
from harness.rendering import VIEW_SIZE
from make_pictures import PANEL_WIDTH, ROOT, grab_panel, logic, panel, save, ui
from module.helpers import click_and_wait, pick

CREDIT = (
    "Cine and end-diastolic contours: Sunnybrook Cardiac Data (CC0; Radau et al., MIDAS Journal 2009). "
    "Drawn on the test harness, with stand-in widgets and plot view."
)
CASE, END_DIASTOLE = "scd1", 18


def add_outlines(path):
    labels, drawn = slicer.util.loadLabelVolume(path), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    slicer.modules.segmentations.logic().ImportLabelmapToSegmentationNode(labels, drawn)
    drawn.SetName("My outlines")
    segment = drawn.GetSegmentation().GetNthSegment(0)
    segment.SetName("LV")
    segment.SetColor(1, 0.2, 0.1)
    return drawn


def plot_of(chart_node):
    """The harness has no plot view, so the chart's nodes go straight to the VTK chart that Slicer's view wraps."""
    actor, chart, renderer = vtk.vtkContextActor(), vtk.vtkChartXY(), vtk.vtkRenderer()
    actor.GetScene().AddItem(chart)
    actor.GetScene().SetRenderer(renderer)
    renderer.AddActor(actor)
    renderer.SetBackground(1, 1, 1)
    for number in range(chart_node.GetNumberOfPlotSeriesNodes()):
        series, line = chart_node.GetNthPlotSeriesNode(number), chart.AddPlot(chart.LINE)
        line.SetInputData(series.GetTableNode().GetTable(), series.GetXColumnName(), series.GetYColumnName())
        line.SetColorF(*series.GetColor())
        line.SetMarkerStyle(line.CIRCLE)
    for side, title in (
        (vtk.vtkAxis.BOTTOM, chart_node.GetXAxisTitle()),
        (vtk.vtkAxis.LEFT, chart_node.GetYAxisTitle()),
    ):
        chart.GetAxis(side).SetTitle(title)
    window, shot = vtk.vtkEGLRenderWindow(), vtk.vtkWindowToImageFilter()
    window.AddRenderer(renderer)
    window.SetSize(*VIEW_SIZE)
    window.SetOffScreenRendering(True)
    window.Render()
    shot.SetInput(window)
    shot.Update()
    rgb = np.array(shot.GetOutput().GetPointData().GetScalars()).reshape(*VIEW_SIZE[::-1], 3)[::-1]
    return qt.QPixmap.fromImage(qt.QImage(rgb.tobytes(), *VIEW_SIZE, 3 * VIEW_SIZE[0], qt.QImage.Format_RGB888).copy())


def main(folder=ROOT.parent / "shared/data/cine", output=ROOT / "Resources/Screenshots"):
    panel.setFixedWidth(PANEL_WIDTH)
    panel.show()
    ui.tabs.currentIndex = 1
    ui.cineSelector.setCurrentNode(add_cine(read_cine(Path(folder) / f"{CASE}.nii.gz"), "Short axis", END_DIASTOLE))
    ui.cineLabelsSelector.setCurrentNode(drawn := add_outlines(Path(folder) / f"{CASE}_ed_labels.nii.gz"))
    pick(ui.cavityComboBox, drawn.GetSegmentation().GetNthSegmentID(0))
    click_and_wait(ui, ui.cineApplyButton)
    (result,), controls = logic.cineResults(), grab_panel(ui.cineResultSection)
    result.browser.SetSelectedItemNumber(result.figures["cavity"]["end_systole"])
    captions = {"Red": "The outline, carried to end-systole", "Green": "Grid", "Yellow": "Heatmap"}
    views = {text: slicer.app.layoutManager().sliceWidget(name).sliceView().grab() for name, text in captions.items()}
    save(Path(output) / "cine.png", views | {"Volume curve": plot_of(result.plots["volumes"])}, 2, controls, CREDIT)


if __name__ == "__main__":
    main(*sys.argv[1:])
