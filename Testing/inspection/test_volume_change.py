"""Volume change from the labels of one image, against known stretches."""

import numpy as np
import pytest

from attgan.geometry import Field, Mapping, Volume
from attgan.inspection.subject import LabelLayer, Subject
from attgan.report.tables import tables
from inspection.subjects import TURN, affine, baked, ball, centred_grid, figures_of

COARSE = centred_grid((17, 25, 23), (3, 2, 2.2), TURN)
FINE = centred_grid((60, 60, 60), (0.5, 0.5, 0.5))


def figures_with(side, forward, *layers):
    return figures_of(Subject(forward, reference=COARSE, **{f"{side}_structures": layers}))


def millilitres(mask):
    return np.count_nonzero(mask) * 0.5**3 / 1000


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.parametrize("factors", [(1.2, 1.1, 1), (0.8, 0.9, 1), (-1.2, 1, 1)], ids=str)
def test_a_known_scaling_is_exact_from_either_side_on_a_grid_of_its_own(side, factors):
    labels, ratio = ball(FINE, 5, (2, 1, 0)), abs(np.prod(factors))
    figures = figures_with(side, baked(Mapping(affine(np.diag(factors))), COARSE), LabelLayer(labels))
    in_fixed = millilitres(labels.array) / (1 if side == "fixed" else ratio)
    for row in (*figures["structures"], figures["all_structures"]):
        assert row["volume_change_percent"] == pytest.approx(100 * (ratio - 1), rel=1e-4)
        assert row["volume_change_ml"] == pytest.approx(in_fixed * (ratio - 1), rel=1e-4)


def test_an_uneven_stretch_gives_the_same_change_from_either_side():
    """x goes to x + x² / 100, so a box from 0 to 10 mm ends at 11 mm."""
    x = COARSE.points()[..., :1]
    forward = Mapping(np.eye(4), Field.from_millimetres(x**2 / 100 * (1, 0, 0), COARSE))
    x, y, z = np.moveaxis(FINE.points(), -1, 0)
    for side, end in (("fixed", 10), ("moving", 11)):
        box = (x > 0) & (x < end) & (abs(y) < 10) & (abs(z) < 10)
        (row,) = figures_with(side, forward, LabelLayer(Volume(box.astype(np.uint8), FINE)))["structures"]
        assert (row["volume_change_percent"], row["volume_change_ml"]) == pytest.approx((10, 0.4), rel=0.02)


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_the_total_counts_an_overlap_once(side):
    balls = ball(FINE, 8, (-3, 0, 0)), ball(FINE, 8, (3, 0, 0))
    layers = [LabelLayer(labels, {1: name}, paired_by_name=True) for labels, name in zip(balls, "ab", strict=True)]
    figures = figures_with(side, Mapping(affine(np.diag([1.25, 1, 1]))), *layers)
    union, total = millilitres(balls[0].array | balls[1].array), figures["all_structures"]
    assert total[f"{side}_volume_ml"] == pytest.approx(union)
    assert total["volume_change_ml"] == pytest.approx(union * (0.25 if side == "fixed" else 0.2))
    table = next(table for table in tables(figures) if table.key == "volume_change")
    assert [(row[0], row[4]) for row in table.rows] == [("a", 25), ("b", 25), ("All structures", 25)]


@pytest.mark.parametrize(
    ("factor", "one_patient", "words"),
    [
        (1.1, True, "grew from fixed to moving"),
        (0.9, True, "shrank from fixed to moving"),
        (1.1, False, "larger in moving"),
    ],
)
def test_only_one_patients_structure_grows_or_shrinks(factor, one_patient, words):
    labels = ball(FINE, 8)
    forward = Mapping(affine(factor * np.eye(3)))
    subject = Subject(
        forward, None, "", labels, ball(FINE, 3), fixed_structures=(LabelLayer(labels),), as_one_patient=one_patient
    )
    assert figures_of(subject)["structures"][0]["volume_change"] == words
