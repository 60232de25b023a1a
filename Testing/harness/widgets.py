"""The Slicer and CTK widgets that the panel uses. Every public name here is one that the real class has."""

from PyQt5 import QtCore, QtWidgets


def plain_property(kind, name, default):
    """A Qt property that only stores its value, and its setter."""

    def write(self, value):
        vars(self)[f"_{name}"] = value

    return QtCore.pyqtProperty(kind, lambda self: vars(self).get(f"_{name}", default), write), write


class qMRMLWidget(QtWidgets.QWidget):
    _vtk_signals = ("mrmlSceneChanged(vtkMRMLScene*)",)
    mrmlSceneChanged = QtCore.pyqtSignal(object)

    def setMRMLScene(self, scene):
        self.mrmlSceneChanged.emit(scene)


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    """Drawn as a group box, and always open."""

    def setText(self, text):
        self.setTitle(text)

    text = QtCore.pyqtProperty(str, QtWidgets.QGroupBox.title, setText)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Lists nodes of the real scene. Set its properties before its scene."""

    _vtk_signals = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = QtCore.pyqtSignal(object)

    nodeTypes, setNodeTypes = plain_property("QStringList", "nodeTypes", [])
    showChildNodeTypes, setShowChildNodeTypes = plain_property(bool, "showChildNodeTypes", True)
    noneEnabled, setNoneEnabled = plain_property(bool, "noneEnabled", False)
    noneDisplay, setNoneDisplay = plain_property(str, "noneDisplay", "None")
    addEnabled, setAddEnabled = plain_property(bool, "addEnabled", True)
    removeEnabled, setRemoveEnabled = plain_property(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._announced = None, None
        self._list = QtWidgets.QComboBox()
        self._list.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self._list.currentIndexChanged.connect(self._announce)
        QtWidgets.QHBoxLayout(self).addWidget(self._list)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.setEnabled(False)

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            scene.AddObserver(event, self._list_nodes, 1.0)
        self._list_nodes()
        self.setEnabled(True)

    @QtCore.pyqtProperty(str)
    def currentNodeID(self):
        return self._list.currentData() or ""

    def currentNode(self):
        return self._scene.GetNodeByID(self.currentNodeID) if self.currentNodeID else None

    def setCurrentNode(self, node):
        self.setCurrentNodeID(node.GetID() if node else "")

    def setCurrentNodeID(self, node_id):
        self._list.setCurrentIndex(max(self._list.findData(node_id), 0 if self.noneEnabled else -1))

    def _offers(self, node):
        if self.showChildNodeTypes:
            return any(node.IsA(kind) for kind in self.nodeTypes)
        return node.GetClassName() in self.nodeTypes

    def _list_nodes(self, *_):
        chosen = self.currentNodeID
        with QtCore.QSignalBlocker(self._list):
            self._list.clear()
            if self.noneEnabled:
                self._list.addItem(self.noneDisplay, "")
            for node in self._scene.GetNodes():
                if self._offers(node) and not node.GetHideFromEditors():
                    self._list.addItem(node.GetName(), node.GetID())
            # When the chosen node goes, the real list moves on to another node, not to "None".
            index = self._list.findData(chosen)
            self._list.setCurrentIndex(index if index >= 0 else self._list.count() - 1)
        self._announce()

    def _announce(self, *_):
        if self.currentNodeID != self._announced:
            self._announced = self.currentNodeID
            self.currentNodeChanged.emit(self.currentNode())
