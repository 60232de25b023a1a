"""Slicer's real scene, with the logics of the core modules."""

import colorsys

import slicer

from harness import subject_hierarchy

MODULE_LOGICS = {
    "Colors": slicer.vtkSlicerColorLogic,
    "Data": slicer.vtkSlicerDataModuleLogic,  # it removes a deleted node's display and storage nodes
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Models": slicer.vtkSlicerModelsLogic,
    "Plots": slicer.vtkSlicerPlotsLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Sequences": slicer.vtkSlicerSequencesLogic,
    "SubjectHierarchy": slicer.vtkSlicerSubjectHierarchyModuleLogic,
    "Tables": slicer.vtkSlicerTablesLogic,
    "Texts": slicer.vtkSlicerTextsLogic,
    "Transforms": slicer.vtkSlicerTransformLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
}


def create_scene(home):
    """Return the scene, the application logic and the module logics by name. `home` takes every scratch file."""
    scene = slicer.vtkMRMLScene()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    layers = slicer.vtkMRMLSliceCompositeNode()
    layers.SetClipToBackgroundVolume(True)  # as in Slicer 5.12.3; the wheel has it off
    scene.AddDefaultNode(layers)
    _give_cache(scene, home / "cache")
    _write_label_colors(home / "share" / "ColorFiles")
    (home / "temp").mkdir()

    application = slicer.vtkSlicerApplicationLogic()
    application.SetHomeDirectory(str(home))
    application.SetShareDirectory("share")
    application.SetTemporaryPath(str(home / "temp"))
    application.SetMRMLScene(scene)
    scene.AddNode(slicer.vtkMRMLCrosshairNode())

    logics = {name: create() for name, create in MODULE_LOGICS.items()}
    application.SetColorLogic(logics["Colors"])
    for name, logic in logics.items():
        application.SetModuleLogic(name, logic)
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
    logics["Colors"].AddDefaultColorNodes()
    subject_hierarchy.follow(scene)
    return scene, application, logics


def _give_cache(scene, folder):
    """An .mrb file is unpacked into the cache."""
    cache = slicer.vtkCacheManager()
    cache.SetRemoteCacheDirectory(str(folder))
    transfers = slicer.vtkDataIOManager()
    transfers.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(transfers)


def _write_label_colors(folder):
    """The wheel lacks the colour files that label maps get by default. These have the same names, and other colours."""
    lines = ["0 background 0 0 0 0"]
    for label in range(1, 256):
        red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(label * 0.382 % 1, 0.55, 0.95))
        lines.append(f"{label} {label} {red} {green} {blue} 255")
    folder.mkdir(parents=True)
    for name in ("GenericColors.txt", "GenericAnatomyColors.txt"):
        (folder / name).write_text("\n".join(lines) + "\n")
