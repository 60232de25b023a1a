"""A figure of one name has one value, in every command and report."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from attgan import io, tasks
from attgan.geometry import Mapping, Volume
from attgan.inspection.figures import SearchFigures
from attgan.inspection.findings import initial_warnings
from attgan.inspection.measure import inspect
from attgan.inspection.subject import Subject
from attgan.io.images.stacks import Stack
from attgan.job import no_progress
from attgan.phantom import make_pair
from attgan.pipeline import register
from attgan.settings import Settings
from engine.commands import attgan

MEASURES = ("nmse", "correlation", "local_correlation", "shared_information")
SHARED = {
    *(f"{measure}_{when}" for measure in MEASURES for when in ("before", "after")),
    *("overlap", "folded_cells", "inverse_folded_cells", "inverse_error_mm"),
    *("jacobian_min", "jacobian_max", "jacobian_sd_log", "moving_to_fixed_volume"),
    *SearchFigures.__annotations__,
    "registered_as_one_patient",
}
OF_LABELS_AND_POINTS = {"dice", "landmark_error_before_mm", "landmark_error_mm"}
QUICK = ("--method", "refine")
FULL = make_pair(32).inputs
PLAIN = replace(FULL, fixed_labels=None, moving_labels=None, fixed_points=None, moving_points=None)
SHIFT = np.array([[1, 0, 0, 4], [0, 1, 0, -3], [0, 0, 1, 2], [0, 0, 0, 1.0]])
MASK = Volume(np.broadcast_to(np.arange(32) < 22, FULL.fixed.grid.shape), FULL.fixed.grid)


def read(path):
    return json.loads(path.read_text())


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("inputs", "context"),
    [
        (PLAIN, {}),
        (replace(FULL, initial=Mapping(SHIFT)), {}),
        (replace(FULL, fixed_mask=MASK, moving_mask=MASK), {}),
        (replace(FULL, initial=Mapping(SHIFT)), {"before": SHIFT}),  # in Slicer, under the transform that starts it
    ],
    ids=["plain", "initial", "masks", "placed"],
)
def test_a_run_its_review_and_a_later_inspection_agree(inputs, context):
    result, review = tasks.register(inputs, Settings.from_preset(method="refine"), context, no_progress)
    quality = result.report["quality"]
    later = inspect(replace(Subject.of(inputs, result.transform), **context)).figures
    shared = SHARED if inputs is PLAIN else SHARED | OF_LABELS_AND_POINTS
    assert quality.keys() & later.keys() == shared | {"jacobian_meaning"}
    assert {key: review.inspection.figures[key] for key in shared} == {key: quality[key] for key in shared}
    assert {key: later[key] for key in shared} == pytest.approx({key: quality[key] for key in shared}, rel=1e-5)


def test_the_commands_agree_and_name_the_labels(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    roles = ("fixed", "moving", "fixed_labels", "moving_labels")
    for role in roles:
        io.write_volume(getattr(FULL, role), f"{role}.nrrd")
    (tmp_path / "pairs.csv").write_text(f"id,{','.join(roles)}\na,{','.join(f'{role}.nrrd' for role in roles)}")
    (tmp_path / "cases.csv").write_text("id,computed,true\ntable,pair/labels.nrrd,fixed_labels.nrrd")
    (tmp_path / "names.csv").write_text("label,name\n2,White matter\n")
    labels = ("--fixed-labels", "fixed_labels.nrrd", "--moving-labels", "moving_labels.nrrd")
    names = ("--label-names", "names.csv")
    register = ("register", "fixed.nrrd", "moving.nrrd", *labels, *QUICK)
    assert attgan(*register, "-o", "pair") == 0
    printed = capfd.readouterr().out
    assert attgan(*register, "-o", "again", "--initial", "pair/affine.tfm") == 0
    assert attgan("inspect", "pair", "--fixed", "fixed.nrrd", "--moving", "moving.nrrd", *labels, "-o", "seen") == 0
    assert attgan("evaluate", "pairs.csv", "-o", "evaluation", *QUICK, *names) == 0
    assert attgan("reliability", "pair", "cases.csv", "-o", "reliability", *names) == 0

    quality, again = (read(tmp_path / folder / "report.json")["quality"] for folder in ("pair", "again"))
    seen = read(tmp_path / "seen/inspection.json")
    expected = {key: quality[key] for key in SHARED | {"dice"}}
    assert {key: seen[key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert all(again[f"{measure}_before"] == quality[f"{measure}_before"] for measure in MEASURES)

    evaluated = read(tmp_path / "evaluation/evaluation.json")["pairs"]["a"]
    assert evaluated["unregistered"]["nmse"] == quality["nmse_before"]
    assert evaluated["unregistered"]["dice"] == seen["dice_before"]
    assert evaluated["registered"]["nmse"] == quality["nmse_after"]
    for key in ("dice", "dice_by_label", "inverse_error_mm", "folded_cells"):
        assert evaluated["registered"][key] == quality[key]
    assert {"Label 1", "White matter"} < {row["Structure"] for row in rows(tmp_path / "evaluation/dice_by_pair.csv")}
    for case in read(tmp_path / "reliability/reliability.json")["cases"].values():
        assert (case["Mean of structures"], case["White matter"]) == (quality["dice"], quality["dice_by_label"]["2"])
    assert f"inverse error: {quality['inverse_error_mm']:.3f} mm" in printed
    assert "{local_correlation_before:.2f} before, {local_correlation_after:.2f} after".format(**quality) in printed


def test_segments_are_paired_by_name_within_a_case_and_across_cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boxes = {"PTV": np.s_[8:14, 10:20, 10:20], "Cord": np.s_[16:22, 10:20, 10:20]}
    for file, order in (("one", ["PTV", "Cord"]), ("other", ["Cord", "PTV"])):
        frames, notes = np.zeros((1, *FULL.fixed.grid.shape), np.uint8), {}
        for place, name in enumerate(order):
            frames[0][boxes[name]] = place + 1
            keys = {"ID": f"Segment_{place}", "Name": name, "Layer": "0", "LabelValue": str(place + 1)}
            notes |= {f"Segment{place}_{key}": text for key, text in keys.items()}
        if file == "other":
            frames[0, 8:11] = 0  # half of the PTV
        io.write_stack(Stack(frames, FULL.fixed.grid, notes=notes), tmp_path / f"{file}.seg.nrrd")
    io.write_volume(FULL.fixed, "image.nrrd")
    both_ways = "a,one.seg.nrrd,other.seg.nrrd{0}\nb,other.seg.nrrd,one.seg.nrrd{0}\n"
    (tmp_path / "cases.csv").write_text("id,computed,true\n" + both_ways.format(""))
    pairs = "id,moving_labels,fixed_labels,fixed,moving\n" + both_ways.format(",image.nrrd,image.nrrd")
    (tmp_path / "pairs.csv").write_text(pairs)
    assert attgan("reliability", "cases.csv", "-o", "reliability") == 0
    assert attgan("evaluate", "pairs.csv", "-o", "evaluation", "--method", "rigid") == 0
    expected = pytest.approx({"PTV": 2 / 3, "Cord": 1}, abs=1e-4)
    summary = rows(tmp_path / "reliability/summary.csv")[:2]
    assert {row["Structure"]: float(row["Mean Dice"]) for row in summary} == expected
    by_structure = rows(tmp_path / "evaluation/dice_by_structure.csv")
    assert {row["Structure"]: float(row["Registered, mean"]) for row in by_structure} == expected


def test_a_result_that_is_worse_than_its_initial_transform_says_so():
    exact = register(PLAIN, Settings(method="refine"))
    good = register(replace(PLAIN, initial=exact.transform.forward), Settings(method="refine")).report
    assert good["quality"]["local_correlation_initial"] == pytest.approx(
        exact.report["quality"]["local_correlation_after"], abs=1e-4
    )
    assert not any("initial transform" in it for it in good["warnings"])
    assert initial_warnings(0.9, 0.7) == [
        "The images match worse than under the initial transform: their local correlation went from 0.90 to 0.70."
    ]
