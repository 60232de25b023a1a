"""What the DICOM module notes of a series decides a CT's fill, and which way a dose may be carried."""

from types import SimpleNamespace

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from module import scene_samples as samples
from module.helpers import oblique_grid, scene_state

GRID = oblique_grid((12, 16, 20), (2.5, 3, 4), (0, 0, 0))


def tree():
    return slicer.mrmlScene.GetSubjectHierarchyNode()


def add_series(name, **tags):
    """Values without air or any tissue's peak, so that nothing but a tag tells a CT."""
    node = samples.add_volume(np.random.default_rng(0).integers(300, 900, GRID.shape, np.int16), GRID, name)
    for tag, value in tags.items():
        tree().SetItemAttribute(tree().GetItemByDataNode(node), f"DICOM.{tag}", value)
    return node


def add_dose(**tags):
    dose = add_series("dose", **tags)
    dose.SetAttribute("DicomRtImport.DoseVolume", "1")
    return dose


def inspect_shift(logic, fixed, moving):
    return logic.inspect(samples.add_linear(samples.affine((0, 0, 0), (20, 0, 0))), fixed, moving, show=False)


def lowest(node):
    return slicer.util.arrayFromVolume(node).min()


@pytest.mark.parametrize(("modality", "fill"), [("CT", -1000), ("MR", 300), ("", 300)])
def test_a_ct_without_air_in_view_is_filled_with_air_when_warped_or_carried(logic, modality, fill):
    fixed, moving = (add_series(name, Modality=modality) for name in ("fixed", "moving"))
    result = inspect_shift(logic, fixed, moving)
    copies = [result.warped, logic.carry(result, moving), logic.carry(result, fixed, backwards=True)]
    assert [lowest(node) for node in copies] == [fill] * 3


@pytest.mark.parametrize("backwards", [False, True])
def test_a_dose_of_the_scan_that_it_would_be_carried_onto_is_refused(logic, backwards):
    result = inspect_shift(logic, *(add_series(name, FrameOfReferenceUID=name) for name in ("1.1", "1.2")))
    dose = add_dose(FrameOfReferenceUID="1.2" if backwards else "1.1")
    before = scene_state()
    with pytest.raises(InputError, match="frame of reference"):
        logic.carry(result, dose, backwards)
    assert scene_state() == before
    assert logic.carry(result, dose, not backwards).GetImageData()
    samples.put_under(dose, samples.add_linear())
    assert logic.carry(result, dose, backwards).GetImageData()


@pytest.mark.parametrize("uids", [("1.1", "1.1", "1.1"), ("1.1", "1.2", "1.3"), ("1.1", "1.2", ""), ("", "", "")])
def test_any_other_dose_is_carried(logic, uids):
    result = inspect_shift(logic, *(add_series("scan", FrameOfReferenceUID=uid) for uid in uids[:2]))
    assert logic.carry(result, add_dose(FrameOfReferenceUID=uids[2])).GetImageData()


def test_the_frame_of_a_dose_that_slicer_rt_loaded_is_looked_up_in_the_dicom_database(logic, monkeypatch):
    values = {("dose.dcm", "0020,0052"): "1.1"}
    database = SimpleNamespace(isOpen=True, filesForSeries={"9.9": ("dose.dcm",)}.get, fileValue=lambda *it: values[it])
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    result = inspect_shift(logic, *(add_series(name, FrameOfReferenceUID=name) for name in ("1.1", "1.2")))
    dose = add_dose()
    tree().SetItemUID(tree().GetItemByDataNode(dose), "DICOM", "9.9")
    with pytest.raises(InputError, match="frame of reference"):
        logic.carry(result, dose)


def test_two_patient_ids_are_compared_and_not_stored(logic):
    fixed, moving = add_series("fixed"), add_series("moving")
    for node, patient_id in ((fixed, "ID-1"), (moving, "ID-2")):
        patient = tree().CreateSubjectItem(tree().GetSceneItemID(), "patient")
        tree().SetItemAttribute(patient, "DICOM.PatientID", patient_id)
        tree().SetItemParent(tree().GetItemByDataNode(node), patient)
    result = inspect_shift(logic, fixed, moving)
    assert result.figures["same_patient_id"] is False
    assert "ID-" not in result.stored_figures + result.node("page").GetText()
