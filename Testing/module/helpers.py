"""What the module's tests share besides fixtures."""

import html
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import slicer
import vtk
from scipy import ndimage
from scipy.spatial.transform import Rotation
from vtk.util.numpy_support import vtk_to_numpy

from attgan.geometry import Grid, Volume
from attgan.job import Inputs

LABEL_CENTRES = {3: (14, 0, 0), 17: (-14, 4, 0), 2035: (0, -18, 2)}


def oblique_grid(shape, spacing, degrees):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    matrix[:3, 3] = -matrix[:3, :3] @ (np.array(shape[::-1]) - 1) / 2
    return Grid.from_ijk(shape, matrix)


def small_inputs():
    """A striped ball on two unlike oblique grids, one of them left-handed."""

    def ball(grid):
        points = grid.points()
        inside = np.clip((30 - np.linalg.norm(points, axis=-1)) / 4, 0, 1)
        return Volume((inside * (100 + 40 * np.sin(points[..., 0] / 4 + points[..., 1] / 6))).astype("f4"), grid)

    def labels(grid):
        array = np.zeros(grid.shape, np.int16)
        for value, centre in LABEL_CENTRES.items():
            array[np.linalg.norm(grid.points() - centre, axis=-1) < 8] = value
        return Volume(array, grid)

    fixed = oblique_grid((30, 40, 44), (-2, 2.2, 2.6), (8, -5, 20))
    moving = oblique_grid((34, 46, 42), (2.1, 1.9, 2.4), (-6, 4, -12))
    return Inputs(ball(fixed), ball(moving), labels(moving), labels(fixed))


def wait_until(condition):
    """The limit only turns a hang into a failure."""
    limit = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < limit, "it never happened"
        slicer.app.processEvents()
        time.sleep(0.01)


def choose(ui, pair):
    ui.fixedSelector.setCurrentNode(pair.fixed)
    ui.movingSelector.setCurrentNode(pair.moving)
    ui.movingLabelsSelector.setCurrentNode(pair.moving_labels)


def apply_and_wait(ui):
    ui.applyButton.click()
    wait_until(lambda: not ui.cancelButton.enabled)


def figures_in(label):
    """The rows of the panel's table of main figures."""
    cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", label.text)]
    return dict(zip(cells[::2], cells[1::2], strict=True))


def is_offered(ui, page):
    return ui.resultPages.isTabVisible(ui.resultPages.indexOf(page))


def scene_state():
    """The nodes, and what each slice view shows."""
    shown = [
        (layers.GetBackgroundVolumeID(), layers.GetForegroundVolumeID(), layers.GetLabelVolumeID())
        for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    ]
    return {node.GetID() for node in slicer.mrmlScene.GetNodes()}, shown


def job_folders():
    return list(Path(slicer.app.temporaryPath).glob("attgan-*"))


def rendered_pixels(view):
    """What a view shows, shaped [row, column, RGB] with the top row first."""
    view.forceRender()
    capture = vtk.vtkWindowToImageFilter()
    capture.SetInput(view.renderWindow())
    capture.ReadFrontBufferOff()
    capture.Update()
    width, height, _ = capture.GetOutput().GetDimensions()
    return vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].astype(int)


def pixels(view="Red"):
    return rendered_pixels(slicer.app.layoutManager().sliceWidget(view).sliceView())


def values_under_pixels(node, view="Red"):
    """The value of a volume at each pixel of `pixels(view)`; NaN outside the volume."""
    slice_node = slicer.app.layoutManager().sliceWidget(view).mrmlSliceNode()
    width, height, _ = slice_node.GetDimensions()
    rows, columns = np.indices((height, width))
    on_screen = np.stack([columns, height - 1 - rows, 0 * rows, 1 + 0 * rows], -1)
    to_index = grid_of(node).world_to_index @ slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS())
    index = np.moveaxis(on_screen @ to_index[:3].T, -1, 0) + 1e-6  # VTK rounds a tie between voxels up
    array = slicer.util.arrayFromVolume(node).astype(float)
    return ndimage.map_coordinates(array, index, order=0 if node.IsA("vtkMRMLLabelMapVolumeNode") else 1, cval=np.nan)


def grid_of(node):
    matrix = slicer.util.vtkMatrixFromArray(np.eye(4))
    node.GetIJKToRASMatrix(matrix)
    return Grid.from_ijk(slicer.util.arrayFromVolume(node).shape, slicer.util.arrayFromVTKMatrix(matrix))


def through(transform, points):
    return np.array([transform.TransformPoint(point) for point in points])


def resampled_by_slicer(node, transform, reference):
    """Puts `node` under `transform`, in place of any parent, and resamples it with Slicer's own code."""
    node.SetAndObserveTransformNodeID(transform.GetID())
    return slicer.util.arrayFromVolume(slicer.vtkSlicerVolumesLogic.ResampleVolumeToReferenceVolume(node, reference))


def run_in_slicer(script, *arguments):
    runner = Path(__file__).parents[1] / "run_in_slicer.py"
    return subprocess.run([sys.executable, runner, script, *arguments], capture_output=True, text=True, check=False)


def folder_names():
    tree, items = slicer.mrmlScene.GetSubjectHierarchyNode(), []
    tree.GetItemChildren(tree.GetSceneItemID(), items)
    return [tree.GetItemName(item) for item in items if tree.GetItemLevel(item) == "Folder"]


def names_in_folder(result):
    tree, items = slicer.mrmlScene.GetSubjectHierarchyNode(), []
    tree.GetItemChildren(result.folder, items)
    return {tree.GetItemName(item) for item in items}


def pick(box, value):
    assert box.findData(value) >= 0
    box.currentIndex = box.findData(value)


def click_and_wait(ui, button):
    assert button.enabled
    button.click()
    wait_until(lambda: not ui.cancelButton.enabled)
