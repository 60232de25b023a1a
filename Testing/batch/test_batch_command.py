"""What a batch writes, redoes and refuses."""

import json
import shutil
from pathlib import Path

import pytest

from attgan.batch import task, work
from attgan.batch.folder import BatchFolder
from attgan.batch.local import default_jobs
from attgan.methods import weights
from attgan.settings import Settings
from batch.cohorts import QUICK, is_whole, rows, save_subject, statuses
from engine.commands import attgan, contents, refused

pytestmark = pytest.mark.usefixtures("registered")


def command(study, *options, table="pairs.csv"):
    return ["batch", study / table, "-o", study / "out", *QUICK, *options]


def test_a_pair_gets_the_files_that_register_writes(study):
    (study / "points.csv").write_text("label,l,p,s\nA,1,2,3\n")
    options = [*QUICK, "--image-format", "nii.gz", "--report", "--finest-spacing", 1.7]
    assert attgan("register", study / "b.nrrd", study / "atlas.nrrd", "-o", study / "start", *QUICK) == 0
    files = {"moving_labels": "labels.nrrd", "fixed_labels": "labels.nrrd", "moving_mask": "labels.nrrd"}
    files |= {"moving_points": "points.csv", "fixed_points": "points.csv", "initial": "start"}
    (study / "pairs.csv").write_text(
        f"id,fixed,moving,{','.join(files)}\n007,a.nrrd,atlas.nrrd,{','.join(files.values())}"
    )
    given = [word for role, name in files.items() for word in (f"--{role.replace('_', '-')}", study / name)]
    assert attgan("register", study / "a.nrrd", study / "atlas.nrrd", "-o", study / "one", *given, *options) == 0
    assert attgan(*command(study, *options)) == 0
    alone, batched = ({path.name: data for path, data in contents(study / name).items()} for name in ("one", "out/007"))
    assert alone.keys() == batched.keys()
    assert {name for name in alone if alone[name] != batched[name]} <= {"report.json", "report.html"}
    first, second = (json.loads(folder["report.json"]) for folder in (alone, batched))
    assert (first["quality"], first["settings"]) == (second["quality"], second["settings"])
    assert (
        second["batch"]["format_version"] == json.loads((study / "out/batch.json").read_text())["format_version"] == 1
    )
    assert float(rows(study / "out/summary.csv")["007"]["Dice"]) == pytest.approx(first["quality"]["dice"], abs=1e-5)


def test_any_id_stays_text_and_inside_the_folder(study):
    ids = ["../up", "a/b", "a\\b", "CON", "=1+1", "summary.csv", "Pintér 数据"]
    (study / "pairs.csv").write_text("id;fixed;moving\n" + "".join(f"{n};a.nrrd;atlas.nrrd\n" for n in ids), "utf-8")
    before = set(study.iterdir())
    assert attgan(*command(study)) == 0
    summary = rows(study / "out/summary.csv")
    assert set(summary) == {"'=1+1" if name == "=1+1" else name for name in ids}
    assert set(study.iterdir()) - before == {study / "out"}
    folders = {study / "out" / row["Folder"] for row in summary.values()}
    assert len(folders) == len(ids)
    assert all(folder.parent == study / "out" and is_whole(folder) for folder in folders)
    assert summary["Pintér 数据"]["Folder"] == "Pintér 数据"


def test_bad_pairs_stop_no_other_and_head_the_summary(study, capfd):
    (study / "b.nrrd").write_bytes((study / "b.nrrd").read_bytes()[:400])
    (study / "c.nrrd").unlink()
    assert attgan(*command(study)) == 1
    summary = rows(study / "out/summary.csv")
    assert list(statuses(study / "out").items()) == [("b", "failed"), ("c", "failed"), ("a", "ok")]
    assert summary["b"]["Reason"].startswith("b.nrrd: the voxel data is truncated")
    assert summary["c"]["Reason"] == "c.nrrd, in the column fixed, cannot be found."
    assert "2 of 3 pairs failed" in capfd.readouterr().err.splitlines()[-1]
    assert [path.name for path in (study / "out").iterdir() if path.is_dir()] == ["a"]
    assert not any(str(study).encode() in data for data in contents(study / "out").values() if data)


def test_a_path_that_the_system_cannot_spell_fails_only_its_pair(study):
    (study / "pairs.csv").write_text(
        f"id,fixed,moving\na,a.nrrd,atlas.nrrd\nb,{'b' * 300},atlas.nrrd\nc,c\x00,atlas.nrrd"
    )
    assert attgan(*command(study)) == 1
    assert statuses(study / "out") == {"a": "ok", "b": "failed", "c": "failed"}


def test_a_pair_that_runs_out_of_memory_gets_a_second_try(study, registered, monkeypatch):
    read = work.read_with_layers

    def short_of_memory(files):
        if files["fixed"].stem == "a" or registered == ["a", "b"]:
            raise MemoryError
        return read(files)

    monkeypatch.setattr(work, "read_with_layers", short_of_memory)
    assert attgan(*command(study)) == 1
    assert (registered, statuses(study / "out")) == (list("abcab"), {"a": "failed", "b": "ok", "c": "ok"})
    assert "not enough memory" in rows(study / "out/summary.csv")["a"]["Reason"]


def test_only_what_changed_is_redone(study, registered, monkeypatch):
    def redone(*options):
        registered.clear()
        assert attgan(*command(study, *options)) == 0
        return "".join(registered)

    assert redone() == "abc"
    (study / "out/b/notes.txt").write_text("mine")
    (study / "a.nrrd").touch()
    before = contents(study / "out")
    assert (redone(), redone("--overwrite"), redone("--jobs", 1)) == ("", "", "")
    assert contents(study / "out") == before
    save_subject(study / "b.nrrd", shift=-1)
    assert redone() == "b"
    (study / "out/a/warped.nrrd").unlink()
    (study / "out/c/transform.nrrd").write_bytes(b"cut")
    assert redone() == "ac"
    assert redone("--image-format", "nii.gz") == "abc"
    assert not (study / "out/b/warped.nrrd").exists()
    assert (study / "out/b/notes.txt").read_text() == "mine"


def test_the_fingerprint_follows_settings_model_and_version(tmp_path, monkeypatch):
    model = shutil.copy(weights.SHIPPED_MODEL, tmp_path / "model")

    def fingerprint(**settings):
        return task.Request(Settings.from_preset(**settings)).fingerprint({})

    found = [fingerprint(), fingerprint(effort=2.0), fingerprint(model=str(model))]
    assert fingerprint(model=str(weights.SHIPPED_MODEL)) == found[-1]
    shutil.copy(weights.PUBLISHED_MODEL, model)
    found.append(fingerprint(model=str(model)))
    monkeypatch.setattr(task, "__version__", "99")
    assert len({*found, fingerprint()}) == 5


def test_stale_results_leave_the_tables(study, capfd):
    assert attgan(*command(study)) == 0
    (study / "a.nrrd").write_text("no image")
    (study / "pairs.csv").write_text("".join((study / "pairs.csv").read_text().splitlines(True)[:3]))
    assert attgan(*command(study)) == 1
    summary, volumes = rows(study / "out/summary.csv"), rows(study / "out/volumes.csv")
    assert list(summary) == list(volumes) == ["a", "b"]
    assert {summary["a"]["Match"], summary["a"]["Folder"], volumes["a"]["Label 1 (mL)"]} == {""}
    assert "out of date" in summary["a"]["Reason"]
    assert "Kept, but no longer listed: c" in capfd.readouterr().out
    assert is_whole(study / "out/c")


def test_an_input_that_changes_during_the_run_fails_its_pair(study, monkeypatch):
    read = work.read_with_layers
    monkeypatch.setattr(
        work, "read_with_layers", lambda files: (save_subject(study / "c.nrrd", shift=-1), read(files))[1]
    )
    assert attgan(*command(study)) == 1
    assert "changed after the batch began" in rows(study / "out/summary.csv")["c"]["Reason"]


@pytest.mark.parametrize("moving", ["out/a/labels.nrrd", "out/a/report.json", "out/batch.json"])
def test_a_kill_while_files_are_swapped_in_leaves_nothing_in_the_way(study, monkeypatch, moving):
    assert attgan(*command(study)) == 0
    save_subject(study / "a.nrrd", shift=-1)
    replace = Path.replace

    def copy_the_moment(source, target):
        if target == study / moving and not (study / "killed").exists():
            shutil.copytree(study / "out", study / "killed")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", copy_the_moment)
    assert attgan(*command(study)) == 0
    assert attgan("batch", study / "pairs.csv", "-o", study / "killed", *QUICK) == 0
    assert is_whole(study / "killed/a")
    assert rows(study / "killed/volumes.csv") == rows(study / "out/volumes.csv")


def test_another_tables_results_need_overwrite_but_a_renamed_table_does_not(study, registered, capfd):
    assert attgan(*command(study)) == 0
    shutil.copy(study / "pairs.csv", study / "renamed.csv")
    assert attgan(*command(study, table="renamed.csv")) == 0
    (study / "other.csv").write_text("id,fixed,moving\na,b.nrrd,c.nrrd\n")
    assert "results of another batch" in refused(capfd, study, *command(study, table="other.csv"))
    assert attgan(*command(study, "--overwrite", table="other.csv")) == 0
    assert (registered, list(statuses(study / "out"))) == (list("abcb"), ["a"])
    assert not (study / "out/volumes.csv").exists()


@pytest.mark.parametrize("name", ["summary.csv", "batch.json", "b", "b/warped.nrrd", "b/report.json"])
def test_what_no_batch_wrote_is_never_replaced(study, capfd, name):
    (study / "out" / name).parent.mkdir(parents=True)
    (study / "out" / name).write_text('{"files": ["report.json", "batch.json"]}')
    assert str(study / "out" / name) in refused(capfd, study, *command(study, "--overwrite"))


def test_results_of_register_and_inputs_among_the_results_are_refused(study, capfd):
    assert attgan("register", study / "a.nrrd", study / "b.nrrd", "-o", study / "one", *QUICK) == 0
    assert "results of a registration" in refused(capfd, study, "batch", study / "pairs.csv", "-o", study / "one")
    assert attgan(*command(study)) == 0
    (study / "pairs.csv").write_text("id,fixed,moving\na,a.nrrd,out/a/warped.nrrd\n")
    assert "this input lies where results go" in refused(capfd, study, *command(study, "--overwrite"))


def test_a_second_run_on_the_folder_is_refused(study, capfd):
    with BatchFolder(study / "out").locked():
        assert "another batch is at work" in refused(capfd, study, *command(study))


def test_a_newer_format_is_refused(study, capfd):
    (study / "out").mkdir()
    (study / "out/batch.json").write_text('{"format_version": 2}')
    assert "a newer attgan" in refused(capfd, study, *command(study, "--overwrite"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["."], "a folder needs --atlas"),
        (["pairs.csv", "--atlas-labels", "labels.nrrd"], "need --atlas"),
        ([".", "--atlas", "gone.nrrd"], "gone.nrrd: there is no such file"),
        (["pairs.csv", "--jobs", 0], "1 or more"),
        (["pairs.csv", "--model", "gone"], "gone: there is no such file"),
        (["pairs.csv", "--model", "a.nrrd"], "a.nrrd"),
        (["elsewhere/pairs.csv"], "no pair can be read"),
    ],
)
def test_what_would_fail_every_pair_is_refused_at_once(study, capfd, monkeypatch, arguments, message):
    monkeypatch.chdir(study)
    (study / "elsewhere").mkdir()
    shutil.copy("pairs.csv", "elsewhere")
    assert message in refused(capfd, study, "batch", *arguments, "-o", "out")


def test_the_number_of_processes_follows_cores_and_memory():
    settings, brain = Settings.from_preset(), 256**3
    assert [default_jobs(8, gigabytes * 1e9, settings, brain) for gigabytes in (1, 16, 500)] == [1, 3, 8]
    assert default_jobs(8, 16e9, Settings.from_preset(memory=7), brain) == 2
