"""Layouts of linked views of our own: Before / after, and the review with up to six."""

from __future__ import annotations

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from AttGANRegistrationLib.results import InspectionResult, result_at
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.views import derived, framing, new_views, state

LAYOUT_ID = 7341  # of Before / after; any number that neither Slicer nor another extension uses
BEFORE, AFTER, FIXED = VIEWS = ("AttGANBefore", "AttGANAfter", "AttGANFixed")
REVIEW_VIEWS = tuple(f"AttGANReview{number}" for number in range(1, 7))
OWN_VIEWS = (*VIEWS, *REVIEW_VIEWS)
_REVIEWS = {LAYOUT_ID + count: REVIEW_VIEWS[:count] for count in range(1, len(REVIEW_VIEWS) + 1)}
LAYOUTS = {LAYOUT_ID: VIEWS, **_REVIEWS}
_GREY = 0xB4
_VIEW = (
    '<item><view class="vtkMRMLSliceNode" singletontag="{name}">'
    '<property name="orientation" action="default">Axial</property>'
    f'<property name="viewcolor" action="default">#{_GREY:X}{_GREY:X}{_GREY:X}</property>'
    '<property name="viewgroup" action="default">{group}</property>'  # so no view of the user's follows
    "</view></item>"
)


def layout_node() -> slicer.vtkMRMLLayoutNode | None:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def is_up() -> bool:
    return _layout() in LAYOUTS


def is_reviewing() -> bool:
    return _layout() in _REVIEWS


def _layout() -> int | None:
    layout = layout_node()
    return layout and layout.GetViewArrangement()


def register_layouts() -> None:
    """A scene saves only the number of its layout, so these must be known before one is loaded."""
    if (layout := layout_node()) and not layout.IsLayoutDescription(LAYOUT_ID):
        with slicer.util.NodeModify(layout):
            for number, names in LAYOUTS.items():
                layout.AddLayoutDescription(number, _description(names))


def _description(names: tuple[str, ...]) -> str:
    views = [_VIEW.format(name=name, group=LAYOUT_ID) for name in names]
    across = len(views) if len(views) < 4 else (len(views) + 1) // 2
    rows = ("".join(views[start : start + across]) for start in range(0, len(views), across))
    items = "".join(f'<item><layout type="horizontal">{row}</layout></item>' for row in rows)
    return f'<layout type="vertical">{items}</layout>'


def enter_before_and_after() -> None:
    enter(dict(zip(VIEWS, (_("Before"), _("After"), _("Fixed")), strict=True)))


def enter(titles: dict[str, str]) -> None:
    """The layout whose views have these names. They start where the first view on screen was."""
    layout = layout_node()
    if layout is None:
        return
    number = next(number for number, names in LAYOUTS.items() if names == tuple(titles))
    if layout.GetViewArrangement() != number:
        register_layouts()
        if not is_up():
            state.store("layoutToReturnTo", layout.GetViewArrangement())
        first = (framing.on_screen() or framing.slice_views())[0].GetSliceNode()
        span = min(first.GetFieldOfView()[:2])
        for name in titles:
            new_views.add_slice_view(name, LAYOUT_ID, _GREY / 255)
        prepare_views()  # first, or the wide bars would widen the window
        slicer.app.layoutManager().setLayout(number)
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # only now do the views get their sizes
        for view in framing.on_screen():
            view.GetSliceCompositeNode().SetLinkedControl(True)
            view.GetSliceCompositeNode().SetHotLinkedControl(True)
            framing.follow(view.GetSliceNode(), first, span)
    for name, title in titles.items():
        framing.slice_node(name).SetLayoutLabel(title)


def leave() -> None:
    if (layout := layout_node()) and is_up():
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


def prepare_views() -> None:
    """What a layout's description cannot say, and a scene does not save."""
    for name in OWN_VIEWS:
        if widget := slicer.app.layoutManager().sliceWidget(name):
            widget.mrmlSliceCompositeNode().SetDoPropagateVolumeSelection(False)  # a loaded volume would fill them all
            # With the slice's offset in figures, three bars are wider than a small screen and clip their titles.
            widget.sliceController().sliceOffsetSlider().spinBoxVisible = False
            widget.sliceController().viewLabel().minimumWidth = 0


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
