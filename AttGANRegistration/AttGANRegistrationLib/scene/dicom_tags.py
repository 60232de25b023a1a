"""What the scene knows of the DICOM series that a node was loaded from. Each answer is "" where it knows nothing.

The two scans' patient IDs are compared. They are stored only in a report that was asked to say whose scan it is.
"""

from __future__ import annotations

import slicer

from attgan.inspection.identifiers import Patient

_NAMES = slicer.vtkMRMLSubjectHierarchyConstants
_FRAME_OF_REFERENCE = _NAMES.GetDICOMAttributePrefix() + "FrameOfReferenceUID"
_FRAME_OF_REFERENCE_TAG = "0020,0052"


def modality_of(node: slicer.vtkMRMLNode) -> str:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(node)
    return tree.GetItemAttribute(item, _NAMES.GetDICOMSeriesModalityAttributeName()) if item else ""


def frame_of_reference_of(node: slicer.vtkMRMLNode | None) -> str:
    """Slicer's own plugins note it on the series. SlicerRT does not, so for a dose the DICOM database is asked."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(node) if node else 0
    if not item:
        return ""
    if noted := tree.GetItemAttribute(item, _FRAME_OF_REFERENCE):
        return noted
    database = getattr(slicer, "dicomDatabase", None)
    series = tree.GetItemUID(item, _NAMES.GetDICOMUIDName())
    files = database.filesForSeries(series) if series and database and database.isOpen else ()
    return database.fileValue(files[0], _FRAME_OF_REFERENCE_TAG) if database and files else ""


def read_patient(node: slicer.vtkMRMLNode | None) -> Patient:
    """From the patient that the DICOM module put above the volume in the subject hierarchy."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    constants = slicer.vtkMRMLSubjectHierarchyConstants
    item = node and tree.GetItemByDataNode(node)
    patient = item and tree.GetItemAncestorAtLevel(item, constants.GetDICOMLevelPatient())
    if not patient:
        return Patient()
    tags = constants.GetDICOMPatientNameAttributeName(), constants.GetDICOMPatientIDAttributeName()
    return Patient(*(tree.GetItemAttribute(patient, tag) for tag in tags))
