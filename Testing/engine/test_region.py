"""Registering again inside one region."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

import attgan
from attgan import io
from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.regions import ball_mask, box_mask
from attgan.io.regions import read_region
from attgan.io.tables.pairs import missing_file, read_batch_pairs
from attgan.transforms.jacobian import LEAST_JACOBIAN, least_determinant
from attgan.transforms.sampling import sample_mapping
from engine import commands
from engine.pretend_gpu import pretend_gpu
from engine.scenes import LPS, ORIENTATIONS, bend, make_grid, move, picture, probes, read_report, read_transform
from files.transform_samples import affine_transform, image_on, saved, spline_transform

GRID = make_grid(np.eye(3), (2, 2, 2))
FIXED = picture(GRID, bend)[0]
MOVING = picture(GRID)[0]
CENTRE = np.array([2.0, -1, 1])
BALL = ball_mask(GRID, CENTRE, 19)
OUTSIDE = GRID.points()[BALL.array == 0]
CORE = CENTRE + probes() / 2
TURN = ORIENTATIONS["oblique"][0]


def with_a_bump(sound, centre=CENTRE, shift=(4, -3, 2), sigma=7, grid=GRID):
    def bumped(points):
        return sound(points + shift * np.exp(-np.square(points - centre).sum(-1, keepdims=True) / (2 * sigma**2)))

    return sample_mapping(bumped, grid, getattr(sound, "linear", np.eye(4)))


START = with_a_bump(bend)


def apart(first, second, points):
    return np.linalg.norm(first(points) - second(points), axis=-1)


def decision_of(report):
    return next(decision for decision in report["decisions"] if decision["name"] == "region")


def assert_sound(result, start, outside=OUTSIDE):
    quality = result.report["quality"]
    assert apart(result.transform.forward, start, outside).max() < 1e-4
    assert (quality["folded_cells"], quality["inverse_folded_cells"]) == (0, 0)
    assert quality["inverse_error_mm"] <= 0.1


def write_roi(path, **changes):
    roi = {"type": "ROI", "center": [-2, 1, 1], "size": [14, 30, 44], "orientation": (LPS * TURN.T).T.ravel().tolist()}
    path.write_text(json.dumps({"markups": [roi | changes]}))
    return path


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The pair, and in `first` a result with the bump. Its report has one worst place."""
    folder = tmp_path_factory.mktemp("study")
    for name, volume in {"fixed": FIXED, "moving": MOVING, "ball": BALL}.items():
        io.write_volume(volume, folder / f"{name}.nrrd")
    corner = ball_mask(GRID, (26, 26, 26), 6)
    attgan.register(FIXED, MOVING, initial=START, region=corner, output=folder / "first")
    report = read_report(folder / "first")
    report["worst_places"] = [{"ras": CENTRE.tolist(), "likely_error_mm": 5.0, "radius_mm": 19.0, "structure": None}]
    (folder / "first/report.json").write_text(json.dumps(report))
    io.write_volume(Volume(0 * BALL.array, GRID), folder / "empty.nrrd")
    io.write_volume(Volume(BALL.array, GRID.part(np.full(3, 100), np.full(3, 130))), folder / "far.nrrd")
    io.write_volume(box_mask(GRID, CENTRE, (30, 30, 3)), folder / "thin.nrrd")
    (folder / "guide.csv").write_text("label,r,a,s\nin,0,0,0\nout,25,0,0\n")
    write_roi(folder / "far.mrk.json", center=[500, 0, 0])
    write_roi(folder / "flat.mrk.json", size=[3, 4])
    write_roi(folder / "points.mrk.json", type="Fiducial")
    return folder


@pytest.mark.parametrize("moving", [MOVING, Volume(np.abs(MOVING.array - 600), GRID)], ids=["one", "two contrasts"])
def test_a_bump_is_mended_and_nothing_else_moves(moving):
    result = attgan.register(FIXED, moving, initial=START, region=BALL)
    forward = result.transform.forward
    assert apart(START, bend, CORE).mean() > 3.9
    assert apart(forward, bend, CORE).mean() < 0.7
    assert_sound(result, START)
    rim = GRID.points()[BALL.array > ball_mask(GRID, CENTRE, 17).array]
    assert apart(forward, START, rim).max() < 0.01
    assert decision_of(result.report)["value"] == "mended"
    assert decision_of(result.report)["evidence"]["greatest_change_mm"] == pytest.approx(5.4, abs=1)
    assert not {"rigid", "affine"} & result.report["seconds"].keys()


def test_a_start_that_nothing_beats_is_kept():
    result = attgan.register(MOVING, MOVING, initial=Mapping(np.eye(4)), region=BALL)
    assert np.array_equal(result.transform.forward(CORE), CORE)
    assert decision_of(result.report)["value"] == "unchanged"
    assert "Nothing matched the region better" in result.report["notices"][0]


@pytest.mark.parametrize(("shift", "is_met"), [((4, -3, 2), True), ((24, 0, 0), False)])
def test_a_guide_moves_only_the_region_even_if_it_points_out_of_it(shift, is_met):
    blank = Volume(500 * np.clip(28 - np.linalg.norm(GRID.points(), axis=-1), 0, 2), GRID)
    start = Mapping(np.eye(4))
    guides = {"fixed_guides": CENTRE[None], "moving_guides": CENTRE[None] + shift}
    result = attgan.register(blank, blank, initial=start, region=BALL, **guides)
    assert_sound(result, start)
    assert least_determinant(result.transform.forward.field.steps).min() >= LEAST_JACOBIAN
    assert result.report["quality"]["guide_error_mm"] < (1.5 if is_met else 20)
    assert any("from its partner" in warning for warning in result.report["warnings"]) != is_met


def test_folds_outside_the_region_are_left_alone():
    start = with_a_bump(START, centre=(-20, 20, 20), shift=(8, 0, 0), sigma=3)
    result = attgan.register(FIXED, MOVING, initial=start, region=BALL)
    assert apart(result.transform.forward, start, OUTSIDE).max() < 1e-4
    assert result.report["quality"]["folded_cells"] == np.count_nonzero(least_determinant(start.field.steps) <= 0) > 0


def test_a_single_slice_is_mended_on_a_gpu(monkeypatch):
    grid = make_grid(np.eye(3), (1, 1, 1), width=(60, 60, 1))
    image = picture(grid)[0]
    still = Mapping(np.eye(4))
    start = with_a_bump(still, centre=(2, -1, 0), shift=(4, -3, 0), grid=grid)
    with pretend_gpu(monkeypatch):
        result = attgan.register(image, image, initial=start, region=ball_mask(grid, CENTRE, 22), effort=0.3)
    assert result.report["device"] == "cuda (Pretend)"
    assert apart(result.transform.forward, still, CORE * (1, 1, 0)).mean() < 0.3


@pytest.mark.parametrize("kind", ["affine", "spline", "field and affine"])
def test_outside_the_region_the_file_holds_another_tools_transform(study, tmp_path, kind):
    coarse = make_grid(TURN, (5, 5, 5), width=130)
    parts = [spline_transform(coarse.ijk_to_ras, coarse.shape) if kind == "spline" else affine_transform()]
    files = [saved(parts[0], tmp_path / "other.tfm")]
    if kind == "field and affine":
        field = image_on(np.sin(coarse.points() / 9), coarse.ijk_to_ras)
        files.insert(0, saved(field, tmp_path / "warp.nii.gz"))
        parts.append(sitk.DisplacementFieldTransform(field))
    mask = ball_mask(make_grid(TURN, (1, 1, 1)), CENTRE, 18)
    attgan.register(FIXED, MOVING, initial=files, region=mask, output=tmp_path / "out", effort=0.1)
    transforms = read_transform(tmp_path / "out/transform.nrrd"), sitk.CompositeTransform(parts)
    outside, inside = (np.subtract(*(move(it, points) for it in transforms)) for points in (OUTSIDE[::20], CORE))
    assert np.abs(outside).max() < 1e-4
    assert np.abs(inside).max() > 1


def test_a_number_names_a_worst_place(study, tmp_path):
    pair = study / "fixed.nrrd", study / "moving.nrrd"
    assert commands.attgan("register", *pair, "-o", tmp_path, "--initial", study / "first", "--region", 1) == 0
    first, mended = (io.read_transform(folder) for folder in (study / "first", tmp_path))
    assert apart(mended, first, OUTSIDE).max() < 1e-4
    assert apart(mended, bend, CORE).mean() < 0.7 < 3.9 < apart(first, bend, CORE).mean()
    assert read_report(tmp_path)["files"] == read_report(study / "first")["files"]


def test_an_roi_is_its_turned_box(tmp_path):
    mask = read_region(write_roi(tmp_path / "roi.mrk.json"), GRID)
    assert np.array_equal(mask.array, (np.abs((GRID.points() - CENTRE) @ TURN) <= (7, 15, 22)).all(-1))
    assert np.count_nonzero(mask.array) * 8 == pytest.approx(14 * 30 * 44, rel=0.02)
    assert np.array_equal(read_region(write_roi(tmp_path / "roi.mrk.json", insideOut=True), GRID).array, 1 - mask.array)


def test_a_ball_is_round_on_any_grid():
    grid = Grid((20, 70, 70), make_grid(*ORIENTATIONS["oblique"]).index_to_world)
    assert np.array_equal(ball_mask(grid, CENTRE, 9).array, np.linalg.norm(grid.points() - CENTRE, axis=-1) <= 9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--region ball.nrrd", "so give that as --initial"),
        ("--initial first --region empty.nrrd", "the mask is empty"),
        ("--initial first --region far.nrrd", "does not overlap"),
        ("--initial first --region thin.nrrd", "the region is too thin"),
        ("--initial first --region far.mrk.json", "the ROI holds no voxel of the fixed image"),
        ("--initial first --region flat.mrk.json", "the ROI's size is [3, 4], not three numbers"),
        ("--initial first --region points.mrk.json", "a region is one ROI, and this file holds 0"),
        ("--initial first --region 2", "numbered from 1 to 1"),
        ("--initial first --region 0", "numbered from 1 to 1"),
        ("--initial first/affine.tfm --region 1", "must be a result or its folder"),
        ("--initial first --region 1 --method rigid", "rules out the method rigid"),
        ("--initial first --region 1 --no-refine", "rules out a run without the refinement"),
        ("--initial first --region 1 --fixed-guides guide.csv --moving-guides guide.csv", "row 2 of the fixed guides"),
        ("--initial first --region 1 -o first --overwrite", "this input could be replaced"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(study, monkeypatch, capfd, options, message):
    monkeypatch.chdir(study)
    arguments = "register", "fixed.nrrd", "moving.nrrd", "-o", "out", *options.split()
    assert message in commands.refused(capfd, study, *arguments)


def test_a_result_in_memory_has_worst_places_too():
    first = attgan.register(FIXED, MOVING, method="rigid")
    first.report["worst_places"] = []
    with pytest.raises(InputError, match="lists no worst places"):
        attgan.register(FIXED, MOVING, initial=first, region=1)
    first.report["worst_places"] = [{"ras": [0, 0, 0], "radius_mm": 9.0}, {"ras": CENTRE.tolist(), "radius_mm": 19.0}]
    mended = attgan.register(FIXED, MOVING, initial=first, region=2, effort=0.1)
    assert np.array_equal(mended.inputs.region.array, BALL.array)
    assert_sound(mended, first.transform.forward)


def test_a_table_gives_a_region_only_beside_a_file_or_a_start(study, tmp_path):
    pair = f"{study}/fixed.nrrd,{study}/moving.nrrd"
    rows = ["fixed,moving,initial,region", f"{pair},{study}/first,{study}/ball.nrrd", f"{pair},,thorax"]
    (tmp_path / "pairs.csv").write_text("\n".join([*rows, f"{pair},{study}/first,1"]))
    masked, named, numbered = read_batch_pairs(tmp_path / "pairs.csv")
    assert np.array_equal(masked.read().region.array, BALL.array)
    assert named.files.keys() == {"fixed", "moving"}
    assert missing_file(numbered).endswith("a table takes a mask or an ROI there")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("fixed", "moving", "points"),
    [
        ("liver/19_exhale.mha", "liver/19_1_6.mha", "liver/19_exhale.csv"),
        ("wide/head_contrasts/2_t1ce.nii.gz", "wide/head_contrasts/2_t2.nii.gz", "wide/head_contrasts/2_t2_fixed.csv"),
    ],
)
def test_a_bump_in_a_real_result_is_mended(shared_data, fixed, moving, points):
    sound = attgan.register(shared_data / fixed, shared_data / moving)
    forward, grid = sound.transform.forward, sound.inputs.fixed.grid
    centre = io.read_points(shared_data / points).positions.mean(0)
    start = with_a_bump(forward, centre, (9, 0, 12), 18, grid)
    ball = ball_mask(grid, centre, 50)
    mended = attgan.register(sound.inputs.fixed, sound.inputs.moving, initial=start, region=ball)
    assert apart(mended.transform.forward, forward, centre + 1.5 * probes()).mean() < 1
    assert_sound(mended, start, grid.points()[ball.array == 0][::10])
