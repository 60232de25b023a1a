"""The pass or fail table, on boxes and stretches whose figures are known by construction."""

import csv
import io
from dataclasses import fields, replace

import numpy as np
import pytest

from attgan.errors import InputError
from attgan.geometry import Field, Mapping, Volume
from attgan.inspection.measure import inspect
from attgan.inspection.reporting import Reporting, reported
from attgan.inspection.subject import LabelLayer, Subject
from attgan.inspection.tolerances import Tolerances
from attgan.job import Points
from attgan.report.csv_text import sheets
from attgan.report.page import html_page, rewritten_page
from inspection.subjects import IDENTITY, affine, ball, centred_grid, figures_of, spiked

GRID = centred_grid((41, 21, 21))


def boxes(*spans):
    """Labels 1, 2 and so on: each fills its span of x, and the whole of y and z."""
    x, array = GRID.points()[..., 0], np.zeros(GRID.shape, np.uint8)
    for label, (start, stop) in enumerate(spans, 1):
        array[(start <= x) & (x <= stop)] = label
    return (LabelLayer(Volume(array, GRID)),)


def two_slabs(**changes):
    """The first is aligned. One face of the second is 3 mm off."""
    labels = {"fixed_structures": boxes((-15, -6), (2, 11)), "moving_structures": boxes((-15, -6), (2, 14))}
    return Subject(**{"forward": IDENTITY, "reference": GRID, **labels, **changes})


def full_subject():
    """The slope along x is 1 + x / 100. The stored inverse does nothing, so it misses by x² / 200."""
    x = GRID.points()[..., :1]
    forward = Mapping(np.eye(4), Field.from_millimetres(x**2 / 200 * (1, 0, 0), GRID))
    start = np.array([(4.0, 0, 0), (10, 0, 0), (0, 0, 0)])
    ends = forward(start) + np.array([(0, 1, 0), (0, 3, 0), (0, 8, 0)])
    fixed, moving = (Points(positions, ("a", "b", "outside")) for positions in (start, ends))
    return two_slabs(forward=forward, inverse=IDENTITY, fixed_points=fixed, moving_points=moving)


def test_surface_distances_have_a_mean_and_a_maximum():
    aligned, off = figures_of(two_slabs())["structures"]
    assert (aligned["dice"], aligned["max_surface_distance_mm"], aligned["result"]) == (1, 0, "pass")
    measured = [off[key] for key in ("dice", "mean_surface_distance_mm", "max_surface_distance_mm")]
    assert measured == pytest.approx([20 / 23, 1.5, 3])


def test_each_structure_has_its_own_jacobian_inverse_and_landmarks():
    figures = figures_of(full_subject())
    left, right, whole = *figures["structures"], figures["whole_image"]
    jacobians = [[row[f"jacobian_{it}"] for it in ("min", "mean", "max")] for row in (left, right, whole)]
    np.testing.assert_allclose(jacobians, [(0.85, 0.895, 0.94), (1.02, 1.065, 1.11), (0.805, 1, 1.195)], atol=1e-5)
    misses = np.arange(2, 12) ** 2 / 200
    assert (right["inverse_error_mm"], right["inverse_error_max_mm"]) == pytest.approx((misses.mean(), 0.605), 1e-5)
    errors = [(row["landmark_error_mm"], row["landmark_error_max_mm"]) for row in (left, right, whole)]
    assert errors == [(None, None), pytest.approx((2, 3)), pytest.approx((4, 8))]
    assert (left["checks"]["landmark_error_mm"], right["checks"]["landmark_error_mm"]) == ("not measured", "pass")
    assert (right["result"], whole["result"]) == ("pass", "fail")


TIGHT = {
    "dice": (0.99, "dice"),
    "surface_mean": (0.5, "mean_surface_distance_mm"),
    "surface_95": (1, "hd95_mm"),
    "surface_max": (1, "max_surface_distance_mm"),
    "landmark_mean": (1.9, "landmark_error_mm"),
    "landmark_max": (2.9, "landmark_error_max_mm"),
    "jacobian_max": (1.1, "jacobian_max"),
    "inverse_mean": (0.2, "inverse_error_mm"),
    "inverse_max": (0.6, "inverse_error_max_mm"),
}


def test_each_tolerance_fails_its_own_figure_without_measuring_again():
    figures = figures_of(full_subject())
    assert {*TIGHT, "jacobian_min"} == {declared.name for declared in fields(Tolerances)}
    for name, (limit, key) in TIGHT.items():
        row = reported(figures, Reporting(Tolerances(**{name: limit})))["structures"][1]
        assert (row["result"], [it for it, found in row["checks"].items() if found == "fail"]) == ("fail", [key])
    rows = reported(figures, Reporting(Tolerances(jacobian_min=0.87)))["structures"]
    assert [row["checks"]["jacobian_min"] for row in rows] == ["fail", "pass"]


def test_a_structure_whose_alignment_was_not_measured_does_not_pass():
    figures = figures_of(two_slabs(moving_structures=()))
    assert figures["pass_fail"]["summary"] == "2 of 2 structures are not judged."
    assert figures["verdict"]["headline"] == "No problem found"


def test_a_fold_that_central_differences_step_over_fails_its_structure():
    clear, folded = figures_of(two_slabs(forward=spiked(GRID, {(26, 10, 10): 1.2})))["structures"]
    assert (clear["folded_cells"], folded["folded_cells"]) == (0, 4)
    assert folded["jacobian_min"] == pytest.approx(0.4)
    assert (clear["result"], folded["checks"]["jacobian_min"]) == ("pass", "fail")


def test_a_tolerance_that_the_user_set_lowers_the_verdict():
    passed = figures_of(two_slabs())
    failed = reported(passed, Reporting(Tolerances(dice=0.9)))
    assert (passed["verdict"]["level"], failed["verdict"]["level"]) == ("good", "check")
    assert failed["verdict"]["reasons"][0] == "Tolerances are not met: 1 of 2 structures fails."
    assert failed["pass_fail"]["summary"] == "1 of 2 structures fails, 1 passes."
    assert reported(failed, Reporting()) == passed


def test_the_default_tolerances_are_for_one_patient_unless_they_are_named():
    apart = figures_of(two_slabs(moving_structures=boxes((-15, -6), (7, 16))))

    def outcome(one_patient, **reporting):
        figures = reported(apart | {"one_patient": one_patient}, Reporting(**reporting))
        return figures["structures"][1]["checks"]["dice"], figures["verdict"]["level"]

    assert outcome(True) == outcome(False, named=("dice",)) == ("fail", "check")
    assert outcome(False) == ("not judged", "good")


def test_a_thin_structure_that_is_one_voxel_off_fails_its_dice_but_not_the_verdict():
    figures = figures_of(two_slabs(fixed_structures=boxes((2, 4)), moving_structures=boxes((3, 5))))
    assert (figures["structures"][0]["checks"]["dice"], figures["verdict"]["level"]) == ("fail", "good")


def test_thick_slices_excuse_no_error_within_them():
    thick = centred_grid((41, 21, 3), (1, 1, 10))
    labels = (LabelLayer(Volume((abs(thick.points()[..., 0]) < 8).astype(np.uint8), thick)),)
    subject = Subject(Mapping(affine(shift=(6, 0, 0))), None, "", None, None, thick, np.eye(4), labels, labels)
    assert figures_of(subject)["verdict"]["reasons"][0] == "Tolerances are not met: 1 of 1 structure fails."


def test_a_tolerance_that_could_not_be_applied_is_named():
    verdict = figures_of(two_slabs(), reporting=Reporting(Tolerances(landmark_mean=1)))["verdict"]
    assert verdict["level"] == "good"
    assert any("Landmark error mean (mm) was not applied" in reason for reason in verdict["reasons"])


def test_a_flagged_structure_never_passes():
    narrow = centred_grid((21, 21, 21))  # from x = -10 to 10: half of the first slab, and a tenth of the second
    figures = figures_of(two_slabs(moving=ball(narrow, 9)))
    assert [(row["result"], row["flags"]) for row in figures["structures"]] == [
        ("flagged", [f"{share} outside the other scan's view (fixed labels)"]) for share in ("50%", "10%")
    ]
    assert figures["all_structures"]["flags"] == ["2 of them flagged (fixed labels)"]
    assert "2 of 2 structures are flagged as empty, cut or out of view." in figures["verdict"]["reasons"]
    cut = figures_of(two_slabs(reference=narrow))["structures"][0]
    assert (cut["dice"], cut["result"]) == (1, "flagged")
    assert cut["flags"] == [f"cut: 50% falls off the grid ({side} labels)" for side in ("fixed", "moving")]


def test_a_segment_without_voxels_is_listed_as_empty():
    layer = replace(boxes((2, 11))[0], names={1: "drawn", 2: "not drawn"}, paired_by_name=True)
    _, row = figures_of(two_slabs(fixed_structures=(layer,), moving_structures=()))["structures"]
    assert (row["name"], row["result"], row["flags"]) == ("not drawn", "flagged", ["empty (fixed labels)"])


def test_the_csv_and_the_page_mark_failures_in_words_and_signs():
    subject, reporting = two_slabs(), Reporting(Tolerances(surface_max=2.5), "=reviewer", "first\r\nsecond\x0b")
    inspection = inspect(subject, reporting=reporting)
    files = {name: io.StringIO(it.decode("utf-8-sig")) for name, it in sheets(inspection.figures).items()}
    limits, whole, _, off = csv.DictReader(files["pass_fail.csv"])
    assert (limits["Dice"], limits["Surface distance max (mm)"]) == ("at least 0.8", "at most 2.5")
    assert (whole["Dice"], off["Result"], off["Fails on"]) == ("not measured", "fail", "Surface distance max")
    summary = dict(csv.reader(files["summary.csv"]))
    assert (summary["Reviewer"], summary["Comment"]) == ("'=reviewer", "first\nsecond ")
    assert summary["Direction"].startswith("The moving image is deformed onto the fixed image")
    page, blank = html_page(subject, inspection), html_page(subject, inspect(subject))
    assert (page.count("✗&nbsp;"), "✗&nbsp;3.000" in page, summary["Direction"] in page) == (2, True, True)
    assert (page.count("contenteditable"), blank.count("contenteditable")) == (1, 3)
    assert rewritten_page(blank, inspection.figures) == page


@pytest.mark.parametrize("changes", [{"dice": 1.5}, {"dice": "high"}, {"surface_max": np.nan}, {"hausdorff": 3}])
def test_a_bad_tolerance_is_refused(changes):
    with pytest.raises(InputError, match=f"tolerance '?{next(iter(changes))}"):
        Tolerances().changed(**changes)


def scan(padding=None):
    """A textured block. With a padding value, only a cylinder of it is seen."""
    grid = centred_grid((12, 61, 61))
    _, y, z = np.moveaxis(grid.points(), -1, 0)
    array = 100 + 30 * np.sin(y / 2) * np.cos(z / 3)
    return Volume(array if padding is None else np.where(np.hypot(y, z) < 25, array, padding), grid)


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.parametrize("padding", [0, 130])
def test_padding_counts_for_neither_the_match_nor_the_whole_image(side, padding):
    grid = scan().grid
    images = {"fixed": scan(), "moving": scan(), side: scan(padding)}
    figures = figures_of(Subject(Mapping(affine()), **images))
    assert figures["correlation_after"] == pytest.approx(1, abs=1e-3)
    assert figures["overlap"] == (1 if side == "fixed" else pytest.approx(np.pi * 25**2 / 61**2, abs=0.02))
    if side == "fixed":
        figures = figures_of(Subject(spiked(grid, {(6, 2, 2): 3}), **images))
        assert (figures["jacobian_min"], figures["whole_image"]["jacobian_min"]) == (-0.5, 1)
        assert (figures["folded_cells"], figures["folded_cells_in_anatomy"]) == (4, 0)
