"""`attgan train` as users run it, and `--model` with what it wrote."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from attgan import io
from attgan.errors import InputError
from attgan.io.training_files import Curves
from attgan.methods import weights
from attgan.methods.gan.loading import load_model
from attgan.system import atomic
from engine.commands import array_of, attgan, refused
from engine.known_cine import HEART, save_heart
from engine.scenes import read_report, register_files
from engine.trainees import SCANS, save_scans

BRIEFLY = ("--minutes", 0.01)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    return save_scans(tmp_path_factory.mktemp("training") / "scans")


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.safetensors"


def test_a_run_leaves_curves_and_a_model_that_registers_and_names_no_scan(scans, model, tmp_path):
    command = ["train", scans, "-o", model, *BRIEFLY, "--validation-share", 0.5]
    assert attgan(*command) == 0
    assert attgan(*command) == 2
    assert {path.name for path in tmp_path.iterdir()} == {"model.safetensors", "model.safetensors.curves"}
    description = weights.read_tensors(model)[1]
    assert description["training_data"] == {"scans": 2, "held_out": 2, "credit": ""}
    assert "Doe" not in str(description)
    curves, last = EventAccumulator(f"{model}.curves").Reload(), description["history"]["log"][-1]
    for name in ("validation_match", "cycle"):
        point = curves.Scalars(name)[-1]
        assert (point.step, point.value) == (last["steps"], pytest.approx(last[name]))
    out = register_files(tmp_path / "pair", SCANS[0][0], SCANS[1][0], "--model", model)
    assert read_report(out)["settings"]["model"] == "model.safetensors"


def test_fine_tuning_starts_from_the_shipped_model_and_keeps_its_credit(scans, model, capfd):
    command = ["train", scans, "-o", model, *BRIEFLY, "--start-from"]
    assert attgan(*command, weights.PUBLISHED_MODEL) == 2
    assert "holds a 3D published attention U-Net" in capfd.readouterr().err
    assert attgan(*command, "shipped") == 0
    (tuned, description), shipped = weights.read_tensors(model), weights.read_tensors(weights.SHIPPED_MODEL)[0]
    change = (tuned["generators.0.head.weight"] - shipped["generators.0.head.weight"]).norm()
    assert 0 < change < 0.1 * shipped["generators.0.head.weight"].norm()
    assert "IXI" in description["training_data"]["started_from"]["credit"]


def test_2d_networks_train_on_cines_and_register_their_frames(tmp_path, model, capfd):
    (cines := tmp_path / "cines").mkdir()
    save_heart(tmp_path).rename(cines / "cine.seq.nrrd")
    assert attgan("train", cines, "-o", model, *BRIEFLY, "--preset", "published", "--dimensions", 2) == 0
    assert load_model(model, "cpu").architecture.dimensions == 2
    options = ["--model", model, "--preset", "published", "--linear", "none"]
    out = register_files(tmp_path / "pair", HEART.cine.frame(2), HEART.cine.frame(0), *options, "--attention")
    assert len(list(out.glob("attention_*"))) == 4
    vectors = array_of(out / "transform.nrrd")
    assert np.abs(vectors[..., :2]).max() > 0
    assert not vectors[..., 2].any()
    io.write_volume(SCANS[0][0], volume := tmp_path / "volume.nrrd")
    assert attgan("register", volume, volume, "-o", tmp_path / "volumes", *options) == 2
    assert "a 2D network needs a single slice" in capfd.readouterr().err


def test_the_cache_outlasts_a_refused_resume_and_the_run_if_asked_for(scans, model, monkeypatch):
    def interrupt(*arguments):
        raise InputError("the disk is full")

    command, cache = ["train", scans, "-o", model, *BRIEFLY], model.with_name(model.name + ".cache")
    with monkeypatch.context() as patch:
        patch.setattr(Curves, "write", interrupt)
        assert attgan(*command) == 2
    assert attgan(*command, "--seed", 1) == 2
    assert len(prepared := set(cache.iterdir())) == len(SCANS)
    assert attgan(*command, "--cache", cache) == 0
    assert set(cache.iterdir()) == prepared


def test_a_second_run_waits_for_the_first_and_spares_its_model(scans, model, monkeypatch, capfd):
    with ExitStack() as first:
        atomic.wait_for_turn(first.enter_context(atomic.staging_folder(model.parent)), model.name)

        def finish_the_first(_seconds):
            model.write_text("the first run's")
            first.close()

        monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=finish_the_first))
        assert attgan("train", scans, "-o", model, *BRIEFLY) == 2
    assert (model.read_text(), "this file exists" in capfd.readouterr().err) == ("the first run's", True)


def test_the_model_to_start_from_and_a_users_file_among_the_cache_stay(scans, model, capfd):
    shutil.copy(weights.SHIPPED_MODEL, model)
    command = ["train", scans, "-o", model, *BRIEFLY, "--overwrite"]
    assert "one of the inputs" in refused(capfd, model.parent, *command, "--start-from", model)
    (cache := model.with_name(model.name + ".cache")).mkdir()
    (cache / "notes.txt").write_text("mine")
    assert attgan(*command) == 0
    assert [path.name for path in cache.iterdir()] == ["notes.txt"]


def test_a_tensorboard_that_is_open_sees_each_new_row_once(tmp_path):
    log, watcher = [{"steps": steps, "cycle": 0.5} for steps in (10, 20, 30)], EventAccumulator(str(tmp_path))
    curves = Curves(tmp_path)
    curves.write(log[:2])
    watcher.Reload()
    curves.write(log)
    curves.close()
    assert [point.step for point in watcher.Reload().Scalars("cycle")] == [10, 20, 30]


def test_an_empty_folder_is_refused(tmp_path, model, capfd):
    assert "needs at least 2" in refused(capfd, tmp_path, "train", tmp_path, "-o", model)


# Each process runs the command, and then saves the weights that it ended with.
WATCHED = """
import os, sys
from attgan.methods import weights
from attgan.cli.main import main
from attgan.training import loop

step, seen = loop._step, []

def watched(gan, scans, count, history):
    draw = type(scans).draw_pair
    scans.draw_pair = lambda *given: seen.append(draw(scans, *given)) or seen[-1]
    figures = step(gan, scans, count, history)
    tensors = gan.state_dict() | {"pair": seen[0].images}
    weights.write_tensors(loop.Path(os.environ["RANK"]), tensors, {})
    return figures

loop._step = watched
sys.exit(main())
"""


@pytest.mark.thorough
def test_two_processes_under_torchrun_draw_their_own_pairs_and_take_the_same_steps(scans, model, tmp_path):
    (tmp_path / "watched.py").write_text(WATCHED)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", *launcher, "watched.py", "train", scans, "-o", model, "--minutes", 0.03]
    environment = os.environ | {"PYTHONPATH": str(weights.SHIPPED.parents[1]), "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        list(map(str, command)), cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stdout.count("Wrote")) == (0, 1), done.stderr
    first, second = (weights.read_tensors(tmp_path / rank)[0] for rank in "01")
    assert not torch.equal(first.pop("pair"), second.pop("pair"))
    for other in (second, weights.read_tensors(model)[0]):
        torch.testing.assert_close(other, first, atol=0, rtol=0)
    assert first["generators.0.head.weight"].any()
