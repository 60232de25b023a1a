"""One patient twice, on real scans: change over time in a rescan, and a CT against a simulated cone-beam scan."""

import json
import runpy

import numpy as np
import pytest
from scipy import ndimage

from attgan import io
from attgan.cli.main import main
from attgan.geometry import Volume
from attgan.job import Inputs
from attgan.pipeline import register
from attgan.settings import Settings
from engine.one_patient import HIPPOCAMPI, ConeBeam, with_bias, with_loss

SAME_PATIENT = Settings.from_preset("same-patient")


@pytest.fixture(scope="module")
def rescan(shared_data):
    names = ("1019", "1039", "1019_labels", "1039_labels")
    return [io.read_volume(shared_data / f"brain/{name}.nii.gz") for name in names]


@pytest.fixture(scope="module")
def unplanted(rescan):
    return register(Inputs(*rescan[:2]), SAME_PATIENT)


def change(result, region):
    return 100 * (result.jacobian.array[region].mean(dtype=float) - 1)


@pytest.mark.thorough
def test_a_rescan_shows_next_to_no_change_and_aligns_as_well_as_rigid(shared_data, tmp_path):
    judge = runpy.run_path(str(shared_data.parent / "score.py"))
    case = judge["load_cases"]()["rescan-1019-1039"]

    def score(folder, *options):
        assert main(["register", case["fixed"], case["moving"], "-o", str(folder), *options]) == 0
        return judge["score"](
            case, *(judge["read_transform"]([folder / f"{it}.nrrd"]) for it in ("transform", "inverse"))
        )

    ours = score(tmp_path / "ours", "--preset", "same-patient", "--fixed-labels", case["fixed_labels"], "--report")
    assert ours["dice"] >= score(tmp_path / "rigid", "--method", "rigid")["dice"]
    assert (ours["folded_cells"], ours["inverse_error_mm"] < 0.1) == (0, True)
    figures = json.loads((tmp_path / "ours/report.json").read_text())["inspection"]
    assert abs(figures["all_structures"]["volume_change_percent"]) < 0.5
    large = [row["volume_change_percent"] for row in figures["structures"] if row["fixed_volume_ml"] > 1]
    assert (len(large) > 100, np.abs(large).mean() < 2) == (True, True)


@pytest.mark.thorough
def test_a_planted_loss_of_the_whole_brain_is_recovered_and_swapping_flips_it(rescan, unplanted):
    fixed, moving, fixed_labels, moving_labels = rescan
    brain, shrunk = fixed_labels.array > 0, with_loss(moving, moving_labels.array > 0, 0.01, "scaled")
    there = register(Inputs(fixed, shrunk), SAME_PATIENT)
    assert change(there, brain) - change(unplanted, brain) == pytest.approx(-1, abs=1 / 3)
    back = register(Inputs(shrunk, fixed), SAME_PATIENT)
    assert change(back, moving_labels.array > 0) == pytest.approx(-change(there, brain), abs=0.1)
    points = fixed.grid.points()[brain][::100]
    assert np.linalg.norm(back.transform.forward(there.transform.forward(points)) - points, axis=1).mean() < 0.02


@pytest.mark.parametrize(("side", "shape"), [("left", "confined"), ("right", "fading")])
@pytest.mark.thorough
def test_a_planted_loss_of_a_hippocampus_is_recovered(rescan, unplanted, side, shape):
    fixed, moving, fixed_labels, moving_labels = rescan
    result = register(
        Inputs(fixed, with_loss(moving, moving_labels.array == HIPPOCAMPI[side], 0.03, shape)), SAME_PATIENT
    )
    region = fixed_labels.array == HIPPOCAMPI[side]
    assert change(result, region) == pytest.approx(-3, abs=1)
    assert change(result, region) - change(unplanted, region) == pytest.approx(-3, abs=1)


@pytest.mark.thorough
def test_by_default_a_bias_field_and_a_tighter_mask_invent_no_change(rescan):
    fixed, moving, labels, _ = rescan
    kept = ndimage.binary_erosion(ndimage.binary_fill_holes(moving.array > 0))  # 4.5% less
    result = register(Inputs(fixed, with_bias(Volume(moving.array * kept, moving.grid), 0)))
    assert abs(change(result, labels.array > 0)) < 0.5
    assert (
        np.mean(
            [
                abs(change(result, labels.array == it))
                for it in np.flatnonzero(np.bincount(labels.array.ravel()) > 1000)[1:]
            ]
        )
        < 2
    )


@pytest.mark.parametrize("role", ["fixed", pytest.param("moving", marks=pytest.mark.thorough)])
def test_a_cone_beam_scan_against_its_ct(shared_data, role):
    ct = io.read_volume(shared_data / "lung/baseline.mha")
    beam = ConeBeam(ct, 1, reach=14, radius=70, noise=50)
    if role == "fixed":
        result = register(Inputs(beam.scan, ct))  # the default finds that it is one patient
        found = beam.judge(ct, result.transform.forward, jacobian_on_scan=result.jacobian.array)
    else:
        result = register(Inputs(ct, beam.scan), SAME_PATIENT)
        found = beam.judge(ct, result.transform.inverse, jacobian_on_ct=result.jacobian.array)
    assert max(found["mean_mm"], found["edge_mean_mm"]) < 2
    assert max(found["p95_mm"], found["edge_p95_mm"]) < 5
    assert 0.95 < found["bone_min"] < found["bone_max"] < 1.05
    assert result.report["quality"]["folded_cells"] == 0


@pytest.mark.parametrize("offset", [0, 1000], ids=["signed", "unsigned"])
@pytest.mark.thorough
def test_shifted_and_clipped_units_are_no_other_contrast(shared_data, offset):
    ct = io.read_volume(shared_data / "lung/baseline.mha")
    beam = ConeBeam(ct, 1, reach=14, radius=70, noise=80)
    scan = Volume((beam.scan.array - 150).clip(-1000) + offset, beam.scan.grid)
    result = register(Inputs(scan, ct), SAME_PATIENT)
    found = beam.judge(ct, result.transform.forward, jacobian_on_scan=result.jacobian.array)
    assert (result.report["metric"], found["mean_mm"] < 2, found["p95_mm"] < 5) == ("ncc", True, True)
