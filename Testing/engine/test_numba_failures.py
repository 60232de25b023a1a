"""Where Numba cannot be imported or cannot compile, the torch kernels do the work and the report says so."""

import builtins
import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from attgan import tasks
from attgan.errors import NumbaFailure
from attgan.evaluation import pair as evaluation
from attgan.job import Inputs, no_progress
from attgan.kernels import Kernels, fused
from attgan.kernels.bridge import to_tensor
from attgan.kernels.fused import correlation, determinants, inversion, sampling
from attgan.kernels.fused.compiler import compiled
from attgan.methods import weights
from attgan.methods.unfolding import without_folds
from attgan.pipeline import fallback, register
from attgan.pipeline.cine import register_cine
from attgan.settings import Settings
from attgan.training import distributed
from attgan.transforms.fold_repair import SAFE_JACOBIAN
from attgan.worker import protocol, server
from engine.commands import attgan
from engine.known_cine import HEART
from engine.pretend_gpu import pretend_gpu
from engine.scenes import read_report, smooth_field
from engine.trainees import SCANS, save_scans

PAIR, FAST, RIGID = Inputs(SCANS[0][0], SCANS[1][0]), Settings.from_preset("fast"), Settings(method="rigid")
NOTICE = "Numba failed, so this ran on the slower torch kernels (TypingError: "


@compiled
def cannot_compile(*arguments):
    return object()


def told_once(notices):
    return sum(notice.startswith(NOTICE) for notice in notices) == 1


@functools.cache
def on_torch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fallback, "kernels_for", Kernels)
        return register(PAIR, FAST)


@pytest.mark.parametrize("loop", [(sampling, "sample"), (inversion, "invert")], ids=["first kernel", "late kernel"])
def test_a_pair_gets_exactly_the_result_of_the_torch_kernels(monkeypatch, loop):
    monkeypatch.setattr(*loop, cannot_compile)
    result = register(PAIR, FAST)
    assert (result.report["kernels"], "numba" in result.report["versions"]) == ("torch", False)
    assert told_once(result.report["notices"])
    np.testing.assert_array_equal(result.transform.forward.field.steps, on_torch().transform.forward.field.steps)


@pytest.mark.parametrize(
    ("error", "notice"),
    [
        (ModuleNotFoundError(name="numba"), "Numba is not installed, so this ran on the slower torch kernels."),
        (ImportError("Numba needs NumPy 2.3 or less."), "kernels (ImportError: Numba needs NumPy 2.3 or less)."),
        (OSError("Could not load C:\\Users\\Jo Doe\\llvmlite.dll"), "kernels (OSError: Could not load)."),
        (SyntaxError("cut short"), "kernels (SyntaxError: cut short)."),
    ],
    ids=["absent", "other numpy", "no LLVM", "damaged"],
)
def test_any_failure_to_import_is_told_without_a_path(monkeypatch, error, notice):
    real = builtins.__import__

    def refuse(name, *others):
        if name == fused.__name__:
            raise error
        return real(name, *others)

    monkeypatch.setattr(builtins, "__import__", refuse)
    (told,) = fallback.on_a_working_device("cpu", no_progress, lambda progress, kernels, notices: notices)
    assert told.endswith(notice)


def test_a_cine_falls_back(monkeypatch):
    monkeypatch.setattr(determinants, "least_determinant", cannot_compile)
    report = register_cine(HEART.cine, settings=Settings.from_preset("cardiac", effort=0.1)).report
    assert (report["kernels"], report["quality"]["folded_cells"], told_once(report["notices"])) == ("torch", 0, True)


def test_slicers_worker_falls_back(monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "sample", cannot_compile)
    protocol.write_request(tmp_path, functools.partial(tasks.register, PAIR, RIGID, {}))
    assert server.run_job(tmp_path, lambda event: None) == {"event": "done"}
    result, review = protocol.read_result(tmp_path)
    assert told_once(result.report["notices"])
    assert "Numba failed" in review.page


def test_a_batchs_worker_falls_back(monkeypatch, tmp_path):
    (tmp_path / "numba.py").write_text("raise OSError('no LLVM')")
    monkeypatch.syspath_prepend(tmp_path)  # this process has the real one already
    save_scans(tmp_path / "scans")
    (tmp_path / "pairs.csv").write_text("id,fixed,moving\na,scans/Doe0.nii.gz,scans/Doe1.nii.gz\n")
    assert attgan("batch", tmp_path / "pairs.csv", "-o", tmp_path / "out", "--method", "rigid") == 0
    notices = read_report(tmp_path / "out/a")["notices"]
    assert notices == ["Numba failed, so this ran on the slower torch kernels (OSError: no LLVM)."]


@pytest.mark.parametrize("failing", [0, 1, 2], ids=["simulation", "way back", "timed run"])
def test_an_evaluation_tells_of_any_run_that_fell_back(monkeypatch, failing):
    runs = iter(range(3))

    def failing_once(*arguments):
        with monkeypatch.context() as patch:
            if next(runs) == failing:
                patch.setattr(sampling, "sample", cannot_compile)
            return register(arguments[0], RIGID)

    monkeypatch.setattr(evaluation, "register", failing_once)
    assert told_once(evaluation.evaluate_simulated(PAIR, RIGID)["warnings"])


def test_a_gpu_keeps_the_work_when_the_hosts_fold_repair_cannot_compile(monkeypatch):
    def repair(progress, kernels, notices):
        folded = to_tensor(smooth_field((1, 34, 37), 5, 2.5, sigma=2), "cuda")  # one slice, which is smoothed open
        field, _ = without_folds(folded, kernels, lambda: None)
        return kernels.device.type, float(kernels.least_determinant(field).min()), notices

    monkeypatch.setattr(determinants, "least_determinant", cannot_compile)
    with pretend_gpu(monkeypatch):
        device, least, notices = fallback.on_a_working_device("auto", no_progress, repair)
    assert (device, least > SAFE_JACOBIAN - 1e-4, len(notices), told_once(notices)) == ("cuda", True, 1, True)


def test_training_falls_back_in_the_middle_of_a_step(monkeypatch, tmp_path, capfd):
    monkeypatch.setattr(correlation, "slope", cannot_compile)
    model = tmp_path / "model.safetensors"
    assert attgan("train", save_scans(tmp_path / "scans"), "-o", model, "--minutes", 0.01) == 0
    assert capfd.readouterr().err.count(f"Warning: {NOTICE}") == 1
    assert weights.read_tensors(model)[1]["history"]["adversarial_steps"] > 0


@pytest.mark.parametrize("failing", [{1}, {0, 2}], ids=str)
def test_all_processes_of_a_training_run_start_again_together(monkeypatch, failing):
    """Threads stand in for the processes. An exchange that not all of them join breaks the barrier."""
    barrier, given = threading.Barrier(3, timeout=60), {}

    def all_reduce(tensor):
        given[threading.get_ident()] = tensor.clone()
        barrier.wait()
        tensor.copy_(torch.stack(list(given.values())).sum(0))
        barrier.wait()

    def member(rank):
        ours = distributed.ProcessGroup(torch.device("cpu"), rank, 3)

        def work(progress, kernels, notices):
            with ours.failing_together():
                ours.mean({"loss": 0.0})
                if rank in failing and kernels.name == "numba":
                    raise NumbaFailure
                return kernels.name, len(notices), ours.mean({"loss": float(rank), "rate": 2.0})

        return fallback.on_working_kernels(ours.device, no_progress, work)

    monkeypatch.setattr(distributed.distributed, "all_reduce", all_reduce)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(member, range(3))) == [("torch", 1, {"loss": 1.0, "rate": 2.0})] * 3
