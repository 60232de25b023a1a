"""A large result is rounded so that its scene is small, and stays right."""

import shutil
import zipfile

import numpy as np
import slicer

from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.inspection.folds import find_folds
from attgan.job import no_tick
from attgan.worker import packing
from AttGANRegistrationLib.scene import bundles
from AttGANRegistrationLib.scene.transform_nodes import add_transform
from module import fake_worker
from module.scene_samples import POINTS, add_grid_transform, from_world
from module.view_scenes import GRID


def unpacked(packed):
    grid, vectors = packed.field
    return Mapping(packed.linear, Field.from_millimetres(vectors, grid))


def test_a_large_field_moves_by_a_256th_of_a_voxel_at_most_and_its_scene_is_under_half(tmp_path, monkeypatch):
    mapping = Mapping(
        fake_worker.LINEAR,
        Field.from_millimetres(4 * np.sin(GRID.points() @ np.random.default_rng(0).random((3, 3)) / 20), GRID),
    )
    sizes = []
    for large in (np.prod(GRID.shape) + 1, np.prod(GRID.shape)):
        monkeypatch.setattr(packing, "LARGE_VOXELS", large)
        packed, _rounded = packing.pack_mapping(mapping)
        slicer.mrmlScene.Clear()
        add_transform(packed, "packed")
        path = tmp_path / f"{large}.mrb"
        assert slicer.util.saveScene(str(path))
        sizes.append(path.stat().st_size)
    assert sizes[1] < sizes[0] / 2
    assert 0 < abs(packed.field[1] - mapping.field.to_millimetres()).max() <= 2 / 256
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(path))
    np.testing.assert_allclose(from_world(slicer.util.getNode("packed"), POINTS), unpacked(packed)(POINTS), atol=1e-5)


def test_a_scene_stays_as_slicer_wrote_it_without_a_field_of_ours_or_if_compressing_fails(tmp_path, monkeypatch):
    def refuse(*_paths):
        raise OSError("the disk is full")

    def compressions():
        assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
        assert [path.name for path in tmp_path.iterdir()] == ["scene.mrb"]
        with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
            assert bundle.testzip() is None
            return {it.compress_type for it in bundle.infolist() if it.filename.endswith(".h5")}

    add_grid_transform()
    assert compressions() == {zipfile.ZIP_STORED}
    add_transform(packing.PackedMapping(np.eye(4), (GRID, np.ones((*GRID.shape, 3), np.float32))), "Pintér 数据")
    assert compressions() == {zipfile.ZIP_DEFLATED}
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    np.testing.assert_allclose(from_world(slicer.util.getNode("Pintér 数据"), POINTS), POINTS + 1)
    monkeypatch.setattr(shutil, "copymode", refuse)
    told = []
    monkeypatch.setattr(bundles.logger, "warning", lambda *words: told.append(words))
    assert (compressions(), len(told)) == ({zipfile.ZIP_STORED}, 1)


def test_rounding_never_flattens_a_cell(monkeypatch):
    monkeypatch.setattr(packing, "LARGE_VOXELS", 0)
    grid = Grid((6, 6, 6), np.eye(4))
    for width, steps in ((0.002, 1024), (0.0002, None)):  # of one layer of cells, in voxels
        field = np.zeros((3, *grid.shape), np.float32)
        field[0, 3:] = width - 1
        packed, _rounded = packing.pack_mapping(Mapping(np.eye(4), Field(field, grid)))
        assert find_folds(unpacked(packed), no_tick) is None
        assert packed.field[1].min() == (np.rint(field.min() * steps) / steps if steps else field.min())


def test_a_large_map_keeps_its_sign_its_gaps_and_three_digits(monkeypatch):
    monkeypatch.setattr(packing, "LARGE_VOXELS", 0)
    values = np.array([[[-2.123456, 1e-20, 0, 0.999999, 31.41592, np.nan, np.inf]]], np.float32)
    rounded = packing.rounded_map(Volume(values, Grid(values.shape, np.eye(4)))).array
    np.testing.assert_allclose(rounded, values, rtol=5e-4)
    assert not (rounded.view(np.uint32) & 0x1FFF).any()
