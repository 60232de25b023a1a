"""What `attgan register` says of the labels that it carries."""

import json

import numpy as np
import pytest

from attgan import io
from attgan.geometry import Volume
from attgan.io.images.stacks import Stack
from attgan.phantom import make_pair
from engine.commands import attgan

HEADING = "Carried labels that need a look:"
UNSEEN = "outside the other scan's view"


@pytest.fixture
def grid(tmp_path, monkeypatch):
    """The fixed image is the moving one without its last 8 slices."""
    monkeypatch.chdir(tmp_path)
    moving = make_pair(32).inputs.fixed
    io.write_volume(moving, "moving.nrrd")
    part = moving.grid.part(np.zeros(3, int), np.array(moving.grid.shape) - (8, 0, 0))
    io.write_volume(Volume(moving.array[:-8], part), "fixed.nrrd")
    return moving.grid


def listed(capsys, labels):
    assert (
        attgan("register", "fixed.nrrd", "moving.nrrd", "-o", "out", "--method=rigid", "--moving-labels", labels) == 0
    )
    lines = capsys.readouterr().out.splitlines()
    verdict = lines.index("Verdict: No problem found")
    return [line.strip() for line in lines[lines.index(HEADING) + 1 : verdict]] if HEADING in lines else None


def test_segments_are_flagged_and_lose_their_old_flags(grid, capsys, tmp_path):
    frames, notes = np.zeros((2, *grid.shape), np.uint8), {}
    frames[0, -14:-6, 12:20, 12:20], frames[1, 10:-10, 12:20, 12:20], frames[1, -4:, 12:20, 12:20] = 1, 1, 2
    for number, (name, layer, value) in enumerate([("Cord", 0, 1), ("Liver", 1, 1), ("Eye", 1, 2)]):
        tags = "AttGANRegistration.Flags:empty|Reader:A|"
        keys = {"ID": f"s{number}", "Name": name, "Layer": layer, "LabelValue": value, "Tags": tags}
        notes |= {f"Segment{number}_{key}": str(text) for key, text in keys.items()}
    io.write_stack(Stack(frames, grid, notes=notes), tmp_path / "s.seg.nrrd")
    assert listed(capsys, "s.seg.nrrd") == [
        f'"Cord": cut: 25% falls off the grid; 25% {UNSEEN}',
        f'"Eye": empty: all of it falls off the grid; wholly {UNSEEN}',
    ]
    assert io.read_stack("out/labels.seg.nrrd").notes["Segment1_Tags"] == "Reader:A|"
    assert json.loads((tmp_path / "out/report.json").read_text())["warnings"] == []


@pytest.mark.parametrize(("lost", "last"), [(0, None), (7, "and 2 more; --report lists them all")])
def test_a_label_map_gets_a_few_lines_at_most(grid, capsys, lost, last):
    labels = np.zeros(grid.shape, np.uint8)
    labels[12:20, 12:20, 12:20], labels[-2, 15, 10 : 10 + lost] = 20, np.arange(lost) + 1
    io.write_volume(Volume(labels, grid), "labels.nrrd")
    lines = listed(capsys, "labels.nrrd")
    assert (lines and lines[-1]) == last
