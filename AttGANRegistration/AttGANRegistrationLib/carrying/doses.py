"""A dose as SlicerRT keeps it: an attribute marks the volume, and its units are those of the study that holds it."""

from __future__ import annotations

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.scene.dicom_tags import frame_of_reference_of

_MARK = "DicomRtImport.DoseVolume"
_UNIT = "DicomRtImport.DoseUnitName"
_SCALE = "DicomRtImport.DoseUnitValue"  # what one stored integer stood for; SlicerRT applies it on import
_LEVELS = slicer.vtkMRMLSubjectHierarchyConstants


def is_dose(node: slicer.vtkMRMLNode | None) -> bool:
    return node is not None and node.GetClassName() == "vtkMRMLScalarVolumeNode" and _MARK in node.GetAttributeNames()


def check_side(
    node: slicer.vtkMRMLTransformableNode,
    source: slicer.vtkMRMLVolumeNode | None,
    target: slicer.vtkMRMLVolumeNode | None,
) -> None:
    """Refuse a dose that lies on the target already, unless the user has moved it off that with a transform."""
    if (
        not is_dose(node)
        or target is None
        or node.GetParentTransformNode() not in (None, target.GetParentTransformNode())
    ):
        return
    own = frame_of_reference_of(node)
    if own and own == frame_of_reference_of(target) and own != frame_of_reference_of(source):
        words = _('the dose "{dose}" is in the DICOM frame of reference of "{target}" already; carry it the other way')
        raise InputError(words.format(dose=node.GetName(), target=target.GetName()))


def study_of(node: slicer.vtkMRMLNode | None) -> int:
    """Its item in the subject hierarchy, or 0."""
    return _ancestor(node, _LEVELS.GetDICOMLevelStudy())


def file_in_study(
    copy: slicer.vtkMRMLScalarVolumeNode, dose: slicer.vtkMRMLScalarVolumeNode, target: slicer.vtkMRMLVolumeNode | None
) -> None:
    """Put the copy in the target's study; or in a new one, if that lacks or would give some dose the wrong units."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    units = _units(study_of(dose))
    study = study_of(target)
    if not study and not units:
        return
    if not study or not _suits(study, dose, units):
        patient = _ancestor(target, _LEVELS.GetDICOMLevelPatient())
        study = tree.CreateStudyItem(patient or tree.GetSceneItemID(), _("Study of {name}").format(name=copy.GetName()))
    tree.CreateItem(study, copy)
    for key, text in (units | _units(study)).items():
        tree.SetItemAttribute(study, key, text)


def describe_dose(copy: slicer.vtkMRMLNode, target: slicer.vtkMRMLVolumeNode | None) -> list[str]:
    if not is_dose(copy):
        return []
    unit = _units(study_of(copy)).get(_UNIT)
    lines = [_("It is a dose in {unit}.").format(unit=unit) if unit else _("It is a dose without stated units.")]
    if target is not None and study_of(target) not in (0, study_of(copy)):
        message = _('It has a study of its own, since the dose units in that of "{name}" are not the same.')
        lines.append(message.format(name=target.GetName()))
    return lines


def _suits(study: int, dose: slicer.vtkMRMLScalarVolumeNode, units: dict[str, str]) -> bool:
    theirs = _units(study)
    name = units.get(_UNIT, "").casefold()
    if _UNIT not in theirs:  # ours would then be taken for the units of its other doses too
        volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if name and any(is_dose(node) and study_of(node) == study for node in volumes):
            return False
    elif theirs[_UNIT].casefold() != name:
        return False
    is_scaled = slicer.util.arrayFromVolume(dose).dtype.kind == "f"  # integers may still need their own scale
    return is_scaled or _SCALE not in theirs or theirs[_SCALE] == units.get(_SCALE)


def _units(study: int) -> dict[str, str]:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    return {key: text for key in (_UNIT, _SCALE) if study and (text := tree.GetItemAttribute(study, key))}


def _ancestor(node: slicer.vtkMRMLNode | None, level: str) -> int:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(node) if node else 0
    return int(item and tree.GetItemAncestorAtLevel(item, level))
