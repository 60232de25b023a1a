"""How long the command lets torch's idle threads spin."""

from pathlib import Path

import pytest

from attgan.system import process


@pytest.mark.parametrize(("running", "ours", "is_free"), [(1, 4, True), (2, 4, False), (3, 2, True), (4, 2, False)])
def test_cores_are_free_if_others_leave_one_for_each_thread(monkeypatch, running, ours, is_free):
    monkeypatch.setattr(Path, "read_text", lambda _: f"0.52 0.58 0.59 {running}/467 1234\n")
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    monkeypatch.setattr(process, "usable_cores", lambda: ours)
    assert process._cores_are_free() is is_free
