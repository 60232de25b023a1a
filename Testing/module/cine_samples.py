"""The fake worker's beating heart, in each form that Slicer's DICOM plugins give a cine."""

import sys

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from attgan.geometry import Grid
from attgan.heart.analysis import analyse
from attgan.heart.phantom import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE
from module.fake_worker import beating_heart
from module.helpers import oblique_grid

HEART = beating_heart()
FRAMES, TIMES, ED, ES = HEART.cine.frames, HEART.cine.times, HEART.end_diastole, HEART.end_systole
ENGINE = analyse(HEART.cine, HEART.motion(ED), {ED: HEART.outlines[ED]}, HEART.roles)  # without Slicer in between
CAVITY_ML = next(it["volumes_ml"] for it in ENGINE.figures["structures"] if it["role"] == "cavity")
GRID = oblique_grid(HEART.cine.grid.shape, (2.4, 2.4, 10), (25, -35, 15))
LONG_GRID = oblique_grid(GRID.shape, (2.4, 2.4, 20), (25, -35, 15))  # its slices reach from the base to the apex
VOXEL_ML = 2.4 * 2.4 * 10 / 1000
NAMES = {CAVITY: "Blood <i>", MYOCARDIUM: 'Wall "é"', RIGHT_VENTRICLE: "=RV"}
COLORS = {CAVITY: (1, 0, 0), MYOCARDIUM: (1, 1, 0), RIGHT_VENTRICLE: (0, 0, 1)}
ROLES = {"cavity": NAMES[CAVITY], "myocardium": NAMES[MYOCARDIUM], "rightVentricle": NAMES[RIGHT_VENTRICLE]}
TERMINOLOGY = "Segmentation category and type - 3D Slicer General Anatomy list~SCT^1^Tissue~SCT^87878005^LV~^^~~^^~^^"


def labels_at(frame):
    return HEART.outlines[frame][0].array


def volume(array, grid, node=None):
    node = node or slicer.vtkMRMLScalarVolumeNode()
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(grid.ijk_to_ras))
    image = vtk.vtkImageData()
    image.SetDimensions(array.shape[2::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(array.reshape(-1, *array.shape[3:]), deep=True))
    node.SetAndObserveImageData(image)
    return node


def add_sequence(name, nodes_by_index, index_name="time", unit="ms", browse=True):
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
    sequence.SetIndexName(index_name)
    sequence.SetIndexUnit(unit)
    for value, node in nodes_by_index.items():
        sequence.SetDataNodeAtValue(node, str(value))
    if browse:
        slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode").AddSynchronizedSequenceNode(sequence)
    return sequence


def browser_of(sequence):
    return slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(sequence)


def proxy_of(sequence):
    return browser_of(sequence).GetProxyNode(sequence)


def add_cine(name="heart", grid=GRID, shown=ED, frames=FRAMES, times=TIMES):
    """As from a .seq.nrrd file."""
    sequence = add_sequence(name, {f"{time:.3f}": volume(it, grid) for time, it in zip(times, frames, strict=True)})
    browser_of(sequence).SetSelectedItemNumber(shown)
    return sequence


def describe_frames(node, times=TIMES):
    node.SetAttribute("MultiVolume.NumberOfFrames", str(len(times)))
    node.SetAttribute("MultiVolume.FrameLabels", ",".join(map(str, times)))
    node.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagUnits", "ms")
    return node


def add_imported_sequence(name="heart", slices=slice(0, 3), times=TIMES):
    """As MultiVolumeImporter loads one: its index counts frames and has no name, and it saves changes."""
    grid = GRID.part(np.array([slices.start, 0, 0]), np.array([slices.stop, *GRID.shape[1:]]))
    sequence = add_sequence(name, {n: volume(frame[slices], grid) for n, frame in enumerate(FRAMES)}, "", "")
    browser_of(sequence).SetSaveChanges(sequence, True)
    browser_of(sequence).SetOverwriteProxyName(sequence, True)
    browser_of(sequence).SetSelectedItemNumber(ED)
    return describe_frames(sequence, times)


def add_multivolume():
    """The wheel lacks the class. This has its voxels and attributes, and its display node's one further getter."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "heart")
    volume(np.ascontiguousarray(np.moveaxis(FRAMES, 0, -1)), GRID, node).CreateDefaultDisplayNodes()
    node.GetDisplayNode().GetFrameComponent = lambda: ED
    return describe_frames(node)


def add_flat_sequence(dropped=()):
    """As the image sequence plugin loads one. Slices come from the top, each at a heart rate of its own."""
    nodes, shown = {}, 0
    for number, (k, phase) in enumerate((k, phase) for k in (2, 1, 0) for phase in range(len(TIMES))):
        matrix = GRID.part(np.array([k, 0, 0]), np.array([k + 1, 64, 64])).index_to_world * (0.8, 1, 1, 1)
        if number not in dropped:
            nodes[number + 1] = volume(FRAMES[phase, k : k + 1], Grid((1, 64, 64), matrix))
            nodes[number + 1].SetAttribute("DICOM.triggerTime", str(TIMES[phase] * (0.8 + 0.2 * k)))
            shown = len(nodes) - 1 if (k, phase) == (1, ED) else shown
    sequence = add_sequence("heart", nodes, "instance number", "")
    browser_of(sequence).SetSelectedItemNumber(shown)
    return sequence


def add_sequence_for_each_slice():
    return [add_imported_sequence(f"slice {k}", slice(k, k + 1), TIMES * (0.8 + 0.2 * k)) for k in (1, 2, 0)]


def add_label_map(frame=ED, grid=GRID, array=None):
    array = labels_at(frame) if array is None else array
    return slicer.util.addVolumeFromArray(array, grid.ijk_to_ras, "labels", "vtkMRMLLabelMapVolumeNode")


def add_segmentation(frame=ED, grid=GRID, values=tuple(NAMES)):
    node, like = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "drawn"), add_label_map(frame, grid)
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(like)
    for number, value in enumerate(values):
        key = node.GetSegmentation().AddEmptySegment(f"Segment_{number}", NAMES[value], COLORS[value])
        slicer.util.updateSegmentBinaryLabelmapFromArray((labels_at(frame) == value).astype("u1"), node, key, like)
        node.GetSegmentation().GetSegment(key).SetTerminology(TERMINOLOGY)
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    slicer.mrmlScene.RemoveNode(like)
    return node


def mask_shown(result, key="Segment_0"):
    return slicer.util.arrayFromSegmentBinaryLabelmap(result.proxy(result.segmentations), key, proxy_of(result.cine))


def erase_slice(result, frame, k=0, key="Segment_0"):
    """As the Segment Editor would. Returns the millilitres that went."""
    result.browser.SetSelectedItemNumber(frame)
    mask = mask_shown(result, key)
    erased, mask[k] = mask[k].sum() * VOXEL_ML, 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        mask, result.proxy(result.segmentations), key, proxy_of(result.cine)
    )
    return erased


def column(table, title):
    return slicer.util.arrayFromTableColumn(table, title).copy()


def reopen(folder, capfd):
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(folder / "scene.mrb"))
    # Slicer logs this line for any oblique view that it loads, and then restores the view. Other errors still count.
    lines = capfd.readouterr().err.splitlines(keepends=True)
    sys.stderr.writelines(line for line in lines if "invalid orientation preset name: Reformat" not in line)
