"""What pip is asked for on each system, and the releases that are known not to do."""

from pathlib import Path

import pytest
from packaging.requirements import Requirement
from setuptools.config.pyprojecttoml import load_file

PROJECT = load_file(Path(__file__).parents[2] / "pyproject.toml")["project"]


def accepted(name, versions, system="linux", machine="x86_64", python="3.12"):
    environment = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    needs = [need for need in map(Requirement, PROJECT["dependencies"]) if need.name == name]
    needs = [need for need in needs if need.marker is None or need.marker.evaluate(environment)]
    return [version for version in versions if needs and all(version in need.specifier for need in needs)]


@pytest.mark.parametrize(
    ("computer", "expected"),
    [
        (("darwin", "x86_64", "3.12"), ["0.62.1"]),
        (("darwin", "x86_64", "3.14"), []),
        (("darwin", "arm64", "3.12"), ["0.62.1", "0.63.0"]),
        (("win32", "AMD64", "3.12"), ["0.62.1", "0.63.0"]),
        (("linux", "x86_64", "3.14"), ["0.62.1", "0.63.0"]),
    ],
    ids=str,
)
def test_an_intel_mac_is_asked_only_for_a_numba_that_has_wheels(computer, expected):
    assert accepted("numba", ["0.62.1", "0.63.0"], *computer) == expected


def test_no_pydicom_that_downloads_on_import_and_no_filelock_that_needs_flock():
    assert accepted("pydicom", ["3.0.0", "3.0.1"]) == ["3.0.1"]
    assert accepted("filelock", ["3.12.0", "3.23.0", "3.24.3"]) == ["3.24.3"]


def test_no_reader_that_breaks_when_pip_brings_numpy_2():
    assert accepted("h5py", ["3.10.0", "3.11.0"]) == ["3.11.0"]
    assert accepted("nibabel", ["5.1.0", "5.2.0"]) == ["5.2.0"]
