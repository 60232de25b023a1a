"""What a released manual showed keeps working: its Python examples as they were, and every name that it mentions."""

import pkgutil
import re
from pathlib import Path

import nibabel
import numpy as np
import pytest
import slicer

from attgan import io
from attgan.phantom import make_pair
from AttGANRegistration import AttGANRegistrationLogic
from module.helpers import run_in_slicer

_, *_PARTS = re.split(r"^==== (.+)\n", (Path(__file__).parent / "stored/manual-0.6.txt").read_text("utf-8"), flags=re.M)
EXAMPLES = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
# Those that only the text names, by their owner.
NAMES = {
    "attgan.cohort": "summarise",
    "attgan.errors": "Cancelled InputError",
    "attgan.evaluation.pair": "evaluate_simulated",
    "attgan.geometry": "Grid.from_ijk Volume",
    "attgan.heart.curves": "measure",
    "attgan.heart.tables": "tables",
    "attgan.inspection.mending": "mend",
    "attgan.inspection.versions": "upgraded",
    "attgan.io": "check_output_folder image_stem is_image read_cine read_grid read_labels read_mask read_moving_labels "
    "read_points read_stack read_structures read_transform read_volume write_results write_stack write_volume",
    "attgan.report.csv_text": "csv_text",
    "attgan.report.tables": "tables",
}
CALLS = "cineResults loadCine results stackCine startCine startInspection startLoadingCine startRepair"


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = make_pair(40).inputs
    for name in ("fixed", "moving", "moving_labels"):
        io.write_volume(getattr(inputs, name), f"{name}.nii.gz")
    return inputs


def test_every_name_is_still_there():
    for module, names in NAMES.items():
        for name in names.split():
            assert callable(pkgutil.resolve_name(f"{module}:{name}"))
    assert [name for name in CALLS.split() if not hasattr(AttGANRegistrationLogic, name)] == []
    assert callable(slicer.modules.AttGANRegistrationInstance.runTest)


def test_the_scripts_for_python_run(scans, capfd):
    nibabel.Nifti1Image(np.ones((8, 8, 3), np.float32), np.eye(4)).to_filename("slice_over_time.nii.gz")
    names = {}
    for page in ("command-line", "files", "evaluation", "heart", "inspection"):
        exec(EXAMPLES[page], names)
    nmse, ejection_fraction, headline = capfd.readouterr().out.splitlines()
    linear, registered = map(float, nmse.split())
    assert registered < linear
    assert float(ejection_fraction) == pytest.approx(60, abs=5)
    assert headline == "No problem found"
    assert names["result"].attention == {}
    assert len(io.read_cine("cine.nii.gz")) == 3

    chain = io.read_transform("out")
    point = np.array([[10.0, -20.0, 5.0]])
    moved = chain(point)
    assert moved[0] == pytest.approx(names["moving_point"], abs=0.01)
    assert chain.as_mapping(scans.fixed.grid)(point) == pytest.approx(moved, abs=0.01)
    assert chain.then(chain.inverted())(point) == pytest.approx(point, abs=0.3)


@pytest.mark.usefixtures("scans")
@pytest.mark.harness
def test_the_scripts_for_slicer_run():
    Path("script.py").write_text("\n".join(EXAMPLES[page] for page in ("console", "views", "cine", "install")))
    finished = run_in_slicer("--no-main-window", "script.py")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert finished.stdout.startswith("No problem found 0")
    assert all(map(Path.is_file, map(Path, ["warped_labels.nrrd", "report.html", "tables/summary.csv", "curves.csv"])))
