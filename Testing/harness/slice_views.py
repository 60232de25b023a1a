"""A slice view, drawn off screen by Slicer's slice logic and displayable managers."""

import slicer
import vtk

from harness.layer_selectors import add_layer_selectors
from harness.rendering import View, ViewWidget, factory_with
from harness.sizes import VIEW_SIZE
from harness.slice_controller import qMRMLSliceControllerWidget

DISPLAYABLE_MANAGERS = (
    "vtkMRMLColorLegendDisplayableManager",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLModelSliceDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLTransformsDisplayableManager2D",
)


class SliceView(View):
    """In place of qMRMLSliceView."""

    def __init__(self, logic):
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory
        super().__init__(
            factory_with(factory, logic.GetMRMLApplicationLogic(), DISPLAYABLE_MANAGERS), logic.GetSliceNode()
        )
        self._logic = logic
        self._layers = vtk.vtkActor2D()
        self._layers.SetMapper(vtk.vtkImageMapper())
        self._layers.GetMapper().SetColorWindow(255)  # the slice logic hands over finished colours
        self._layers.GetMapper().SetColorLevel(127.5)
        self._layers.GetProperty().SetDisplayLocationToBackground()
        self._renderer.GetActiveCamera().ParallelProjectionOn()
        others = list(self._renderer.GetViewProps())
        self._renderer.RemoveAllViewProps()
        for prop in (self._layers, *others):  # the image lies under what the managers draw
            self._renderer.AddViewProp(prop)

    def forceRender(self):
        layers = self._logic.GetImageDataConnection()
        self._layers.GetMapper().SetInputConnection(layers)
        self._layers.SetVisibility(layers is not None)
        super().forceRender()


class SliceWidget(ViewWidget):
    """In place of qMRMLSliceWidget."""

    def __init__(self, node, application_logic):
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        application_logic.GetSliceLogics().AddItem(self._logic)
        self._logic.SetSliceNode(node)
        self._logic.SetMRMLScene(application_logic.GetMRMLScene())
        self._view = SliceView(self._logic)
        self._controller = qMRMLSliceControllerWidget()
        self._selectors = add_layer_selectors(self._logic)

    def sliceLogic(self):
        return self._logic

    def sliceController(self):
        return self._controller

    def sliceView(self):
        return self._view

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self._logic.GetSliceCompositeNode()

    def _close(self):
        self._selectors.close()
        self._logic.GetMRMLApplicationLogic().GetSliceLogics().RemoveItem(self._logic)
        self._view._close()
        self._logic.SetMRMLScene(None)

    def _fill_window(self):
        self._logic.ResizeSliceNode(*VIEW_SIZE)
        self.mrmlSliceNode().Modified()
