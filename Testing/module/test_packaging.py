"""What CMake ships, staged by a stub of Slicer's CMake package, and what the Extensions Index is told."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from AttGANRegistrationLib.installation import packages
from harness import bare_python

ROOT = Path(__file__).parents[2]

USE_STAGED_COPY = """
import importlib.util
import logging
import os
import sys
from pathlib import Path

logging.basicConfig(level=logging.INFO, stream=sys.stdout)
staged = Path(sys.argv[1])
sys.path.insert(0, sys.argv[2])
assert not os.access(staged, os.W_OK)
absent = ["attgan", "torch", "numba", "safetensors", "nibabel", "SimpleITK", "tqdm"]
assert not any(map(importlib.util.find_spec, absent))
import slicer
from harness import application

application.start(staged)
print(slicer.util.getModuleWidget("AttGANRegistration").ui.installationLabel.text)
slicer.modules.AttGANRegistrationInstance.runTest()
ours = [module for name, module in sys.modules.items() if name.lower().startswith("attgan")]
assert ours and all(Path(module.__file__).is_relative_to(staged) for module in ours), ours
"""


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    build = tmp_path_factory.mktemp("build") / "Pintér 数据" / "a b"
    options = [f"-DSlicer_DIR={ROOT / 'Testing' / 'harness' / 'cmake'}", "-DBUILD_TESTING=ON"]
    # Nothing is built, so the test needs no build tools.
    options += [f"-DCMAKE_{tool}={shutil.which('true')}" for tool in ("C_COMPILER", "CXX_COMPILER", "MAKE_PROGRAM")]
    options += ["-DCMAKE_C_COMPILER_FORCED=ON", "-DCMAKE_CXX_COMPILER_FORCED=ON"]
    subprocess.run([sys.executable, "-m", "cmake", "-S", ROOT, "-B", build, *options], check=True)
    subprocess.run(["chmod", "-R", "a-w", build / "modules"], check=True)
    yield build / "modules"
    subprocess.run(["chmod", "-R", "u+w", build / "modules"], check=True)


def files_under(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in files if not any(part == "__pycache__" or ".egg-info" in part for part in path.parts)}


def test_every_file_of_the_module_folder_ships_and_the_self_test_is_registered(staged):
    assert files_under(staged) == files_under(ROOT / "AttGANRegistration") - {Path("CMakeLists.txt")}
    assert [path.name for path in staged.glob("*.py")] == ["AttGANRegistration.py"]  # Slicer loads each as a module
    assert (staged.parent / "unittests.txt").read_text() == "AttGANRegistration.py"


def test_the_shipped_copy_inspects_and_repairs_from_a_read_only_folder_with_nothing_installed(staged, tmp_path):
    """That is the self-test. The worker runs in the same bare Python."""
    python, _site, _bundled = bare_python.create(tmp_path, without=("simpleitk",))
    heeding_permissions = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*heeding_permissions, python, "-c", USE_STAGED_COPY, staged, ROOT / "Testing"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert not any(sign in finished.stderr for sign in ("ERR|", "WARN|", "Traceback")), finished.stderr
    assert "Not installed yet: torch, safetensors, numba" in finished.stdout
    assert "The self-test passed" in finished.stdout


def test_the_index_entry_agrees_with_cmake_and_its_pictures_exist():
    entry = json.loads((ROOT / "AttGANRegistration.json").read_text())
    cmake = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text()))
    assert entry["$schema"].endswith("slicer-extension-catalog-entry-schema-v1.0.2.json#")
    assert (entry["category"], entry["build_dependencies"]) == (cmake["CATEGORY"], cmake["DEPENDS"].split())
    assert entry["scm_url"] == f"{cmake['HOMEPAGE']}.git"
    for address in (cmake["ICONURL"], *cmake["SCREENSHOTURLS"].split()):
        assert (ROOT / address.removeprefix(f"{cmake['HOMEPAGE']}/raw/{entry['scm_revision']}/")).is_file()
    with Image.open(ROOT / "Resources" / "AttGANRegistration.png") as icon:
        assert icon.size == (128, 128)


def test_slicer_is_asked_for_the_versions_that_the_pip_package_needs():
    declared = dict(re.findall(r'"(\w+)>=([\d.]+)', (ROOT / "pyproject.toml").read_text()))
    assert packages.OLDEST.items() <= declared.items()
