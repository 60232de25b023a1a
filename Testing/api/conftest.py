"""A small pair, as volumes and as files, and its registration."""

import pytest

import attgan
from api.libraries import INPUTS, QUICK
from attgan import io


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    paths = {role: folder / f"{role}.nii.gz" for role in ("fixed", "moving", "fixed_labels", "moving_labels")}
    for role, path in paths.items():
        io.write_volume(getattr(INPUTS, role), path)
    return paths


@pytest.fixture(scope="session")
def result(files):
    return attgan.register(**files, moving_points=INPUTS.moving_points.positions, **QUICK)


@pytest.fixture(scope="session")
def folder(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "out"
    result.save(path)
    return path
