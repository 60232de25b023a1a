"""Doses on the plan's grid, their sum, and its dose-volume histograms."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import attgan
from attgan import io
from attgan.geometry import Mapping, Volume
from attgan.images.resample import same_grid
from engine.commands import apply, refused
from engine.commands import attgan as command
from engine.scenes import ORIENTATIONS, make_grid
from engine.test_apply_doses import DOSE_GRID, GRAY, matrix_file, rt_dose, shift, written

WIDE = make_grid(ORIENTATIONS["oblique"][0], (3, 4, 5), 110)
FINE = make_grid(np.eye(3), (0.5, 0.5, 0.5), 24)


def ramp(grid):
    """30 Gy at the origin, and 0.25 Gy more for each mm to the right."""
    return Volume((30 + 0.25 * grid.points()[..., 0]).astype(np.float32), grid)


def test_a_carried_dose_lies_on_the_plans_grid_and_adds_to_it(tmp_path):
    plan = rt_dose(tmp_path / "plan.dcm")
    day = written(tmp_path / "day.nrrd", ramp(WIDE).array, WIDE)
    carried = apply(matrix_file(tmp_path, shift(8, 0, 0)), day, "--dose-grid", plan, to=tmp_path / "carried.nrrd")
    assert same_grid(io.read_grid(carried), DOSE_GRID)
    assert command("accumulate", plan, carried, day, "--weights", 1, 3, 0.5, "-o", tmp_path / "sum") == 0
    total = io.read_stack(tmp_path / "sum/dose.nrrd")
    assert total.dose_units == "GY"
    assert_allclose(total.frames[0], GRAY + 3 * (ramp(DOSE_GRID).array + 2) + ramp(DOSE_GRID).array / 2, rtol=1e-5)
    warnings = json.loads((tmp_path / "sum/dose.json").read_text())["warnings"]
    assert [warning[:17] for warning in warnings] == ["Dose 3 is cut by ", "Not every dose st"]


def test_the_histogram_of_a_ball_in_a_ramp_is_that_of_its_caps(tmp_path):
    ball = Volume((np.linalg.norm(FINE.points(), axis=-1) < 10) * np.uint8(4), FINE)
    name = "=<b>ball"
    report = attgan.accumulate([ramp(WIDE)], structures=ball, label_names={4: name}, output=tmp_path).report
    (found,) = report["structures"]
    heights = (10 - (np.array(report["levels"]) - 30) / 0.25).clip(0, 20)
    assert_allclose(found["histogram_percent"], 100 * heights**2 * (30 - heights) / 4000, atol=2)
    figures = [found["volume_ml"], found["min"], found["mean"], found["max"], found["dose_at_percent"]["95"]]
    assert_allclose(figures, [4.189, 27.5, 30, 32.5, 30 - 0.25 * 7.29], atol=0.07)
    page = (tmp_path / "report.html").read_text()
    assert ("=&lt;b&gt;ball" in page, name in page, "data:image/png" in page) == (True, False, True)
    rows = list(csv.reader((tmp_path / "dvh.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0][1], rows[1][1], rows[-1][1]) == (f"'{name} (%)", "100.0", "0.0")


def test_a_structure_beyond_the_dose_is_told_of():
    half = make_grid(np.eye(3), (2, 2, 2), (12, 24, 24), (6, 0, 0))
    report = attgan.accumulate([ramp(half)], structures=Volume(np.ones(FINE.shape, np.uint8), FINE)).report
    assert report["warnings"] == ["50% of Label 1 lies outside the dose's grid, and counts as 0."]


def test_doses_that_do_not_belong_together_are_refused(tmp_path, capfd):
    plan = rt_dose(tmp_path / "plan.dcm", FrameOfReferenceUID="1.2")

    def refusal(*arguments):
        return refused(capfd, tmp_path, "accumulate", plan, *arguments, "-o", tmp_path / "sum")

    assert "another scan" in refusal(rt_dose(tmp_path / "other.dcm", FrameOfReferenceUID="1.3"))
    assert "different units" in refusal(rt_dose(tmp_path / "relative.dcm", DoseUnits="RELATIVE"))
    assert "no dose" in refusal(written(tmp_path / "ct.nrrd", ramp(WIDE).array - 1000, WIDE))
    assert "as many weights" in refusal("--weights", 1, 2)
    with pytest.raises(attgan.InputError, match="outside the dose grid"):
        attgan.apply(Mapping(shift(500, 0, 0)), ramp(WIDE), dose_grid=plan)
