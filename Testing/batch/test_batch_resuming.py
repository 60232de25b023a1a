"""A resumed batch beside a user who corrects labels, reads the tables and completes a series."""

import errno
import fcntl
import json
import queue
from concurrent.futures import Future

import pytest
import SimpleITK as sitk

from attgan.batch.folder import BatchFolder
from attgan.batch.processes import as_they_end
from batch.cohorts import QUICK, rows, save_subject, statuses
from engine.commands import attgan
from files.held_open import hold_open

pytestmark = pytest.mark.usefixtures("registered")


def run(study):
    return attgan("batch", study / "pairs.csv", "-o", study / "out", *QUICK)


def correct(path, compressed):
    labels = sitk.ReadImage(str(path))
    labels[3, 3, 3] = 7
    sitk.WriteImage(labels, str(path), useCompression=compressed)
    return path.read_bytes()


@pytest.mark.parametrize("compressed", [False, True])
def test_corrected_labels_stay_in_place_until_their_pair_changes_and_are_kept_then(
    study, registered, capfd, compressed
):
    assert run(study) == 0
    corrected = correct(study / "out/a/labels.nrrd", compressed)
    assert run(study) == 0
    assert (registered, (study / "out/a/labels.nrrd").read_bytes()) == (list("abc"), corrected)
    assert "a/labels.nrrd" in capfd.readouterr().out
    save_subject(study / "a.nrrd", shift=-1)
    assert run(study) == 0
    assert (registered, (study / "out/a/labels.kept-1.nrrd").read_bytes()) == (list("abca"), corrected)
    assert "kept as labels.kept-1.nrrd" in capfd.readouterr().err


def test_labels_that_are_cut_short_are_made_again(study, registered):
    assert run(study) == 0
    whole = (study / "out/b/labels.nrrd").read_bytes()
    (study / "out/b/labels.nrrd").write_bytes(whole[:-100])
    assert (run(study), registered, (study / "out/b/labels.nrrd").read_bytes()) == (0, list("abcb"), whole)


def test_corrections_to_a_batch_of_an_earlier_version_are_kept(study):
    assert run(study) == 0
    for path in (study / "out").rglob("*.json"):
        report = json.loads(path.read_text())
        del report["attgan_checksums"]
        report.get("batch", {})["fingerprint"] = "of another version"
        path.write_text(json.dumps(report))
    corrected = correct(study / "out/a/labels.nrrd", compressed=False)
    assert run(study) == 0
    assert [path.read_bytes() for path in (study / "out").rglob("*kept*")] == [corrected]


def test_notes_typed_into_the_summary_are_kept(study):
    assert run(study) == 0
    with (study / "out/summary.csv").open("a") as file:
        file.write("checked on Monday\n")
    assert run(study) == 0
    assert (study / "out/summary.kept-1.csv").read_text().endswith("checked on Monday\n")


def test_a_summary_that_is_open_in_excel_ends_no_batch(study, monkeypatch, capfd):
    assert run(study) == 0
    save_subject(study / "d.nrrd", shift=-1)
    with (study / "pairs.csv").open("a") as file:
        file.write("d,d.nrrd,atlas.nrrd,labels.nrrd\n")
    with monkeypatch.context() as patch:
        hold_open(patch, study / "out/summary.csv")
        assert run(study) == 0
    assert set(rows(study / "out/summary.new-1.csv")) == set(rows(study / "out/volumes.csv")) == set("abcd")
    assert "The current table is summary.new-1.csv" in capfd.readouterr().err
    assert (run(study), set(statuses(study / "out"))) == (0, set("abcd"))
    assert [path.name for path in (study / "out").glob("summary*")] == ["summary.csv"]


def test_the_wait_for_a_pair_is_made_of_short_ones(monkeypatch):
    """On Windows, Ctrl-C is noticed only between them."""
    future, timeouts = Future(), []

    class Watched(queue.Queue):
        def get(self, timeout=None):
            timeouts.append(timeout)
            if len(timeouts) == 2:
                future.set_result("done")
            return super().get(timeout=0)

    monkeypatch.setattr("attgan.batch.processes.SimpleQueue", Watched)
    assert [one.result() for one in as_they_end([future])] == ["done"]
    assert max(timeouts) < 1


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_drive_without_locks_takes_one_batch_at_a_time(study, monkeypatch, code):
    def no_locks(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with BatchFolder(study / "out").locked():
        assert run(study) == 2
    assert run(study) == 0
