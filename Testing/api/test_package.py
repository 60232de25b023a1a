"""What `import attgan` offers and loads, and the examples of its manual page."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel

import attgan
from attgan import io
from engine.known_cine import HEART, register_truly
from manual import examples

NEW_PROCESS = """
import contextlib, gc, logging, os, sys
import attgan
assert not {"numpy", "scipy", "torch", "SimpleITK", "nibabel"} & set(sys.modules)

def state():
    return dict(os.environ), gc.get_threshold(), logging.root.handlers[:], logging.getLogger("attgan").level

before = state()
folder, image = sys.argv[1:]
attgan.apply(folder, image)
attgan.apply(folder, [[1e4, 0, 0]])
attgan.inspect(folder, fixed=image, moving=image)
logging.getLogger("attgan").warning("unheard")
with contextlib.suppress(attgan.InputError):
    attgan.register(image, "missing.nii")
assert not {"torch", "numba", "ants"} & set(sys.modules)
assert state() == before
"""


def test_nothing_is_loaded_printed_or_changed_without_need(files, folder):
    command = [sys.executable, "-c", NEW_PROCESS, folder, files["moving"]]
    done = subprocess.run(command, cwd=Path(attgan.__file__).parents[1], capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)


def test_every_export_is_there_for_python_and_for_type_checkers():
    tree = ast.parse(Path(attgan.__file__).read_text("utf-8"))
    declared = next(node for node in tree.body if isinstance(node, ast.If)).body
    modules = {alias.name: node.module for node in declared for alias in node.names}
    assert modules == {name: getattr(attgan, name).__module__ for name in attgan.__all__}
    assert set(attgan.__all__) <= set(dir(attgan))
    assert not hasattr(attgan, "registre")


def test_the_examples_of_the_manual_run(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    register_truly(monkeypatch)
    monkeypatch.setattr("logging.basicConfig", lambda level: None)
    for path in files.values():
        shutil.copy(path, tmp_path)
    nibabel.Nifti1Image(HEART.cine.frames.T, HEART.cine.grid.ijk_to_ras).to_filename("cine.nii.gz")
    io.write_volume(HEART.outlines[0][0], "ed_labels.nii.gz")
    exec(examples("python"), {})
    assert all(Path(name, "report.json").is_file() for name in ("out", "heart"))
