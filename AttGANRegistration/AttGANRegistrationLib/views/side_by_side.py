"""A layout of three linked views of our own: the moving volume before and after, and the fixed one."""

from __future__ import annotations

from xml.sax.saxutils import escape

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from AttGANRegistrationLib.results import InspectionResult, result_at
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.views import derived, framing, state

LAYOUT_ID = 7341  # any number that neither Slicer nor another extension uses
BEFORE, AFTER, FIXED = VIEWS = ("AttGANBefore", "AttGANAfter", "AttGANFixed")
_VIEW = (
    '<item><view class="vtkMRMLSliceNode" singletontag="{name}">'
    '<property name="orientation" action="default">Axial</property>'
    '<property name="viewlabel" action="default">{label}</property>'
    '<property name="viewcolor" action="default">#8C8C8C</property>'
    '<property name="viewgroup" action="default">{group}</property>'  # so no view of the user's follows
    "</view></item>"
)


def layout_node() -> slicer.vtkMRMLLayoutNode | None:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def register_layout() -> None:
    """A scene saves only the number of its layout, so this must be known before one is loaded."""
    if (layout := layout_node()) and not layout.IsLayoutDescription(LAYOUT_ID):
        labels = dict(zip(VIEWS, (_("Before"), _("After"), _("Fixed")), strict=True))
        views = "".join(_VIEW.format(name=name, label=escape(label), group=LAYOUT_ID) for name, label in labels.items())
        layout.AddLayoutDescription(LAYOUT_ID, f'<layout type="horizontal">{views}</layout>')


def enter() -> None:
    """The three views start where the user's first one was."""
    layout = layout_node()
    if layout is None or layout.GetViewArrangement() == LAYOUT_ID:
        return
    register_layout()
    state.store("layoutToReturnTo", layout.GetViewArrangement())
    first = (framing.on_screen() or framing.slice_views())[0].GetSliceNode()
    slicer.app.layoutManager().setLayout(LAYOUT_ID)
    slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # only now do the views get their sizes
    _keep_out_loaded_volumes()
    for view in framing.on_screen():
        view.GetSliceCompositeNode().SetLinkedControl(True)
        view.GetSliceCompositeNode().SetHotLinkedControl(True)
        node = view.GetSliceNode()
        node.GetSliceToRAS().DeepCopy(first.GetSliceToRAS())
        node.SetXYZOrigin(*first.GetXYZOrigin())
        framing.zoom(node, min(first.GetFieldOfView()[:2]))


def leave() -> None:
    if (layout := layout_node()) and layout.GetViewArrangement() == LAYOUT_ID:
        layout.RemoveAllMaximizedViewNodes()
        layout.SetViewArrangement(layout_to_return_to())


def layout_to_return_to() -> int:
    return state.recall("layoutToReturnTo") or slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView


def mend(result: InspectionResult) -> None:
    """A scene of an earlier release can have one volume in all three views, which looks like a perfect match."""
    views = {framing.name_of(it): it.GetSliceCompositeNode() for it in framing.slice_views()}
    if set(VIEWS) <= set(views) and len({views[name].GetBackgroundVolumeID() for name in VIEWS}) == 1:
        for name, volume in zip(VIEWS, (result.node("before"), result.warped, result.fixed), strict=True):
            views[name].SetBackgroundVolumeID(volume and volume.GetID())
    _keep_out_loaded_volumes()


def _keep_out_loaded_volumes() -> None:
    """Slicer would put one in all three views."""
    for view in framing.slice_views():
        if framing.name_of(view) in VIEWS:
            view.GetSliceCompositeNode().SetDoPropagateVolumeSelection(False)


def before_volume(result: InspectionResult) -> slicer.vtkMRMLVolumeNode:
    """The moving volume's voxels in a node of ours, which stays put when the user aligns the original."""
    moving = result.moving

    def make() -> slicer.vtkMRMLVolumeNode:
        volume = add_node("vtkMRMLScalarVolumeNode", _("{moving} before").format(moving=moving.GetName()))
        volume.CopyOrientation(moving)
        voxels = vtk.vtkImageData()
        voxels.ShallowCopy(moving.GetImageData())
        volume.SetAndObserveImageData(voxels)
        volume.CreateDefaultDisplayNodes()
        display = volume.GetDisplayNode()
        like = result.warped.GetDisplayNode()
        display.SetAndObserveColorNodeID(like.GetColorNodeID())
        display.AutoWindowLevelOff()
        display.SetWindowLevel(like.GetWindow(), like.GetLevel())
        return volume

    volume = derived.node(result, "before", make, moving)
    frame = result.movingFrame
    parent = moving.GetParentTransformNode()
    if result.figures is None and not result_at(parent):  # a scene of format 1 did not note the parent
        frame = frame or parent
    volume.SetAndObserveTransformNodeID(frame and frame.GetID())
    return volume
