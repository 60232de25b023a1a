"""What can be known of the GPU's path without a GPU: nothing strays to the CPU, no step waits, and a failure is met."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch

from attgan import io
from attgan.geometry import Field, Mapping, Volume
from attgan.job import Inputs, Points
from attgan.kernels import graphs, kernels_for
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.fcnet import published
from attgan.methods.unfolding import without_folds
from attgan.pipeline import register
from attgan.pipeline.cine import register_cine
from attgan.settings import Settings
from attgan.transforms.jacobian import LEAST_JACOBIAN, least_determinant
from benchmarks import gpu as gpu_benchmark
from engine.bent_pair import FIXED, GRID, MOVING, error, run
from engine.known_cine import HEART
from engine.pretend_gpu import CUDA, CountingLaunches, NotCapturable, StrayTensor, pretend_gpu
from engine.scenes import bend, picture, probes, smooth_field

MASK = Volume((np.indices(GRID.shape)[0] > 4).astype(np.uint8), GRID)
START = Mapping(np.eye(4), Field(smooth_field(GRID.shape, 1, 0.3), GRID))
GUIDES = [Points(positions, ("a", "b", "c")) for positions in (probes(3), bend(probes(3)))]
LESION = Volume((np.linalg.norm(GRID.points(), axis=-1) < 6).astype(np.uint8), GRID)
RUNS = {
    "default": ({"moving_labels": picture(GRID)[1], "fixed_labels": picture(GRID)[1]}, {"attention": True}),
    "no-refine": ({"fixed_mask": MASK, "moving_mask": MASK}, {"refine": False}),
    "fast": ({"initial": START}, {"preset": "fast"}),
    "published": ({}, {"preset": "published"}),
    "fcnet": ({}, {"method": "fcnet"}),
    "rigid": ({}, {"method": "rigid"}),
    "guided": ({"fixed_guides": GUIDES[0], "moving_guides": GUIDES[1], "moving_ignore": LESION}, {"preset": "body"}),
    "same-patient": (
        {"fixed_guides": GUIDES[0], "moving_guides": GUIDES[1], "moving_ignore": LESION},
        {"preset": "same-patient"},
    ),
    "contrasts": ({"moving": Volume(np.abs(MOVING.array - 600), GRID)}, {}),
}


def steps_that_wait(gpu, work):
    """For each stage, how many steps it had, and in how many of them the host waited. With the work's result."""
    steps, waiting, before = Counter(), Counter(), 0

    def progress(stage, _share):
        nonlocal before
        steps[stage] += 1
        waiting[stage] += gpu.waits > before
        before = gpu.waits

    return steps, waiting, work(progress)


def test_the_pretend_gpu_refuses_a_stray_tensor_and_counts_waits(monkeypatch):
    with pretend_gpu(monkeypatch) as gpu:
        ones = torch.ones(3, device="cuda")
        with pytest.raises(StrayTensor):
            ones.exp() + torch.ones(3)
        assert (gpu.waits, float(ones.sum()), ones[[0, 1]].device.type, gpu.waits) == (0, 3, "cuda", 2)


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=pytest.mark.thorough) if it in ("guided", "contrasts") else it for it in RUNS]
)
def test_a_pair_stays_on_the_gpu_and_gets_the_cpus_result(monkeypatch, name):
    inputs = Inputs(**{"fixed": FIXED, "moving": MOVING} | RUNS[name][0])
    settings = Settings.from_preset(**RUNS[name][1])
    expected = register(inputs, settings)
    with pretend_gpu(monkeypatch) as gpu:
        steps, waiting, result = steps_that_wait(gpu, partial(register, inputs, settings))
    assert result.report["device"] == "cuda (Pretend)"
    assert error(result, expected.transform.forward) < 0.05
    assert np.abs(result.warped.array - expected.warped.array).mean() < 0.002 * np.ptp(MOVING.array)
    for stage in ("Attentional generator", "Refining", "Fitting FCNet"):
        assert waiting[stage] <= 4, f"{stage}: {waiting[stage]} of {steps[stage]}"


def test_a_replayed_step_takes_new_arguments_and_runs_once_for_each_call(monkeypatch):
    with pretend_gpu(monkeypatch) as gpu:
        total = torch.zeros(2, device="cuda")
        step = graphs.Replayed(lambda values, factor: total.add_(values * factor) + 1)
        results = [
            step(torch.full((2,), float(value), device="cuda"), factor) for value, factor in enumerate(range(3, 7))
        ]
        assert [result.tolist() for result in results] == [[1, 1], [5, 5], [15, 15], [33, 33]]
        assert gpu.counts["replays"] == 3


@pytest.mark.parametrize(
    "step",
    [lambda it: it * float(it.sum()), lambda it: it + torch.ones(2).to("cuda", non_blocking=True)],
    ids=["wait", "copy"],
)
def test_the_pretend_gpu_records_no_step_that_needs_the_host(monkeypatch, step):
    with pretend_gpu(monkeypatch):
        replayed = graphs.Replayed(step)
        result = replayed(torch.ones(2, device="cuda"))
        with pytest.raises(NotCapturable):
            replayed(result)


@pytest.mark.parametrize(
    "name", ["fast", *(pytest.param(it, marks=pytest.mark.thorough) for it in ("guided", "contrasts", "symmetric"))]
)
def test_graphs_are_off_unless_asked_for_and_replay_to_the_same_field(monkeypatch, name):
    given, chosen = RUNS.get(name, ({}, {"preset": "same-patient"}))
    work = partial(
        register, Inputs(**{"fixed": FIXED, "moving": MOVING} | given), Settings(**chosen, effort=0.2, linear="none")
    )
    monkeypatch.delenv(graphs.SWITCH, raising=False)
    with pretend_gpu(monkeypatch) as gpu:
        expected = work()
        assert gpu.counts["replays"] == 0
        monkeypatch.setenv(graphs.SWITCH, "1")
        result = work()
    assert (result.report["device"], gpu.counts["replays"] > 0) == ("cuda (Pretend)", True)
    np.testing.assert_array_equal(result.transform.forward.field.steps, expected.transform.forward.field.steps)


def test_folds_are_opened_on_the_gpu_in_few_launches(monkeypatch):
    steps = smooth_field((20, 24, 37), 5, 1.1, sigma=2)
    with pretend_gpu(monkeypatch) as gpu:
        field = to_tensor(steps, CUDA)
        gpu.counts.clear()
        with CountingLaunches(gpu):
            field, moved = without_folds(field, kernels_for(CUDA), lambda: None)
        counts, repaired = gpu.counts.copy(), to_array(field)
    assert least_determinant(steps).min() < 0 < LEAST_JACOBIAN < least_determinant(repaired).min()
    assert moved == np.count_nonzero((repaired != steps).any(0))
    assert counts["bytes"] < steps.nbytes / 20
    assert 0 < counts["launches"] < 4000


def test_the_host_opens_the_folds_that_outlast_the_gpus_sweeps(monkeypatch):
    monkeypatch.setattr("attgan.kernels.choice._SWEEPS_ON_A_GPU", 1)
    monkeypatch.setattr("attgan.methods.unfolding._smoothed_open", None)
    steps = smooth_field((20, 24, 37), 5, 1.1, sigma=2)
    with pretend_gpu(monkeypatch) as gpu:
        field, moved = without_folds(to_tensor(steps, CUDA), kernels_for(CUDA), lambda: None)
        assert gpu.counts["bytes"] > 3 * steps.nbytes
        repaired = to_array(field)
    assert least_determinant(repaired).min() > LEAST_JACOBIAN
    assert moved == np.count_nonzero((repaired != steps).any(0))


@pytest.mark.parametrize("preset", ["cardiac", "published"])
def test_a_cine_stays_on_the_gpu(monkeypatch, preset):
    monkeypatch.setattr(published, "STEPS", 20)
    with pretend_gpu(monkeypatch) as gpu:
        work = partial(register_cine, HEART.cine, 0, Settings.from_preset(preset, method="fcnet"))
        steps, waiting, motion = steps_that_wait(gpu, work)
    assert motion.report["device"] == "cuda (Pretend)"
    assert waiting["Fitting FCNet"] <= 4 < steps["Fitting FCNet"]


@pytest.mark.thorough
def test_a_brain_and_its_perceptual_forces_stay_on_the_gpu(monkeypatch, shared_data):
    names = ("1119", "1019", "1019_labels", "1119_labels")
    inputs = Inputs(*(io.read_volume(shared_data / f"brain/{name}.nii.gz") for name in names))
    halved = (Volume(it.array[::2, ::2, ::2], _every_other(it.grid)) for it in list(vars(inputs).values())[:4])
    work = partial(register, Inputs(*halved), Settings(effort=0.3))
    expected = work().report["quality"]
    monkeypatch.setenv(graphs.SWITCH, "1")
    with pretend_gpu(monkeypatch) as gpu:
        steps, waiting, result = steps_that_wait(gpu, work)
    assert (result.report["device"], result.report["perceptual_features"]) == ("cuda (Pretend)", True)
    assert result.report["quality"]["dice"] == pytest.approx(expected["dice"], abs=0.003)
    assert result.report["quality"]["folded_cells"] == 0 < result.report["quality"]["repaired_voxels"]
    assert waiting["Refining"] <= 2 < steps["Refining"]
    assert gpu.counts["replays"] > 0


def _every_other(grid):
    return type(grid)(tuple((size + 1) // 2 for size in grid.shape), grid.index_to_world @ np.diag([2, 2, 2, 1]))


@pytest.mark.parametrize(
    ("stage", "failure"),
    [
        ("Preparing the images", RuntimeError("CUDA error: no kernel image is available")),
        ("Refining", torch.cuda.OutOfMemoryError("CUDA out of memory")),
        ("Warping and measuring", torch.cuda.OutOfMemoryError("CUDA out of memory")),
    ],
    ids=["first kernel", "midway", "last warp"],
)
def test_a_gpu_that_fails_leaves_the_work_to_the_cpu(monkeypatch, stage, failure):
    quick = {"preset": "fast", "effort": 0.2}
    expected, seen = run(**quick), []

    def fails(name):
        if seen[-1] == stage and name == "grid_sample":
            raise failure

    with pretend_gpu(monkeypatch, fails):
        result = register(Inputs(FIXED, MOVING), Settings.from_preset(**quick), lambda stage, share: seen.append(stage))
    assert result.report["device"] == "cpu"
    assert result.report["warnings"] == [f"The GPU failed, so this ran on the CPU: {failure}"]
    assert error(result, expected.transform.forward) == 0


@pytest.fixture
def benchmark_arrays(tmp_path):
    pair = dict(zip(gpu_benchmark.ROLES, (FIXED, MOVING, picture(GRID)[1], picture(GRID, bend)[1]), strict=True))
    volumes = {f"{case}/{role}": it for case in ("brain-1", gpu_benchmark.ONE_PATIENT) for role, it in pair.items()}
    cine = gpu_benchmark.CINE
    volumes |= {f"{cine}/moving_labels": HEART.outlines[0][0], f"{cine}/fixed_labels": HEART.outlines[2][0]}
    arrays = {f"{cine}/frames": HEART.cine.frames, f"{cine}/labelled_frames": [0, 2]}
    for name, volume in volumes.items():
        arrays |= {name: volume.array, f"{name}/grid": volume.grid.index_to_world}
    np.savez(tmp_path / "scans.npz", **arrays)
    return str(tmp_path / "scans.npz")


@pytest.mark.thorough
def test_the_gpu_benchmark_runs_every_job_on_the_stand_in(benchmark_arrays, capsys):
    assert gpu_benchmark.main([benchmark_arrays, "--stand-in"]) == 0
    assert capsys.readouterr().out.count("meets") == 2 * len(gpu_benchmark.JOBS)


@pytest.mark.thorough
def test_the_gpu_benchmark_tells_of_a_slow_run_and_of_one_that_fell_back(monkeypatch, benchmark_arrays, capsys):
    def fails(name):
        if graphs.switched_on():
            raise RuntimeError("CUDA error: operation not permitted")

    monkeypatch.setitem(gpu_benchmark.MOST_SECONDS, "cine", 0)
    with pretend_gpu(monkeypatch, fails):
        assert gpu_benchmark.main([benchmark_arrays, "--only", "cine"]) == 1
    off, on = (line for line in capsys.readouterr().out.splitlines() if line.startswith("cine"))
    assert off.endswith("MISSES 0 s")
    assert "MISSES The GPU failed" in on
