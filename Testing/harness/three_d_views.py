"""A 3D view, drawn off screen by Slicer's displayable managers."""

import slicer

from harness.rendering import View, factory_with

DISPLAYABLE_MANAGERS = (
    "vtkMRMLCameraDisplayableManager",
    "vtkMRMLViewDisplayableManager",
    "vtkMRMLModelDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager3D",
)


class ThreeDView(View):
    """In place of qMRMLThreeDView."""

    def cameraNode(self):
        return self._managers.GetDisplayableManagerByClassName("vtkMRMLCameraDisplayableManager").GetCameraNode()


class ThreeDWidget:
    """In place of qMRMLThreeDWidget."""

    def __init__(self, node, application_logic):
        self._node = node
        self._logic = slicer.vtkMRMLViewLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(application_logic.GetMRMLScene())
        self._logic.SetName(node.GetLayoutName())
        application_logic.GetViewLogics().AddItem(self._logic)
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory
        self._view = ThreeDView(factory_with(factory, application_logic, DISPLAYABLE_MANAGERS), node)

    def mrmlViewNode(self):
        return self._node

    def threeDView(self):
        return self._view
