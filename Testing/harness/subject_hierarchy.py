"""Keeps the subject hierarchy in step with the scene, which in the application is qSlicerSubjectHierarchyPluginLogic.

The items of single segments are left out.
"""

import slicer
import vtk

OWNERS = {
    "vtkMRMLLabelMapVolumeNode": "LabelMaps",
    "vtkMRMLMarkupsNode": "Markups",
    "vtkMRMLModelNode": "Models",
    "vtkMRMLPlotChartNode": "Plots",
    "vtkMRMLPlotSeriesNode": "Plots",
    "vtkMRMLScalarVolumeNode": "Volumes",
    "vtkMRMLSegmentationNode": "Segmentations",
    "vtkMRMLTableNode": "Tables",
    "vtkMRMLTextNode": "Texts",
    "vtkMRMLTransformNode": "Transforms",
}
Hierarchy = slicer.vtkMRMLSubjectHierarchyNode


def follow(scene):
    scene.AddObserver(scene.NodeAddedEvent, _on_node_added)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _on_node_leaving)
    scene.AddObserver(scene.EndCloseEvent, lambda *_: Hierarchy.ResolveSubjectHierarchy(scene))
    scene.AddObserver(scene.EndImportEvent, _on_import_ended, 10.0)
    scene.AddObserver(scene.EndBatchProcessEvent, _on_batch_ended, 10.0)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _on_node_added(scene, _event, node):
    if node.IsA("vtkMRMLSubjectHierarchyNode"):
        Hierarchy.ResolveSubjectHierarchy(scene)
    elif not scene.IsImporting():
        _add_item(scene, node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _on_node_leaving(scene, _event, node):
    if not scene.IsClosing() and not node.IsA("vtkMRMLSubjectHierarchyNode"):
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)  # its folder stays, even if now empty


def _on_import_ended(scene, _event):
    Hierarchy.ResolveSubjectHierarchy(scene)
    _add_missing_items(scene)


def _on_batch_ended(scene, _event):
    hierarchy, items = scene.GetSubjectHierarchyNode(), vtk.vtkIdList()
    hierarchy.GetItemChildren(hierarchy.GetSceneItemID(), items, True)
    for item in map(items.GetId, range(items.GetNumberOfIds())):
        if not hierarchy.GetItemLevel(item) and not hierarchy.GetItemDataNode(item):
            hierarchy.RemoveItem(item, False, False)
    _add_missing_items(scene)


def _add_missing_items(scene):
    for node in list(scene.GetNodes()):
        _add_item(scene, node)


def _add_item(scene, node):
    """A node that is hidden from editors when it is added gets none."""
    owner = next((name for kind, name in OWNERS.items() if node.IsA(kind)), None)
    if owner and not node.GetHideFromEditors():
        hierarchy = scene.GetSubjectHierarchyNode()
        if not hierarchy.GetItemByDataNode(node):
            hierarchy.CreateItem(hierarchy.GetSceneItemID(), node, owner)
