"""What CMake ships, staged by a stub of Slicer's CMake package."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

USE_STAGED_COPY = """
import sys
from pathlib import Path

staged = Path(sys.argv[1])
sys.path[:0] = [sys.argv[2], str(staged)]
# A user's Slicer has none of these when the panel is first opened.
sys.modules.update(dict.fromkeys(["torch", "numba", "safetensors", "nibabel", "SimpleITK", "tqdm"]))
import slicer
from harness import application

application.start(staged)
print(slicer.util.getModuleWidget("AttGANRegistration").ui.statusLabel.text)
ours = [module for name, module in sys.modules.items() if name.lower().startswith("attgan")]
assert ours and all(Path(module.__file__).is_relative_to(staged) for module in ours), ours
"""


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    stub = ROOT / "Testing" / "harness" / "cmake"
    # Nothing is built, so the test needs no build tools.
    no_tools = [f"-DCMAKE_{tool}={shutil.which('true')}" for tool in ("C_COMPILER", "CXX_COMPILER", "MAKE_PROGRAM")]
    no_tools += ["-DCMAKE_C_COMPILER_FORCED=ON", "-DCMAKE_CXX_COMPILER_FORCED=ON"]
    command = [sys.executable, "-m", "cmake", "-S", ROOT, "-B", build, f"-DSlicer_DIR={stub}", *no_tools]
    subprocess.run(command, check=True)
    return build / "modules"


def files_under(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in files if not any(part == "__pycache__" or ".egg-info" in part for part in path.parts)}


def test_every_file_of_the_module_folder_ships(staged):
    assert files_under(staged) == files_under(ROOT / "AttGANRegistration") - {Path("CMakeLists.txt")}
    assert [path.name for path in staged.glob("*.py")] == ["AttGANRegistration.py"]  # Slicer loads each as a module


def test_the_shipped_copy_opens_its_panel_with_nothing_installed(staged, tmp_path):
    command = [sys.executable, "-c", USE_STAGED_COPY, staged, ROOT / "Testing"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert "Not installed yet: torch, safetensors, numba" in finished.stdout
