"""What a carried copy keeps of its original besides the data."""

from __future__ import annotations

import slicer

from AttGANRegistrationLib.scene.nodes import add_node

# Slicer's CopyContent leaves these out.
_DISPLAY_PROPERTIES = (
    *("ActiveAttributeLocation", "EdgeColor", "EdgeVisibility", "FrontfaceCulling", "Lighting"),
    *("LineWidth", "PointSize", "Representation", "Shading"),
)


def add_like(original: slicer.vtkMRMLDisplayableNode, name: str) -> slicer.vtkMRMLDisplayableNode:
    """An empty node of the same class, with the description and the attributes that still hold."""
    node = add_node(original.GetClassName(), name)
    node.SetDescription(original.GetDescription())
    for key in original.GetAttributeNames():
        node.SetAttribute(key, original.GetAttribute(key))
    drop_stale_attributes(node)
    return node


def drop_stale_attributes(node: slicer.vtkMRMLNode) -> None:
    """A copy is not the DICOM instance, the sequence's proxy or the part of a result that its original is."""
    for key in node.GetAttributeNames():
        is_uid = key.lower().startswith("dicom") and "uid" in key.lower()
        if is_uid or key.startswith(("Sequences.", "AttGANRegistration.")):
            node.RemoveAttribute(key)


def show_like(node: slicer.vtkMRMLDisplayableNode, original: slicer.vtkMRMLDisplayableNode) -> None:
    """Give the node a display node of its own, set as the original's is."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    sources = map(original.GetNthDisplayNode, range(original.GetNumberOfDisplayNodes()))
    source = next((source for source in sources if type(source) is type(display)), None)
    if source is None:
        return
    with slicer.util.NodeModify(display):
        display.CopyContent(source)
        for key in _DISPLAY_PROPERTIES:
            getattr(display, f"Set{key}")(getattr(source, f"Get{key}")())
        for view_id in source.GetViewNodeIDs():
            display.AddViewNodeID(view_id)
    if display.IsA("vtkMRMLScalarVolumeDisplayNode"):
        display.AutoWindowLevelOff()  # the filled border would shift an automatic window
        display.SetWindowLevel(source.GetWindow(), source.GetLevel())
