"""Imports point down the layers, and each library is used only where it belongs."""

import ast
import graphlib
import sys
from functools import cache
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "AttGANRegistration"
# From the top. A part may import from the rows below its own, and not from its neighbours.
LAYERS = {
    "attgan": [
        {"__init__", "__main__"},
        {"cli"},
        {"api", "worker"},
        {"batch"},
        {"workflows"},
        {"tasks", "fusion", "evaluation", "training"},
        {"io", "pipeline"},
        {"methods", "heart", "cohort"},
        {"kernels", "report"},
        {"inspection"},
        {"transforms"},
        {"images", "phantom", "example"},
        {"job", "settings"},
        {"geometry"},
        {"errors"},
        {"system", "migrations"},
    ],
    "AttGANRegistrationLib": [
        {"__init__", "panel", "self_test", "leftovers"},
        {"logic"},
        {"cine", "examples", "parameters"},
        {"options"},
        {"installation"},
        {"jobs"},
        {"views", "carrying"},
        {"results"},
        {"scene"},
    ],
}
# Any library that is not named here is not allowed at all. Slicer bundles numpy, scipy and pillow.
ANYWHERE = {*sys.stdlib_module_names, "attgan", "numpy", "scipy", "PIL"}
LIBRARIES = {
    "torch": ("kernels", "methods", "pipeline", "training", "worker.checkup"),
    "numba": ("kernels", "worker.checkup"),
    "llvmlite": ("kernels",),
    "safetensors": ("methods.weights", "worker.checkup"),
    **dict.fromkeys(("SimpleITK", "nibabel", "ants", "pydicom", "highdicom", "h5py", "bs4", "tensorboardX"), ("io",)),
    **dict.fromkeys(("distributed", "filelock"), ("batch",)),
    "matplotlib": ("report.charts",),
    "contourpy": ("images.contours",),
    "tqdm": ("cli",),
}
OF_SLICER = {"AttGANRegistrationLib", "slicer", "qt", "vtk", "ctk", "SampleData", "PyTorchUtils", "packaging"}


@cache
def imports_in(package):
    """What each module imports when it runs, at the top or inside a function."""
    found = {}
    for path in (SOURCE / package).rglob("*.py"):
        tree, names = ast.parse(path.read_text(encoding="utf-8")), set()
        tree.body = [it for it in tree.body if not (isinstance(it, ast.If) and ast.unparse(it.test) == "TYPE_CHECKING")]
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
        found[".".join(path.relative_to(SOURCE).with_suffix("").parts)] = names - {"attgan.__version__"}
    return found


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down(package):
    depth = {part: number for number, row in enumerate(LAYERS[package]) for part in row}
    assert {module.split(".")[1] for module in imports_in(package)} == depth.keys()
    upward = [
        (module, name)
        for module, names in imports_in(package).items()
        for name in names
        if name.startswith(f"{package}.")
        and (part := name.split(".")[1]) != (own := module.split(".")[1])
        and depth[part] <= depth[own]
    ]
    assert upward == []


@pytest.mark.parametrize("package", LAYERS)
def test_no_modules_import_each_other(package):
    modules = imports_in(package)
    needs = {
        module: {it for name in names for it in (name, name.rpartition(".")[0]) if it in modules}
        for module, names in modules.items()
    }
    assert set(graphlib.TopologicalSorter(needs).static_order()) == modules.keys()


def test_each_library_stays_in_its_place():
    strays = [
        (module, name)
        for module, names in imports_in("attgan").items()
        for name in names
        if (library := name.split(".")[0]) not in ANYWHERE
        and not any(f"{module}.".startswith(f"attgan.{place}.") for place in LIBRARIES.get(library, ()))
    ]
    assert strays == []


def test_the_module_uses_only_what_slicer_bundles():
    used = {name.split(".")[0] for names in imports_in("AttGANRegistrationLib").values() for name in names}
    assert used - ANYWHERE - OF_SLICER == set()


def test_no_file_only_forwards_names():
    for path in SOURCE.rglob("*.py"):
        if path.name != "__init__.py":
            body = ast.parse(path.read_text(encoding="utf-8")).body[1:]
            assert any(not isinstance(it, (ast.Import, ast.ImportFrom)) for it in body), path
