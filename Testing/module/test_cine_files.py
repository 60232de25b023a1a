"""Loading a cine from a file that Slicer cannot read."""

import os
import subprocess

import nibabel
import numpy as np
import pytest
import qt
import slicer

from attgan.errors import InputError
from AttGANRegistrationLib.installation import pip_runs, readers
from AttGANRegistrationLib.jobs.worker_process import MODULE_FOLDER
from harness import bare_python
from module import cine_samples as samples
from module.cine_samples import CAVITY_ML, ED, FRAMES, GRID, ROLES
from module.helpers import click_and_wait, grid_of, scene_state


@pytest.fixture
def path(tmp_path):
    image = nibabel.Nifti1Image(FRAMES.T, GRID.ijk_to_ras)
    image.header.set_zooms((*GRID.spacing[::-1], 40))
    image.header.set_xyzt_units("mm", "msec")
    image.to_filename(tmp_path / "heart.v2.nii.gz")
    return tmp_path / "heart.v2.nii.gz"


@pytest.fixture
def picked(monkeypatch, path):
    monkeypatch.setattr(qt.QFileDialog, "getOpenFileName", lambda *_: str(path), raising=False)
    return path


def test_a_4d_nifti_becomes_a_sequence_with_its_voxels_place_and_times(logic, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    cine = logic.loadCine(path.name)
    frames = [cine.GetNthDataNode(number) for number in range(cine.GetNumberOfDataNodes())]
    np.testing.assert_array_equal([slicer.util.arrayFromVolume(frame) for frame in frames], FRAMES)
    np.testing.assert_allclose(grid_of(frames[-1]).ijk_to_ras, GRID.ijk_to_ras, atol=1e-4)
    assert (cine.GetName(), cine.GetNthIndexValue(5), cine.GetIndexUnit()) == ("heart.v2", "200", "ms")
    assert scene_state()[1][0][0] == samples.proxy_of(cine).GetID()
    result = logic.registerCine(cine, samples.add_segmentation(), ED, **ROLES)
    assert result.figures["structures"][0]["volumes_ml"] == pytest.approx(CAVITY_ML, rel=1e-3)


@pytest.mark.parametrize(("kind", "words"), [("missing", "heart"), ("cut", "heart"), ("3D", "not a cine")])
def test_a_file_that_is_no_cine_is_refused_and_adds_nothing(logic, path, kind, words):
    if kind == "missing":
        path.unlink()
    elif kind == "cut":
        path.write_bytes(path.read_bytes()[:2000])
    else:
        nibabel.Nifti1Image(FRAMES[0].T, GRID.ijk_to_ras).to_filename(path)
    before = scene_state()
    with pytest.raises(InputError, match=words):
        logic.loadCine(path)
    assert scene_state() == before


def test_the_button_loads_a_file_and_chooses_it_without_the_examples_outlines(ui, logic, picked):
    _cine, outlines = logic.loadCineExample()
    click_and_wait(ui, ui.loadCineButton)
    assert (ui.cineSelector.currentNode().GetName(), ui.cineLabelsSelector.currentNode()) == ("heart.v2", None)
    assert (ui.cineDescriptionLabel.text.startswith("3 slices x 6"), ui.cineApplyButton.enabled) == (True, True)
    assert not outlines.GetDisplayVisibility()
    picked.unlink()
    click_and_wait(ui, ui.loadCineButton)
    assert ui.statusLabel.text.startswith("Not done: ")


def test_the_tab_says_that_a_sheared_cine_was_resampled(ui, picked):
    image = nibabel.Nifti1Image(FRAMES.T, None)
    image.set_sform(np.array([[2.4, 0, 0, 0], [0, 2.4, 3, 0], [0, 0, 10, 0], [0, 0, 0, 1]]))
    image.to_filename(picked)
    click_and_wait(ui, ui.loadCineButton)
    assert "resampled" in ui.cineDescriptionLabel.text


@pytest.mark.usefixtures("picked")
@pytest.mark.parametrize("agreed", [False, True])
def test_nibabel_is_installed_only_if_the_user_agrees(ui, logic, path, monkeypatch, agreed):
    installed = []
    monkeypatch.setattr(readers, "missing", lambda names: [] if installed else names)
    monkeypatch.setattr(pip_runs, "pip_install", installed.extend)
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda _question: agreed)
    with pytest.raises(RuntimeError, match="needs nibabel"):
        logic.loadCine(path)
    click_and_wait(ui, ui.loadCineButton)
    assert (installed, ui.cineSelector.nodeCount()) == ((["nibabel>=5.2"], 1) if agreed else ([], 0))


@pytest.mark.harness
def test_nibabel_is_all_that_the_reader_needs_beyond_slicers_own_packages(path, tmp_path):
    python, _site, bundled = bare_python.create(tmp_path, without=("filelock", "tensorboard", "slicer"))
    (bundled / "nibabel").symlink_to(nibabel.__path__[0])
    code = "import sys; from AttGANRegistrationLib.cine.file_job import read\n"
    code += "print(len(read(sys.argv[1], '', lambda *_: None)))"
    environment = os.environ | {"PYTHONPATH": str(MODULE_FOLDER)}
    ran = subprocess.run([python, "-c", code, path], capture_output=True, text=True, env=environment, check=False)
    assert (ran.stdout, ran.stderr) == ("6\n", "")
