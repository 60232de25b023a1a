"""The manual's examples for Slicer's console, run as a user's script."""

from pathlib import Path

import pytest
import slicer

from attgan.phantom import make_pair
from harness.example_pairs import add_pair
from manual import examples
from module.helpers import run_in_slicer

# As in Slicer, where the scene's root directory starts as the user's documents.
PROLOGUE = "slicer.mrmlScene.SetRootDirectory(slicer.app.temporaryPath)\n"
EPILOGUE = """
import sys
assert "torch" not in sys.modules
assert smooth.report["settings"]["closeness"] == -0.5 and rigid.transform.IsLinear()
assert abs(slicer.util.arrayFromMarkupsControlPoints(onMoving, world=True) - (10, 20, 5)).max() < 0.3
print(logic.worker.pid)
"""


@pytest.mark.parametrize("options", [[], pytest.param(["--no-main-window"], marks=pytest.mark.thorough)])
@pytest.mark.harness
def test_the_examples_run_without_torch_in_slicer_and_leave_no_worker(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair = add_pair(make_pair(40).inputs)
    for node, name in ((pair.fixed, "fixed"), (pair.moving, "moving"), (pair.moving_labels, "moving_labels")):
        assert slicer.util.saveNode(node, str(tmp_path / f"{name}.nii.gz"))
    Path("script.py").write_text(PROLOGUE + examples("reference/console", "how-to/install") + EPILOGUE)

    finished = run_in_slicer(*options, "script.py")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert finished.stdout.startswith("No problem found 0")
    assert not Path("/proc", str(int(finished.stdout.split()[-1]))).exists()
    labels = slicer.util.loadLabelVolume(tmp_path / "warped_labels.nrrd")
    assert labels.GetImageData().GetDimensions() == pair.fixed.GetImageData().GetDimensions()
    assert "No problem found" in Path("report.html").read_text()
    assert "No problem found" in Path("tables/summary.csv").read_text()
