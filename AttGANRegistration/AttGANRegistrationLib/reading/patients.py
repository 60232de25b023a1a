"""Whose scan a volume is. It is read only for a report that was asked to say so."""

from __future__ import annotations

import slicer

from attgan.inspection.identifiers import Patient


def read_patient(node: slicer.vtkMRMLNode | None) -> Patient:
    """From the patient that the DICOM module put above the volume in the subject hierarchy."""
    tree, constants = slicer.mrmlScene.GetSubjectHierarchyNode(), slicer.vtkMRMLSubjectHierarchyConstants
    item = node and tree.GetItemByDataNode(node)
    patient = item and tree.GetItemAncestorAtLevel(item, constants.GetDICOMLevelPatient())
    if not patient:
        return Patient()
    tags = constants.GetDICOMPatientNameAttributeName(), constants.GetDICOMPatientIDAttributeName()
    return Patient(*(tree.GetItemAttribute(patient, tag) for tag in tags))
