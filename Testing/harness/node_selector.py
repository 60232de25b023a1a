"""The node selector. Like the real one it adds and removes rows of a QComboBox, whose rules decide the choice."""

from functools import partial

import vtk
from PyQt5 import QtCore, QtWidgets

from harness.widgets import stored_property


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Lists nodes of the real scene.

    It chooses by itself, and says so with `currentNodeChanged`: the first node to enter a list without any row, a
    neighbour when the chosen node is removed, and "None" or the first node after any scene is imported or closed.
    """

    _vtk_signals = ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)")
    currentNodeChanged = QtCore.pyqtSignal(object)
    nodeActivated = QtCore.pyqtSignal(object)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._attributes, self._watched = None, {}, {}
        self._list = QtWidgets.QComboBox()
        self._list.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self._list.currentTextChanged.connect(self._announce)  # so renaming the chosen node announces it again
        self._list.activated.connect(lambda _row: self.nodeActivated.emit(self.currentNode()))
        QtWidgets.QHBoxLayout(self).addWidget(self._list)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.setEnabled(False)

    def setMRMLScene(self, scene):
        if scene is self._scene:
            return
        self._scene = scene
        observers = [
            scene.AddObserver(scene.NodeAddedEvent, _with_node(self._add), 10.0),
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _with_node(self._remove), -10.0),
            *(scene.AddObserver(event, self._list_afresh) for event in (scene.EndCloseEvent, scene.EndImportEvent)),
        ]
        self.destroyed.connect(partial(_stop_observing, scene, observers, self._watched))
        with QtCore.QSignalBlocker(self._list):
            if self.noneEnabled:
                self._list.addItem(self.noneDisplay)
            self._update_rows()
            chosen = self._list.currentIndex()
            if self.addEnabled or self.removeEnabled or self.renameEnabled:
                self._list.insertSeparator(self._list.count())  # stands for the rows that create, rename and delete
            self._list.setCurrentIndex(chosen)
        self.setEnabled(True)

    def addAttribute(self, node_type, name, value=None):
        if node_type in self.nodeTypes:  # for any other type the real one does nothing either
            self._attributes[node_type] = name, value
            self._update_rows()

    def nodeCount(self):
        return len(self._listed())

    def currentNode(self):
        return self._scene.GetNodeByID(self._list.currentData()) if self._list.currentData() else None

    def setCurrentNode(self, node):
        self.setCurrentNodeID(node.GetID() if node else "")

    def setCurrentNodeID(self, node_id):
        if node_id not in self._listed():
            self._list.setCurrentIndex(0 if self.noneEnabled else -1)
        elif node_id != self._list.currentData():
            self._list.setCurrentIndex(self._list.findData(node_id))
            self.nodeActivated.emit(self.currentNode())

    def _listed(self):
        return [node_id for row in range(self._list.count()) if (node_id := self._list.itemData(row))]

    def _matching_type(self, node):
        if node.GetHideFromEditors() and not self.showHidden:
            return None
        if not self.showChildNodeTypes:
            return node.GetClassName() if node.GetClassName() in self.nodeTypes else None
        if any(map(node.IsA, self.hideChildNodeTypes)):
            return None
        return next(filter(node.IsA, self.nodeTypes or ["vtkMRMLNode"]), None)

    def _has_attribute(self, node, node_type):
        name, value = self._attributes.get(node_type, (None, None))
        return name is None or (node.GetAttribute(name) is not None and value in (None, node.GetAttribute(name)))

    def _update_rows(self):
        listed, types = self._listed(), self.nodeTypes or ["vtkMRMLNode"]
        wanted = {node.GetID(): node for node in _nodes_of(self._scene, types) if self._watch(node)}
        for node_id in listed:
            if node_id not in wanted:
                self._remove_row(node_id)
        for row, (node_id, node) in enumerate(wanted.items(), int(self.noneEnabled)):
            if self._list.findData(node_id) < 0:
                self._list.insertItem(row, node.GetName(), node_id)

    def _watch(self, node):
        """Says whether it belongs in the list."""
        node_type = self._matching_type(node)
        if node_type and node.GetID() not in self._watched:
            self._watched[node.GetID()] = node, node.AddObserver(vtk.vtkCommand.ModifiedEvent, self._follow)
        return bool(node_type) and self._has_attribute(node, node_type)

    def _add(self, node):
        """It is the scene's last node."""
        if not self._scene.IsImporting() and self._watch(node) and self._list.findData(node.GetID()) < 0:
            self._list.insertItem(int(self.noneEnabled) + self.nodeCount(), node.GetName(), node.GetID())

    def _follow(self, node, _event):
        row = self._list.findData(node.GetID())
        if row >= 0 and self._list.itemText(row) != node.GetName():
            self._list.setItemText(row, node.GetName())
        if self._attributes and not (self._scene.IsImporting() or self._scene.IsClosing()):
            had_no_row = not self._list.count()
            with QtCore.QSignalBlocker(self._list if had_no_row else None):
                self._update_rows()
                if had_no_row:  # the real one does not choose a node that enters in this way
                    self._list.setCurrentIndex(-1)

    def _remove(self, node):
        if node.GetID() in self._watched and not self._scene.IsClosing():
            node.RemoveObserver(self._watched.pop(node.GetID())[1])
            self._remove_row(node.GetID())

    def _remove_row(self, node_id):
        if node_id in self._listed():
            self._list.removeItem(self._list.findData(node_id))
            self._leave_separator()

    def _list_afresh(self, *_):
        _stop_observing(self._scene, (), self._watched)
        self._list.model().removeRows(int(self.noneEnabled), self.nodeCount())
        self._leave_separator()
        self._update_rows()

    def _leave_separator(self):
        if self.currentNode() is None:
            self.setCurrentNode(None)

    def _announce(self, _text):
        if self.currentNode() or self._list.currentIndex() == (0 if self.noneEnabled else -1):
            self.currentNodeChanged.emit(self.currentNode())
        elif self._listed():
            self.setCurrentNodeID(self._listed()[-1])

    def _require_no_scene(self):
        if self._scene:
            raise NotImplementedError("the harness takes this property only before the scene is set")

    currentNodeID = QtCore.pyqtProperty(str, lambda self: self._list.currentData() or "", setCurrentNodeID)
    nodeTypes = stored_property("QStringList", "nodeTypes", [], _update_rows)
    showChildNodeTypes = stored_property(bool, "showChildNodeTypes", True, _update_rows)
    hideChildNodeTypes = stored_property("QStringList", "hideChildNodeTypes", [], _update_rows)
    showHidden = stored_property(bool, "showHidden", False, _update_rows)
    noneEnabled = stored_property(bool, "noneEnabled", False, _require_no_scene)
    noneDisplay = stored_property(str, "noneDisplay", "None", _require_no_scene)
    addEnabled = stored_property(bool, "addEnabled", True, _require_no_scene)
    removeEnabled = stored_property(bool, "removeEnabled", True, _require_no_scene)
    renameEnabled = stored_property(bool, "renameEnabled", False, _require_no_scene)
    selectNodeUponCreation = stored_property(bool, "selectNodeUponCreation", True)  # of nodes made in its own menu


def _nodes_of(scene, types):
    """In the scene's order. Wrapping all the other nodes for Python too would be slow."""
    if scene is None:
        return []
    counts = {kind: scene.GetNumberOfNodesByClass(kind) for kind in types}
    nodes = {scene.GetNthNodeByClass(number, kind) for kind, count in counts.items() for number in range(count)}
    return sorted(nodes, key=scene.IsNodePresent)


def _stop_observing(scene, observers, watched_nodes, *_):
    for observed, observer in (*((scene, observer) for observer in observers), *watched_nodes.values()):
        observed.RemoveObserver(observer)
    watched_nodes.clear()


def _with_node(handler):
    return vtk.calldata_type(vtk.VTK_OBJECT)(lambda _scene, _event, node: handler(node))
