"""What `slicer.util.loadVolume`, `saveNode` and their kin call. Slicer's own logics and storage nodes do the work."""

import os
from pathlib import Path

import slicer
from PyQt5 import QtCore

VOLUME_OPTIONS = {"labelmap": 1, "center": 2, "singleFile": 4, "autoWindowLevel": 8, "discardOrientation": 16}


class IOManager(QtCore.QObject):
    """In place of qSlicerCoreIOManager."""

    _vtk_signals = ("fileSaved(qSlicerIO::IOProperties)",)
    fileSaved = QtCore.pyqtSignal(object)

    def loadNodes(self, file_type, properties, loaded, messages):
        path = os.fspath(properties["fileName"])
        if not Path(path).exists():
            return False
        if file_type == "SceneFile":
            return _load_scene(path, properties.get("clear", False), messages)
        node = READERS[file_type](path, properties)
        if node:
            loaded.AddItem(node)
        return bool(node)

    def fileWriterFileType(self, node):
        return node.GetClassName()

    def saveNodes(self, file_type, properties, messages):
        Path(properties["fileName"]).absolute().parent.mkdir(parents=True, exist_ok=True)
        if saved := bool((_save_scene if file_type == "SceneFile" else _save_node)(properties, messages)):
            self.fileSaved.emit(properties)
        return saved


def _save_scene(properties, messages):
    path = Path(properties["fileName"]).absolute()
    if path.suffix != ".mrb":
        raise NotImplementedError("the harness saves scenes as .mrb only")
    slicer.mrmlScene.SetRootDirectory(str(path.parent))
    return slicer.mrmlScene.WriteToMRB(str(path), None, messages)


def _save_node(properties, messages):
    node = slicer.mrmlScene.GetNodeByID(properties["nodeID"])
    node.AddDefaultStorageNode(str(Path(properties["fileName"]).absolute()))
    storage = node.GetStorageNode()
    storage.SetFileName(os.fspath(properties["fileName"]))  # a relative one counts from the scene's root directory
    storage.SetUseCompression(int(properties.get("useCompression", storage.GetUseCompression())))
    written = storage.WriteData(node)
    messages.AddMessages(storage.GetUserMessages())
    return written


def _load_scene(path, clear, messages):
    scene = slicer.mrmlScene
    if path.endswith(".mrb"):
        return scene.ReadFromMRB(path, clear, messages)
    scene.SetURL(path)
    return scene.Connect(messages) if clear else scene.Import(messages)


def _load_volume(path, properties):
    name = properties.get("name", Path(path).name.partition(".")[0])
    options = sum(bit for option, bit in VOLUME_OPTIONS.items() if properties.get(option))
    node = slicer.modules.volumes.logic().AddArchetypeVolume(path, name, options)
    if node and "colorNodeID" in properties:
        node.GetDisplayNode().SetAndObserveColorNodeID(properties["colorNodeID"])
    if node and properties.get("show", True):
        selection = slicer.app.applicationLogic().GetSelectionNode()
        select = selection.SetActiveLabelVolumeID if properties.get("labelmap") else selection.SetActiveVolumeID
        select(node.GetID())
        slicer.app.applicationLogic().PropagateVolumeSelection()
    return node


def _load_markups(path, _):
    node_ids = slicer.modules.markups.logic().LoadMarkups(path)
    return node_ids and slicer.mrmlScene.GetNodeByID(node_ids.split(",")[0])


READERS = {
    "ColorTableFile": lambda path, _: slicer.modules.colors.logic().LoadColorFile(path),
    "MarkupsFile": _load_markups,
    "ModelFile": lambda path, _: slicer.modules.models.logic().AddModel(path),
    "SegmentationFile": lambda path, _: slicer.modules.segmentations.logic().LoadSegmentationFromFile(path),
    "TransformFile": lambda path, _: slicer.modules.transforms.logic().AddTransform(path, slicer.mrmlScene),
    "VolumeFile": _load_volume,
}
