"""An off-screen window with Slicer's displayable managers in it."""

import slicer
import vtk
from PyQt5 import QtGui
from vtk.util.numpy_support import vtk_to_numpy

VIEW_SIZE = (600, 480)


class View:
    """What qMRMLSliceView and qMRMLThreeDView have in common."""

    def __init__(self, factory, node):
        self._renderer = vtk.vtkRenderer()
        self._window = vtk.vtkEGLRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(*VIEW_SIZE)
        self._window.AddRenderer(self._renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, self._renderer)
        self._managers.SetMRMLDisplayableNode(node)

    def renderWindow(self):
        return self._window

    def forceRender(self):
        self._window.Render()

    def grab(self):
        pixels = rendered_pixels(self)
        height, width, _ = pixels.shape
        return QtGui.QPixmap(QtGui.QImage(pixels.tobytes(), width, height, 3 * width, QtGui.QImage.Format_RGB888))


def factory_with(factory_class, application_logic, managers):
    factory = factory_class.GetInstance()
    factory.SetMRMLApplicationLogic(application_logic)
    for manager in managers:
        if not factory.IsDisplayableManagerRegistered(manager):
            factory.RegisterDisplayableManager(manager)
    return factory


def rendered_pixels(view):
    """What a view shows, as bytes shaped [row, column, RGB] with the top row first."""
    view.forceRender()
    capture = vtk.vtkWindowToImageFilter()
    capture.SetInput(view.renderWindow())
    capture.ReadFrontBufferOff()
    capture.Update()
    width, height, _ = capture.GetOutput().GetDimensions()
    return vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()
