"""The keys by which Slicer knows a displacement field, and its direction."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from attgan.io import read_transform, write_results
from engine.commands import attgan, folded_field
from engine.known_cine import register_truly, save_heart
from files.registration import registration
from files.transform_samples import probes, saved, smooth_field


def field_of_type(path, kind, **notes):
    field = smooth_field()
    for key, text in {"displacement field type": kind, **notes}.items():
        field.SetMetaData(key, text)
    return saved(field, path)


@pytest.mark.parametrize("name", ["field.nrrd", "field.nhdr", "field.mha"])
def test_a_modeling_field_is_the_inverse_of_a_resampling_one(tmp_path, name):
    resampling = read_transform(field_of_type(tmp_path / "other.nrrd", "resampling"))
    stale = {"attgan_linear_part": " ".join(map(str, np.diag([2, 2, 2, 1]).ravel()))}
    modeling = read_transform(field_of_type(tmp_path / name, "modeling", **stale))
    moving = probes(margin=-1)
    fixed = resampling(moving)
    assert np.linalg.norm(fixed - moving, axis=1).mean() > 0.1
    np.testing.assert_allclose(modeling.inverted()(moving), fixed, atol=1e-4)
    np.testing.assert_allclose(modeling(fixed), moving, atol=0.01)


def test_a_field_of_an_unknown_type_is_refused(tmp_path, refusal):
    assert "direction is unknown" in refusal(read_transform, field_of_type(tmp_path / "field.nrrd", "velocity"))


def test_every_nrrd_field_has_slicers_intent_code_and_no_image_has(tmp_path, monkeypatch):
    write_results(tmp_path / "pair", *registration())
    register_truly(monkeypatch)
    assert attgan("sequence", save_heart(tmp_path), "-o", tmp_path / "cine") == 0
    assert attgan("inspect", folded_field(tmp_path / "folded.nrrd"), "--repair", tmp_path / "REPAIRED.NRRD") == 0
    fields = ["pair/transform.nrrd", "pair/inverse.nrrd", "cine/transforms/001.nrrd", "cine/inverses/001.nrrd"]
    for name in (*fields, "REPAIRED.NRRD", "pair/warped.nrrd"):
        header = (tmp_path / name).read_bytes().partition(b"\n\n")[0]
        assert (b"intent_code:=1006" in header.splitlines()) == ("warped" not in name)


def test_a_nifti_field_keeps_its_lps_vectors(tmp_path):
    write_results(tmp_path / "nrrd", *registration())
    write_results(tmp_path / "nifti", *registration(), transform_format="nii.gz")
    stored = nibabel.load(tmp_path / "nifti/transform.nii.gz")
    assert stored.header["intent_code"] == 1007
    vectors = sitk.GetArrayFromImage(sitk.ReadImage(str(tmp_path / "nrrd/transform.nrrd")))
    assert np.array_equal(stored.get_fdata()[:, :, :, 0].transpose(2, 1, 0, 3), vectors)
