"""The figures of a whole inspection, whatever is given and however the transform is stored."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import attgan
from attgan.errors import Cancelled, InputError
from attgan.geometry import Mapping, Volume
from attgan.images import resample
from attgan.images.resample import warp_volume
from attgan.inspection import sample
from attgan.inspection.measure import inspect
from attgan.inspection.reporting import Reporting
from attgan.inspection.subject import Known, LabelLayer, Subject
from attgan.job import Points
from engine.scenes import ORIENTATIONS, make_grid
from inspection.subjects import (
    IDENTITY,
    TURN,
    affine,
    baked,
    ball,
    centred_grid,
    figures_of,
    flattened,
    phantom,
    phantom_subject,
    spiked,
)

GRID = centred_grid()


def full_subject():
    inputs = phantom().inputs
    subject = phantom_subject(fixed_points=inputs.fixed_points, moving_points=inputs.moving_points)
    layers = [(LabelLayer(labels),) for labels in (inputs.fixed_labels, inputs.moving_labels)]
    return replace(subject, fixed_structures=layers[0], moving_structures=layers[1])


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_g7_scaling_by_1_1_has_a_jacobian_of_1_331(orientation):
    grid, scaling = make_grid(*ORIENTATIONS[orientation], width=15), Mapping(affine(1.1 * np.eye(3), (3, 5, 7)))
    for forward in (scaling, baked(scaling, grid), baked(scaling, centred_grid((9, 9, 9), (4, 5, 6), TURN.T))):
        inspection = inspect(Subject(forward, reference=grid))
        np.testing.assert_allclose(inspection.jacobian.array, 1.331, atol=1e-4)
        histogram = inspection.figures["jacobian_histogram"]
        assert histogram["share"][np.argmin(np.abs(np.array(histogram["jacobian"]) - 1.331))] == 1
        assert inspection.figures["overall_stretch"] == pytest.approx(1.1, abs=1e-4)


def test_statistics_are_of_the_anatomy_with_its_dark_inside():
    def two_slopes(points):
        """J is 2 where 0 < x < 6, and 1 elsewhere."""
        return points + np.clip(points[..., :1], 0, 6) * (1, 0, 0)

    grid = centred_grid((60, 20, 20), (0.5, 1, 1))
    box = np.zeros(grid.shape)
    box[20:40, 4:16, 4:16] = 100
    box[22:29, 6:14, 6:14] = 0
    figures = figures_of(Subject(baked(two_slopes, grid), fixed=Volume(box, grid)))
    logs = np.log([1] * 9 + [1.25, 1.75] + [2] * 9)
    assert (figures["statistics_over"], figures["jacobian_sd_log"]) == ("anatomy", pytest.approx(logs.std(), abs=1e-5))


@pytest.mark.parametrize("turn", [np.eye(3), np.diag([-1, -1, 1]), np.diag([-1, 1, 1])], ids=["", "turned", "mirror"])
def test_figures_do_not_depend_on_the_split_into_linear_part_and_field(turn):
    subject = full_subject()
    steps = subject.forward.field.steps.copy()
    steps[2, 20, 20, 20] += 2
    forward = Mapping(affine(turn) @ subject.forward.linear, replace(subject.forward.field, steps=steps))
    split, whole = (figures_of(replace(subject, forward=way)) for way in (forward, baked(forward, subject.grid)))
    assert split["folded_cells"] == 4
    for figures in (split, whole):
        # Within a fold, a computed inverse may find any of several points.
        del figures["affine"], figures["affine_determinant"], figures["inverse_error_max_mm"]
    assert flattened(whole) == pytest.approx(flattened(split), abs=1e-3)


def test_what_is_known_changes_no_figure():
    subject = full_subject()
    first = inspect(subject)
    (layer,) = subject.moving_structures
    labels = warp_volume(layer.labels, subject.grid, subject.forward, "nearest", 0)
    second = inspect(subject, known=Known(first.warped, first.jacobian, fold_free=True, labels=labels))
    assert second.figures == first.figures
    assert second.warped is first.warped


@pytest.mark.parametrize("reference", [GRID, centred_grid((9, 30, 30), (2, 0.7, 0.7), TURN)], ids=["own", "other"])
def test_slabs_change_nothing(monkeypatch, reference):
    subject = Subject(spiked(GRID, {(5, 5, 5): 3, (6, 12, 12): 2.5, (12, 12, 12): 1.5}), reference=reference)
    whole = inspect(subject)
    monkeypatch.setattr(resample, "_SLAB_VOXELS", 1)
    parts = inspect(subject)
    np.testing.assert_allclose(parts.jacobian.array, whole.jacobian.array, atol=1e-6)
    assert flattened(parts.figures) == pytest.approx(flattened(whole.figures))


def test_a_thinned_sample_gives_nearly_the_same_figures(monkeypatch):
    keys = ("nmse_after", "correlation_before", "correlation_after", "jacobian_sd_log")
    every = figures_of(phantom_subject())
    monkeypatch.setattr(sample, "_MOST_VOXELS", 9000)
    thin = inspect(phantom_subject())
    assert thin.inverse_error.grid.shape == (20, 20, 20)
    assert [thin.figures[key] for key in keys] == pytest.approx([every[key] for key in keys], abs=0.03)


def test_what_is_absent_is_left_out():
    inspection = inspect(Subject(IDENTITY, fixed=ball(GRID, 8)))
    assert not {"nmse_after", "overlap", "structures", "landmarks", "inverse_folded_cells"} & set(inspection.figures)
    assert inspection.warped is inspection.folds is inspection.inverse_error is None


def test_landmark_errors_are_measured_in_the_moving_image():
    fixed, moving = (
        Points(np.array(rows, float), ("a", "b")) for rows in ([[0, 0, 0], [1, 0, 0]], [[3, 4, 0], [4, 4, 2]])
    )
    subject = Subject(Mapping(affine(shift=(3, 4, 0))), reference=GRID, before=affine(shift=(3, 0, 0)))
    figures = figures_of(replace(subject, fixed_points=fixed, moving_points=moving))
    assert figures["landmarks"] == [
        {"name": "a", "error_before_mm": 4, "error_mm": 0},
        {"name": "b", "error_before_mm": pytest.approx(20**0.5), "error_mm": 2},
    ]
    assert (figures["landmark_error_mm"], figures["landmark_error_max_mm"]) == (1, 2)


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        (Subject(IDENTITY), "needs a reference"),
        (Subject(spiked(GRID, {(1, 2, 3): np.nan})), "not numbers"),
        (Subject(IDENTITY, spiked(GRID, {(1, 2, 3): np.inf}), reference=GRID), "not numbers"),
        (Subject(Mapping(affine(np.diag([1, 1, 0]))), reference=GRID), "flattens"),
        (Subject(spiked(GRID, {}), moving_structures=(LabelLayer(ball(GRID, 5, value=0.5)),)), "whole numbers"),
        (replace(full_subject(), fixed_points=Points(np.zeros((1, 3)), ("a",))), "1 fixed and 8 moving"),
    ],
)
def test_bad_input_is_refused(subject, cause):
    with pytest.raises(InputError, match=cause):
        inspect(subject)


@pytest.mark.parametrize(
    ("name", "shown"),
    [("/home/smith/ct", "ct"), ("smith/t1.nii.gz", "t1.nii.gz"), ("C:\\smith\\ct\\", "ct"), ("a/b <i>", "a/b <i>")],
)
def test_a_path_loses_its_folders_and_a_name_stays_whole(name, shown):
    image = replace(ball(GRID, 8), name=name)
    figures = figures_of(Subject(IDENTITY, name=name, fixed=image, moving=image), reporting=Reporting(identifiers=True))
    assert figures["name"] == figures["fixed_name"] == figures["moving_name"] == shown


def test_progress_rises_to_one_and_can_cancel():
    shares = []
    inspect(full_subject(), lambda _, share: shares.append(share))
    assert (shares, shares[-1]) == (sorted(shares), 1)

    def cancel(stage, share):
        if share > 0.8:
            raise Cancelled

    with pytest.raises(Cancelled):
        inspect(full_subject(), cancel)


def test_nothing_is_imported_that_slicer_lacks():
    code = (
        "import sys, attgan.inspection.measure, attgan.inspection.mending, attgan.report.page, attgan.report.csv_text;"
        "print(*{'torch', 'numba', 'SimpleITK', 'nibabel', 'matplotlib', 'tqdm', 'safetensors'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(attgan.__file__).parents[1]).strip() == b""
