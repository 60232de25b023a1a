"""Adds what every result has: its folder, its references to the inputs, its volumes, tables and report."""

from __future__ import annotations

import json
from collections.abc import Collection

import slicer
from slicer.i18n import tr as _

from attgan.geometry import Volume
from attgan.report.drawing import error_limit
from attgan.worker.packing import PackedReview
from AttGANRegistrationLib.carrying.carry import carry
from AttGANRegistrationLib.carrying.flags import set_label_flags
from AttGANRegistrationLib.jobs.report import current_page
from AttGANRegistrationLib.jobs.tables import add_tables_and_plots
from AttGANRegistrationLib.results import OUTPUTS, PREFIX, InspectionResult
from AttGANRegistrationLib.scene.inputs import InputNodes
from AttGANRegistrationLib.scene.nodes import add_volume, add_volume_without_window
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.views.folds import style_folds
from AttGANRegistrationLib.views.heatmap import style_as_heatmap, style_inverse_error
from AttGANRegistrationLib.views.likely_error import style_likely_error


def begin_result(
    result: InspectionResult,
    name: str,
    nodes: InputNodes,
    frame: slicer.vtkMRMLTransformNode | None,
    folder: int | None = None,
) -> None:
    result.remember_inputs(nodes)
    result.refer("movingFrame", frame)
    result.open_folder(name, folder)


def add_review(result: InspectionResult, review: PackedReview, name: str, outputs: Collection[str] = OUTPUTS) -> None:
    inspection = review.inspection
    result.anchor.SetAttribute(PREFIX + "figures", json.dumps(inspection.figures))
    page = result.keep("page", _add_page(review.page, _("{name} report").format(name=name)))
    page.SetText(current_page(page, result, result.figures))  # with the figures that the worker could not know
    take_turn()
    if review.warped is not None and "warped" in outputs:
        result.keep("warped", _add_warped(review.warped, result.moving, _("{name} warped").format(name=name)))
    if "jacobian" in outputs:
        jacobian = add_volume_without_window(inspection.jacobian, _("{name} Jacobian").format(name=name))
        style_as_heatmap(result.keep("jacobian", jacobian))
    if inspection.folds is not None:
        folds = add_volume(inspection.folds, _("{name} folds").format(name=name), "vtkMRMLLabelMapVolumeNode")
        style_folds(result.keep("folds", folds))
    if inspection.inverse_error is not None and "inverseError" in outputs:
        error = add_volume_without_window(inspection.inverse_error, _("{name} inverse error").format(name=name))
        style_inverse_error(result.keep("inverseError", error))
    if inspection.likely_error is not None:
        likely = add_volume_without_window(inspection.likely_error, _("{name} likely error").format(name=name))
        style_likely_error(result.keep("likelyError", likely), error_limit(inspection.figures))
    if "tables" in outputs:
        add_tables_and_plots(result, name)
    if (source := result.inputs.movingLabels) is not None:
        result.keep("labels", _add_labels(review, source, result))


def _add_page(html: str, name: str) -> slicer.vtkMRMLTextNode:
    """Its pictures are kept as they were made, so that an export matches the figures after the inputs change."""
    node = slicer.vtkMRMLTextNode()
    node.SetName(name)
    node.SetHideFromEditors(True)
    node.SetForceCreateStorageNode(node.CreateStorageNodeNever)  # the Save dialog leaves out the files of hidden nodes
    node.SetText(html)
    return slicer.mrmlScene.AddNode(node)


def _add_warped(volume: Volume, source: slicer.vtkMRMLVolumeNode | None, name: str) -> slicer.vtkMRMLScalarVolumeNode:
    if source is None:
        return add_volume(volume, name)
    node = add_volume_without_window(volume, name)
    node.SetVoxelValueQuantity(source.GetVoxelValueQuantity())
    node.SetVoxelValueUnits(source.GetVoxelValueUnits())
    display = node.GetDisplayNode()
    original = source.GetDisplayNode()
    if isinstance(original, slicer.vtkMRMLScalarVolumeDisplayNode):
        display.SetAndObserveColorNodeID(original.GetColorNodeID())
        display.SetWindowLevel(original.GetWindow(), original.GetLevel())
    else:
        display.AutoWindowLevelOn()
    return node


def _add_labels(review: PackedReview, source: slicer.vtkMRMLNode, result: InspectionResult) -> slicer.vtkMRMLNode:
    """The worker has carried a label map already, but not a segmentation."""
    onto = (result.fixed or result.transform).GetName()
    name = _("{labels} to {fixed} warped").format(labels=source.GetName(), fixed=onto)
    if review.labels is None:
        segments = carry(source, name=name, **result.route_for(source), reference=result.fixed)
        segments.SetDisplayVisibility(False)  # until the result is shown
        return segments
    node = add_volume(review.labels, name, "vtkMRMLLabelMapVolumeNode")
    set_label_flags(node, review.label_flags)
    display = node.GetDisplayNode()
    original = source.GetDisplayNode()
    display.SetSliceIntersectionThickness(1)
    if isinstance(original, slicer.vtkMRMLLabelMapVolumeDisplayNode):
        display.SetAndObserveColorNodeID(original.GetColorNodeID())  # it holds the names too
    return node
