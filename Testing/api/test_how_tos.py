"""The Python of the how-tos on atlases and radiotherapy, on small generated files."""

import shutil

import numpy as np
import pydicom
import pytest

from attgan import io
from batch.cohorts import save_subject
from engine.test_apply_doses import STORED, rt_dose
from files.dicom_samples import save_volume
from files.test_dicom_structures import box, structure_set
from manual import examples

pytestmark = pytest.mark.thorough


def test_fusion_and_a_template(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    for name, size in (("scan", 1), ("a", 0.9), ("b", 1.1)):
        save_subject(tmp_path / f"{name}.nii.gz", size, labels=tmp_path / f"{name}_labels.nii.gz")
        shutil.copy(f"{name}.nii.gz", "scans")
    names = {}
    exec(examples("how-to/atlases"), names)
    assert np.mean(names["fused"].labels.array == io.read_labels("scan_labels.nii.gz").array) > 0.98
    assert names["study"].report["mean_displacement_voxels"] < 0.25


def test_contours_and_doses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_subject(tmp_path / "phantom.nrrd")
    voxels = np.rint(900 * io.read_volume("phantom.nrrd").array).clip(0).astype(np.uint16)
    for folder, dose, frame in (("planning_ct", "RD.dcm", "1.2.9"), ("cbct", "RD_of_the_day.dcm", "1.2.10")):
        tags = {"FrameOfReferenceUID": frame, "ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [2, 2]}
        save_volume(tmp_path / folder, voxels, lambda k, it=tags: it | {"ImagePositionPatient": [-27, -27, 2 * k - 27]})
        rt_dose(tmp_path / dose, np.full_like(STORED, 2 * 10**8), FrameOfReferenceUID=frame)
    drawn = {1: ("PTV", (255, 0, 0), [(k, box(11, 17, 11, 17)) for k in range(11, 17)])}
    structure_set(tmp_path / "RS.dcm", tmp_path / "planning_ct", drawn)
    names = {}
    exec(examples("how-to/radiotherapy"), names)
    assert names["total"].report["structures"][0]["dose_at_percent"]["95"] == pytest.approx(6)
    assert pydicom.dcmread("contours_of_the_day.dcm").FrameOfReferenceUID == "1.2.10"
