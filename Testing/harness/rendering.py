"""An off-screen window with Slicer's displayable managers in it."""

import slicer
import vtk

from harness.sizes import VIEW_SIZE

_spare_windows = []  # of closed views; a new one would compile its shaders again


class View:
    """What qMRMLSliceView and qMRMLThreeDView have in common."""

    def __init__(self, factory, node):
        self._renderer = vtk.vtkRenderer()
        self._window = _spare_windows.pop() if _spare_windows else vtk.vtkEGLRenderWindow()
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

    def _close(self):
        self._managers.SetMRMLDisplayableNode(None)
        self._window.RemoveRenderer(self._renderer)
        _spare_windows.append(self._window)


class ViewWidget:
    """A view's frame. There is no screen, so whether it is shown changes nothing."""

    def show(self):
        pass

    hide = show


def factory_with(factory_class, application_logic, managers):
    factory = factory_class.GetInstance()
    factory.SetMRMLApplicationLogic(application_logic)
    for manager in managers:
        if not factory.IsDisplayableManagerRegistered(manager):
            factory.RegisterDisplayableManager(manager)
    return factory
