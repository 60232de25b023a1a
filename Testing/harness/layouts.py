"""The layout manager. Slicer's own layout node and logic decide which views exist, and which are on screen."""

from xml.etree import ElementTree

import slicer
import vtk

from harness.plot_views import qMRMLPlotWidget
from harness.slice_views import SliceWidget
from harness.three_d_views import ThreeDWidget


class LayoutManager:
    """In place of qSlicerLayoutManager. Every view has the same size, and table views are only nodes."""

    def __init__(self, application_logic):
        self._application_logic, self._scene = application_logic, application_logic.GetMRMLScene()
        self._slices, self._three_d, self._plots = {}, {}, {}
        application_logic.SetSliceLogics(vtk.vtkCollection())
        application_logic.SetViewLogics(vtk.vtkCollection())
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(self._scene)
        self._node = self._logic.GetLayoutNode()
        self._node.AddObserver(vtk.vtkCommand.ModifiedEvent, self._lay_out)
        self._scene.AddObserver(self._scene.EndBatchProcessEvent, self._lay_out, -1.0)
        self._scene.AddObserver(self._scene.NodeAddedEvent, _for_views(self._make_view))
        self._scene.AddObserver(self._scene.NodeRemovedEvent, _for_views(self._drop_view))
        self._lay_out()

    @property
    def layout(self):
        return self._node.GetViewArrangement()

    @property
    def threeDViewCount(self):
        return len(self._three_d)

    @property
    def plotViewCount(self):
        return len(self._plots)

    def setLayout(self, layout):
        if layout != self.layout:
            known = self._node.IsLayoutDescription(layout)
            self._node.RemoveAllMaximizedViewNodes()
            self._node.SetViewArrangement(layout if known else self._node.SlicerLayoutConventionalView)

    def layoutLogic(self):
        return self._logic

    def sliceViewNames(self):
        """Of every slice view that has been made, on screen or not. As in Slicer, not in the order of their making."""
        return tuple(sorted(self._slices))

    def sliceWidget(self, name):
        return self._slices.get(name)

    def threeDWidget(self, number):
        return dict(enumerate(self._three_d.values())).get(number)

    def plotWidget(self, number):
        return dict(enumerate(self._plots.values())).get(number)

    def viewWidget(self, node):
        kinds = {"vtkMRMLSliceNode": self._slices, "vtkMRMLViewNode": self._three_d, "vtkMRMLPlotViewNode": self._plots}
        return kinds[node.GetClassName()].get(node.GetLayoutName())

    def mrmlSliceLogics(self):
        return self._application_logic.GetSliceLogics()

    def resetSliceViews(self):
        for widget in self._slices.values():
            widget.sliceLogic().FitSliceToBackground()

    def _lay_out(self, *_):
        if self._scene.IsBatchProcessing():
            return
        description = ElementTree.fromstring(self._node.GetCurrentLayoutDescription() or "<layout/>")
        mapped = {(view.get("class"), view.get("singletontag")) for view in description.iter("view")}
        for node in [node for node in self._scene.GetNodes() if node.IsA("vtkMRMLAbstractViewNode")]:
            name = node.GetLayoutName()
            self._make_view(node)
            node.SetMappedInLayout((node.GetClassName(), name) in mapped)
            if node.IsA("vtkMRMLSliceNode") and node.IsMappedInLayout():
                self._slices[name]._fill_window()

    def _make_view(self, node):
        name = node.GetLayoutName()
        if node.IsA("vtkMRMLSliceNode") and name not in self._slices:
            self._slices[name] = SliceWidget(node, self._application_logic)
        if node.IsA("vtkMRMLViewNode") and name not in self._three_d:
            self._three_d[name] = ThreeDWidget(node, self._application_logic)
        if node.IsA("vtkMRMLPlotViewNode") and name not in self._plots:
            self._plots[name] = qMRMLPlotWidget(node)

    def _drop_view(self, node):
        if node.IsA("vtkMRMLSliceNode"):
            self._slices.pop(node.GetLayoutName())._close()


def _for_views(handler):
    @vtk.calldata_type(vtk.VTK_OBJECT)
    def observe(scene, _event, node):
        if node.IsA("vtkMRMLAbstractViewNode") and not scene.IsBatchProcessing():
            handler(node)

    return observe
