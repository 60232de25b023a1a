"""An evaluation's figures, for mappings and images whose answer is known by construction."""

import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from attgan import cohort
from attgan.evaluation import pair
from attgan.evaluation.scoring import IDENTITY, Scorer
from attgan.evaluation.simulation import deformed_pair, smoothed
from attgan.geometry import Field, Grid, Mapping, Transform, Volume
from attgan.job import Inputs
from attgan.report.charts import box_plot, legible, reliability_plot

GRID = Grid((20, 20, 40), np.diag([1.0, 1, 2, 1]))


def box(start, value=1):
    """2,000 of the 16,000 voxels. It is 20 voxels, or 40 mm, long."""
    array = np.zeros(GRID.shape, np.int16)
    array[5:15, 5:15, start : start + 20] = value
    return Volume(array, GRID)


def shift(mm, scale=1):
    return Mapping(np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, scale, mm], [0, 0, 0, 1.0]]))


def field(mm):
    return Field.from_millimetres(np.broadcast_to([0.0, 0, mm], (*GRID.shape, 3)), GRID)


BOXES = Inputs(box(8, 900), box(12, 30), moving_labels=box(12, 7), fixed_labels=box(8, 7))


def test_each_stage_is_scored_and_errors_compose_the_maps(monkeypatch):
    # Forward is 2 (z + 3) - 30 and the other way is z / 2 + 13.5, so a round trip ends 1.5 mm off, wherever it starts.
    there = Transform(Mapping(shift(-30, 2).linear, field(3)), shift(12.25, 0.5))
    jacobian = Volume(np.r_[-1, 0, 0, -2, np.ones(15_996)].reshape(GRID.shape), GRID)
    calls = []

    def register(inputs, settings, progress):
        calls.append(inputs)
        report = dict.fromkeys((*pair._OF_THE_RUN, "generator")) | {"warnings": [], "notices": []}
        report |= {"seconds": {"total": 100 / len(calls)}, "quality": {"folded_cells": 9}}
        transform = there if inputs.fixed is BOXES.fixed else Transform(shift(13.5, 0.5), IDENTITY)
        return SimpleNamespace(transform=transform, jacobian=jacobian, report=report)

    monkeypatch.setattr(pair, "register", register)
    mask = Volume(np.ones(GRID.shape), GRID)
    figures = pair.evaluate_pair(replace(BOXES, fixed_mask=mask))
    assert [(call.fixed_mask, call.moving_mask) for call in calls] == [(None, mask), (mask, None)]
    assert not any(call.fixed_labels or call.moving_labels for call in calls)
    differences = {"nmse": 800 / 2400, "nmse_whole_grid": 800 / 16_000}
    assert figures["unregistered"] == {**differences, "dice": 0.8, "dice_by_label": {7: 0.8}}
    assert figures["linear"]["dice"] == pytest.approx(2 * 10 / 30)
    assert figures["structure_ml"] == {7: pytest.approx(4)}
    expected = {"nonpositive_voxels": 4, "nonpositive_percent": 0.025, "folded_cells": 9, "seconds": 50}
    expected |= {"symmetry_error_mm": 1.5, "inverse_error_mm": 0.25}
    assert {key: figures["registered"][key] for key in expected} == pytest.approx(expected)


def test_field_error_is_the_distance_from_the_truth_within_the_anatomy():
    # The box spans z = 16 to 54, where a stretch by a tenth is off by 1.6 to 5.4 mm.
    figures = Scorer(BOXES, truth=shift(8)).score(shift(8, 1.1))
    errors = [figures[f"field_error_{kind}mm"] for kind in ("", "95_", "max_")]
    assert errors == pytest.approx([3.5, 5.21, 5.4])


def test_masked_voxels_stay_out_of_nmse():
    hidden = np.zeros(GRID.shape)
    hidden[..., :12] = 1
    scorer = Scorer(replace(BOXES, fixed_ignore=Volume(hidden, GRID)))
    figures = scorer.score(IDENTITY)
    assert (figures["nmse"], figures["nmse_whole_grid"]) == pytest.approx((400 / 2000, 400 / (400 * 28)))


def test_the_known_field_is_the_simulated_pairs_forward_mapping_and_noise_spares_the_background():
    image = box(8, 100)
    image.array[5, 5:15, 8:28] = 200
    truth = Mapping(np.eye(4), field(6))
    simulated = deformed_pair(replace(BOXES, fixed=image), truth)
    np.testing.assert_array_equal(simulated.fixed_labels.array, box(5, 7).array)
    np.testing.assert_array_equal(simulated.fixed.array > 0, box(5).array)
    assert simulated.fixed.array[6:15, 5:15, 5:25].std() == pytest.approx(5 / 255, rel=0.05)
    np.testing.assert_array_equal(simulated.fixed.array, deformed_pair(replace(BOXES, fixed=image), truth).fixed.array)
    scorer = Scorer(simulated, truth)
    assert (scorer.score(truth)["dice"], scorer.score(truth)["field_error_max_mm"]) == (1, 0)
    assert scorer.score(IDENTITY)["field_error_mm"] == pytest.approx(6)


def test_smoothing_is_in_millimetres_along_every_axis():
    steps = np.zeros((3, *GRID.shape), np.float32)
    steps[0, 10, 10, 20] = 1
    weights = smoothed(Field(steps, GRID), 2).field.steps[0].ravel()
    assert weights @ (GRID.points().reshape(-1, 3) - (10, 10, 40)) ** 2 == pytest.approx([4, 4, 4], rel=0.01)


def test_a_box_spans_the_quartiles_and_many_rows_run_into_columns():
    def picture(count):
        rows = [("a", [[0, 0.25, 0.5, 0.75, 1], [0.9]])] * count
        return np.array(Image.open(io.BytesIO(box_plot("Dice", ("Before", "After"), rows))), int)[:-40]  # no legend

    red, _, blue = np.moveaxis(picture(1), -1, 0)
    before, after = red - blue > 30, blue - red > 30
    start, stop = np.flatnonzero(before.any(0))[[0, -1]]
    quartiles, mark = (np.flatnonzero(part.sum(0) > 5)[[0, -1]] for part in (before, after))
    assert (np.r_[quartiles, mark] - start) / (stop - start) == pytest.approx([0.25, 0.75, 0.9, 0.9], abs=0.01)
    assert picture(76).shape[0] == picture(38).shape[0]


def test_a_name_in_a_chart_is_only_text():
    names = [r"$\unknown{$", "_first", "\u6d77\u9a6c", "two\nlines", "long " * 100]
    pictures = [box_plot("Dice", ("Before", "After"), [(name, [[0.5], [0.9]])]) for name in names]
    pictures += [reliability_plot(cohort.summarise({"a": {name: 0.8}})) for name in names[:2]]
    assert len(set(pictures)) == len(pictures)
    assert [legible(7, name) for name in ("\u6d77\u9a6c", "C\u0153ur")] == ["Label 7", "C\u0153ur"]
