"""The valve plane, mass, AHA segments, strain rate and longitudinal strain, on a ventricle that moves in 3D."""

from dataclasses import replace

import numpy as np
import pytest

from attgan import tasks
from attgan.geometry import Grid, Volume
from attgan.heart.analysis import analyse
from attgan.heart.segments import segment_numbers
from attgan.heart.tables import segment_table, tables
from attgan.heart.wall import NoStrain, find_wall
from attgan.job import no_progress
from heart.hearts import curve
from heart.ventricle import LENGTH, RADIUS, ROLES, SHARES, WALL, Ventricle


def figures_of(cine, outline, motion, roles=ROLES):
    return analyse(cine, motion, {0: outline}, roles).figures


@pytest.mark.parametrize("base_first", [False, True])
def test_the_valve_plane_descends_so_that_the_muscle_keeps_its_volume(base_first):
    truth = Ventricle()
    figures = figures_of(*truth.short_axis(base_first))
    np.testing.assert_allclose(figures["valve_plane"]["descent_mm"], 0.15 * LENGTH * SHARES, atol=1.5)
    np.testing.assert_allclose(curve(figures, 2), curve(figures, 2)[0], rtol=0.035)
    assert figures["right_ventricle"]["ejection_fraction_percent"] == pytest.approx(truth.true_ejection(1), abs=4)
    muscle = 2 / 3 * np.pi * ((RADIUS + WALL) ** 2 * LENGTH - RADIUS**2 * (LENGTH - WALL)) / 1000
    assert figures["mass_g"] == pytest.approx(1.05 * muscle, rel=0.02)


def test_without_a_wall_one_drawn_frame_gives_no_ejection_fraction_of_the_right_ventricle():
    cine, outline, motion = Ventricle().short_axis()
    roles = replace(ROLES, myocardium=None)
    figures = figures_of(cine, outline, motion, roles)
    assert [figures["right_ventricle"][key] for key in ("ejection_fraction_percent", "esv_ml")] == [None, None]
    assert "Outline end-systole" in dict(tables(figures)[0].rows)["RV ejection fraction"]
    systole = (Volume(Ventricle().labels(cine.grid.points(), 1), cine.grid),)
    both = analyse(cine, motion, {0: outline, 2: systole}, roles).figures
    assert both["right_ventricle"]["ejection_fraction_percent"] == pytest.approx(Ventricle().true_ejection(1), abs=7)


@pytest.mark.parametrize(
    ("weak", "names"),
    [(90, "anterior"), (-90, "inferior"), (30, "anteroseptal"), (-150, "inferolateral")],
    ids=lambda it: str(it),
)
def test_a_weak_wall_shows_in_its_own_segments(weak, names):
    rows = segment_table(figures_of(*Ventricle(weak=weak).short_axis(weak > 0))).rows
    assert [row[0] for row in rows] == list(range(1, 17))
    for level, ring in (("Basal", rows[:6]), ("Mid", rows[6:12])):
        radial = {row[1]: row[4] for row in ring}
        assert min(radial, key=radial.get) == f"{level} {names}"


def test_the_segments_go_by_the_patient_and_not_by_the_voxels():
    _, (labels,), _ = Ventricle().short_axis()
    # The apex points to the left, the front and the feet, as in a person.
    axes = np.array([(1, 1, 0), (-1, 1, 2), (1, -1, 1)]) / np.sqrt([[2], [6], [3]])
    for order in ([0, 1, 2], [2, 0, 1], [0, 2, 1]):
        matrix = labels.grid.index_to_world[:, [*order, 3]].copy()
        matrix[:3] = axes.T @ matrix[:3]
        grid, array = Grid(tuple(np.take(labels.grid.shape, order)), matrix), labels.array.transpose(order)
        wall = find_wall(array == 2, grid)
        numbers, places = segment_numbers(wall, array == 1), grid.points()[tuple(wall.voxels)] @ axes.T
        for number, degrees, third in ((1, 90, 2), (9, -30, 1), (12, 150, 1), (14, 0, 0), (15, -90, 0)):
            x, y, z = places[numbers == number].mean(0)
            assert (np.degrees(np.arctan2(y, x)), z // (LENGTH / 3)) == (pytest.approx(degrees, abs=5), third)
    with pytest.raises(NoStrain, match="right ventricle"):
        segment_numbers(wall, None)


def test_strain_rate_is_per_second_and_needs_real_times():
    cine, outline, motion = Ventricle().short_axis()
    radial = figures_of(cine, outline, motion)["strain"]["radial"]
    assert radial["rate_per_s"][1] == pytest.approx(radial["peak_percent"] / 100 / 0.32)
    assert radial["peak_systolic_rate_per_s"] > 0 > radial["peak_diastolic_rate_per_s"]
    in_seconds = figures_of(replace(cine, times=cine.times / 1000, time_unit="s"), outline, motion)
    assert in_seconds["strain"]["radial"]["rate_per_s"] == pytest.approx(radial["rate_per_s"])
    for unit in ("", "s"):
        untimed = figures_of(replace(cine, times=np.arange(5.0), time_unit=unit), outline, motion)
        assert untimed["strain"]["radial"]["rate_per_s"] is None


def test_a_long_axis_view_gives_longitudinal_strain_and_no_mass():
    truth = Ventricle()
    cine, outline, motion = truth.long_axis()
    known = figures_of(cine, outline, motion)
    assert known["strain"]["longitudinal"]["peak_percent"] == pytest.approx(truth.true_longitudinal_strain(), abs=1)
    assert ("circumferential" in known["strain"], known["mass_g"], known["valve_plane"]) == (False, None, None)
    found = tasks.sequence(cine, 0, None, {0: outline}, ROLES, no_progress)[1].figures
    assert found["strain"]["longitudinal"]["peak_percent"] == pytest.approx(truth.true_longitudinal_strain(), abs=3)
