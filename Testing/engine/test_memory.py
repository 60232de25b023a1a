"""The working resolution follows the memory at hand; warped images keep theirs."""

import ctypes
import json
import struct
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from attgan import io
from attgan.cli.main import main
from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.images.resample import same_grid
from attgan.job import Inputs
from attgan.kernels import Kernels, kernels_for
from attgan.pipeline import budget, register
from attgan.settings import Settings
from attgan.system import memory
from attgan.transforms.jacobian import LEAST_JACOBIAN, least_determinant
from engine.bent_pair import FIXED, GRID, MOVING, error
from engine.known_cine import HEART
from engine.pretend_gpu import pretend_gpu
from engine.scenes import picture


@pytest.fixture
def short_of_memory(monkeypatch):
    """Room for about a fifth of the pair's voxels."""
    monkeypatch.setattr(budget, "_FEWEST_VOXELS", FIXED.array.size // 5)
    monkeypatch.setattr(budget, "memory_at_hand", lambda: 0.4e9)


def test_with_little_memory_the_work_is_coarser_and_the_report_says_so(short_of_memory, tmp_path):
    inputs = Inputs(FIXED, MOVING, picture(GRID)[1])
    io.write_results(tmp_path, inputs, result := register(inputs, Settings(method="attgan")))
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["working_spacing_mm"] > 2
    assert report["notices"] == [
        f"With only 0.36 GB of memory, the working voxels were {report['working_spacing_mm']:.3g} mm instead of "
        "1.5 mm, and the transform has a coarser grid than the images."
    ]
    assert error(result) < 0.7 * error(register(inputs, Settings(method="affine")))
    assert report["quality"]["inverse_error_mm"] < 0.1
    for name in ("warped", "jacobian", "labels"):
        assert io.read_grid(tmp_path / f"{name}.nrrd").shape == GRID.shape
    for name in ("transform", "inverse"):
        saved = io.read_transform(tmp_path / f"{name}.nrrd").as_mapping(None)
        assert np.prod(saved.field.grid.shape) <= FIXED.array.size // 5
        assert least_determinant(saved.field.steps).min() >= LEAST_JACOBIAN

    io.write_volume(MOVING, tmp_path / "moving.nrrd")
    moving, ours = (sitk.ReadImage(tmp_path / f"{name}.nrrd") for name in ("moving", "warped"))
    field = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / "transform.nrrd", sitk.sitkVectorFloat64))
    difference = sitk.GetArrayFromImage(sitk.Resample(moving, ours, field)) - result.warped.array
    assert np.abs(difference).mean() < 1e-3 * np.ptp(MOVING.array)


def test_apply_gives_a_coarse_fields_image_its_full_grid(short_of_memory, tmp_path):
    io.write_results(tmp_path / "out", Inputs(FIXED, MOVING), result := register(Inputs(FIXED, MOVING)))
    io.write_volume(MOVING, moving := tmp_path / "moving.nrrd")
    assert main(["apply", str(tmp_path / "out/transform.nrrd"), str(moving), "-o", str(tmp_path / "again.nrrd")]) == 0
    again = io.read_volume(tmp_path / "again.nrrd")
    assert same_grid(again.grid, GRID)
    assert np.abs(again.array - result.warped.array).mean() < 1e-3 * np.ptp(MOVING.array)


def test_no_notice_tells_of_a_change_that_was_not_made(short_of_memory):
    (notice,) = register(Inputs(FIXED, MOVING), Settings(method="affine")).report["notices"]
    assert "coarser grid" not in notice
    frames = Inputs(HEART.cine.frame(2), HEART.cine.frame(0))
    assert register(frames, Settings.from_preset("cardiac")).report["notices"] == []


def test_a_start_that_bends_leaves_less_room():
    volume = Volume(np.broadcast_to(np.int16(0), (256, 400, 400)), Grid((256, 400, 400), np.eye(4)))
    start = Mapping(np.eye(4), Field(np.zeros((3, *GRID.shape), np.float32), GRID))
    plain, bent = (
        budget.Budget.of(Inputs(volume, volume, initial=it), Settings(memory=2.6), kernels_for(torch.device("cpu")))
        for it in (None, start)
    )
    assert bent.working_voxels < 0.5 * plain.working_voxels


def test_a_small_gpu_sets_the_limit_unless_an_amount_is_named(monkeypatch):
    volume = Volume(np.broadcast_to(np.int16(0), (256, 512, 512)), Grid((256, 512, 512), np.eye(4)))
    monkeypatch.setattr(budget, "memory_at_hand", lambda: 64e9)
    with pretend_gpu(monkeypatch):
        free, named = (
            budget.Budget.of(Inputs(volume, volume), Settings(memory=it), Kernels(torch.device("cuda")))
            for it in (0, 16)
        )
    assert free.gigabytes == pytest.approx(7.2)
    assert free.field_voxels < volume.array.size < named.field_voxels


def test_the_fast_preset_follows_the_image_not_millimetres():
    tiny = (
        Volume(it.array, Grid(GRID.shape, np.diag([0.1, 0.1, 0.1, 1]) @ GRID.index_to_world)) for it in (FIXED, MOVING)
    )
    assert register(Inputs(*tiny), Settings.from_preset("fast")).report["working_spacing_mm"] == 0.15


def test_a_named_amount_goes_before_what_is_free(short_of_memory):
    report = register(Inputs(FIXED, MOVING), Settings(memory=2)).report
    assert (report["working_spacing_mm"], report["notices"]) == (1.5, [])


@pytest.mark.parametrize("shape", [(256, 512, 512), (1, 3000, 2000), (3, 901, 1400)], ids=str)
def test_a_coarser_field_covers_its_image_and_lies_on_its_voxels(shape):
    image = Grid(shape, np.diag([2.5, 0.7, 0.7, 1]))
    coarse = budget.Budget(1, 0, 600_000).field_grid(image)
    strides = coarse.index_to_index(image).diagonal()[:3]
    assert 200_000 < np.prod(coarse.shape) <= 600_000
    np.testing.assert_allclose(strides, np.rint(strides))
    assert (np.rint(strides) * (np.array(coarse.shape) - 1) >= np.array(shape) - 1).all()


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/user.slice\n", {"user.slice/memory.max": "max\n"}, 1024 * 8_000_100),
        ("0::/\n", {"memory.max": "3000000000\n"}, 3e9),
        ("0::/job/step\n", {"job/step/memory.max": "max\n", "job/memory.max": "2000000000\n"}, 2e9),
        ("5:cpu:/\n4:memory:/slurm\n", {"memory/slurm/memory.limit_in_bytes": "4000000000\n"}, 4e9),
    ],
    ids=["laptop", "container", "job", "older cluster"],
)
def test_the_limit_of_a_container_or_a_job_counts(tmp_path, groups, limits, expected):
    files = {
        "proc/meminfo": "MemTotal:  16000000 kB\nMemAvailable:   8000000 kB\n",
        "proc/self/status": "VmHWM:\t  900 kB\nVmRSS:\t  100 kB\n",
        "proc/self/cgroup": groups,
        **{f"sys/fs/cgroup/{name}": text for name, text in limits.items()},
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.on_linux(tmp_path) == expected


@pytest.mark.parametrize("held", [0, 3_000_000_000])
def test_on_windows_what_the_process_holds_is_not_missed_from_what_is_free(held):
    def status(structure):
        assert struct.unpack_from("I", structure) == (64,)
        struct.pack_into("IIQQ", structure, 0, 64, 50, 16_000_000_000, 8_000_000_000 - held)

    def counters(process, structure, size):
        assert (ctypes.c_ssize_t(process.value).value, size) == (-1, 72)
        struct.pack_into("IIQQ", structure, 0, 72, 12345, 7_000_000_000, held)

    assert memory.on_windows(SimpleNamespace(GlobalMemoryStatusEx=status, K32GetProcessMemoryInfo=counters)) == 8e9


@pytest.mark.parametrize("free_pages", [3_000_000, 1000])
def test_on_macos_half_of_all_memory_counts_whatever_the_process_holds(monkeypatch, free_pages):
    figures = {"SC_PHYS_PAGES": 4_000_000, "SC_AVPHYS_PAGES": free_pages, "SC_PAGE_SIZE": 4096}
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(memory, "os", SimpleNamespace(sysconf=figures.get))
    assert memory.memory_at_hand() == 2_000_000 * 4096
