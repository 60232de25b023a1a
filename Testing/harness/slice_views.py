"""The Red, Green and Yellow slice views, drawn off screen by Slicer's slice logic and displayable managers."""

import slicer
import vtk
from PyQt5 import QtGui
from vtk.util.numpy_support import vtk_to_numpy

ORIENTATIONS = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
VIEW_SIZE = (600, 480)
DISPLAYABLE_MANAGERS = (
    "vtkMRMLColorLegendDisplayableManager",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLModelSliceDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLTransformsDisplayableManager2D",
)


class SliceView:
    """In place of qMRMLSliceView."""

    def __init__(self, logic, factory):
        self._logic = logic
        self._layers = vtk.vtkActor2D()
        self._layers.SetMapper(vtk.vtkImageMapper())
        self._layers.GetMapper().SetColorWindow(255)  # the slice logic hands over finished colours
        self._layers.GetMapper().SetColorLevel(127.5)
        self._layers.GetProperty().SetDisplayLocationToBackground()
        renderer = vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        renderer.AddViewProp(self._layers)

        self._window = vtk.vtkEGLRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(*VIEW_SIZE)
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, renderer)
        self._managers.SetMRMLDisplayableNode(logic.GetSliceNode())

    def renderWindow(self):
        return self._window

    def forceRender(self):
        layers = self._logic.GetImageDataConnection()
        self._layers.GetMapper().SetInputConnection(layers)
        self._layers.SetVisibility(layers is not None)
        self._window.Render()

    def grab(self):
        pixels = rendered_pixels(self)
        height, width, _ = pixels.shape
        return QtGui.QPixmap(QtGui.QImage(pixels.tobytes(), width, height, 3 * width, QtGui.QImage.Format_RGB888))


class SliceWidget:
    """In place of qMRMLSliceWidget."""

    def __init__(self, name, application_logic, factory):
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(application_logic.GetMRMLScene())
        node = self._logic.AddSliceNode(name)
        node.SetDefaultOrientation(ORIENTATIONS[name])
        node.SetOrientationToDefault()
        application_logic.GetSliceLogics().AddItem(self._logic)
        self._view = SliceView(self._logic, factory)
        self._fill_window()
        for event in (slicer.vtkMRMLScene.EndCloseEvent, slicer.vtkMRMLScene.EndImportEvent):
            application_logic.GetMRMLScene().AddObserver(event, self._fill_window, -1.0)

    def sliceLogic(self):
        return self._logic

    def sliceView(self):
        return self._view

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self._logic.GetSliceCompositeNode()

    def _fill_window(self, *_):
        self.mrmlSliceNode().SetMappedInLayout(True)
        self._logic.ResizeSliceNode(*VIEW_SIZE)
        self.mrmlSliceNode().Modified()


class LayoutManager:
    """In place of qSlicerLayoutManager, with one layout."""

    def __init__(self, application_logic):
        self._application_logic = application_logic
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application_logic)
        for manager in DISPLAYABLE_MANAGERS:
            factory.RegisterDisplayableManager(manager)
        self._widgets = {name: SliceWidget(name, application_logic, factory) for name in ORIENTATIONS}

    def sliceViewNames(self):
        return tuple(self._widgets)

    def sliceWidget(self, name):
        return self._widgets.get(name)

    def mrmlSliceLogics(self):
        return self._application_logic.GetSliceLogics()

    def resetSliceViews(self):
        for widget in self._widgets.values():
            widget.sliceLogic().FitSliceToBackground()


def rendered_pixels(view):
    """What a slice view shows, as bytes shaped [row, column, RGB] with the top row first."""
    view.forceRender()
    capture = vtk.vtkWindowToImageFilter()
    capture.SetInput(view.renderWindow())
    capture.ReadFrontBufferOff()
    capture.Update()
    width, height, _ = capture.GetOutput().GetDimensions()
    return vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()
