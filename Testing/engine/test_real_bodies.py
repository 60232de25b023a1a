"""Other anatomy and other contrasts on real scans. The cases are judged by the scorer that comes with them."""

import runpy

import numpy as np
import pytest

from attgan import io
from attgan.cli.main import main
from attgan.geometry import Grid, Volume
from attgan.images.intensity import scale_intensities
from attgan.images.resample import warp_volume
from attgan.job import Inputs
from attgan.pipeline import register
from attgan.pipeline.decisions.heartbeat import is_heartbeat
from attgan.settings import Settings


@pytest.fixture(scope="module")
def judge(shared_data):
    return runpy.run_path(str(shared_data.parent / "score.py"))


def scores(judge, prefix, folder, *options):
    found = []
    for case in (case for name, case in judge["load_cases"]().items() if name.startswith(prefix)):
        masks = [f"--{side}-mask={case[f'{side}_mask']}" for side in ("fixed", "moving") if f"{side}_mask" in case]
        assert (
            main(["register", case["fixed"], case["moving"], "-o", str(folder), "--overwrite", *masks, *options]) == 0
        )
        saved = (judge["read_transform"]([folder / name]) for name in ("transform.nrrd", "inverse.nrrd"))
        score = judge["score"](case, *saved)
        assert (score["folded_cells"], score["inverse_error_mm"] <= 0.1) == (0, True)
        found.append(score.get("tre_mm", score.get("dice")))
    return np.array(found)


@pytest.mark.parametrize(("prefix", "most_error"), [("liver-", 1.7), ("lung-", 1.5)])
@pytest.mark.thorough
def test_breathing_with_the_body_preset_and_with_the_default(judge, tmp_path, prefix, most_error):
    body = scores(judge, prefix, tmp_path, "--preset", "body")
    assert body.mean() <= most_error
    assert (scores(judge, prefix, tmp_path) <= body + 0.5).all()


@pytest.mark.thorough
def test_the_default_takes_every_heart_as_the_cardiac_preset_does(judge, tmp_path):
    assert scores(judge, "acdc-", tmp_path).mean() >= 0.812


@pytest.mark.thorough
def test_a_local_bend_in_a_deep_stack_of_thick_slices_is_no_heartbeat(shared_data):
    liver = io.read_volume(shared_data / "liver/19_exhale.mha")

    def bump(points):
        return points + np.exp(-np.square(points - liver.grid.centre).sum(-1, keepdims=True) / 1250) * (4, 3, 4)

    landed = register(Inputs(warp_volume(liver, liver.grid, bump), liver)).transform.forward(liver.grid.centre)
    assert np.linalg.norm(landed - bump(liver.grid.centre)) < 1.5


@pytest.mark.parametrize(
    "curve", [lambda x: np.abs(x - 0.5) * (x > 0), lambda x: np.cos(3 * np.pi * x)], ids=["folded", "waved"]
)
@pytest.mark.thorough
def test_a_brain_in_a_contrast_that_turns_back_loses_little(shared_data, curve):
    names = ("1000", "1001", "1001_labels", "1000_labels")
    fixed, moving, *labels = (io.read_volume(shared_data / f"brain/{name}.nii.gz") for name in names)
    quality = register(Inputs(fixed, Volume(curve(scale_intensities(moving).array), moving.grid), *labels)).report
    assert quality["quality"]["dice"] >= 0.655 - 0.05  # the pair's Dice in one contrast


@pytest.mark.thorough
def test_a_known_bend_is_recovered_between_a_t1_and_a_proton_density_head(shared_data):
    t1, pd = (io.read_volume(shared_data / f"heads/{name}.nii.gz") for name in ("t1", "pd"))
    rigid = register(Inputs(t1, pd), Settings(method="rigid")).transform
    brain = rigid.inverse(pd.grid.centre) + np.random.default_rng(0).uniform(-1, 1, (2000, 3)) * (45, 55, 35)

    def bend(points):
        return points + 3 * np.sin(points[..., [1, 2, 0]] / 16)

    result = register(Inputs(warp_volume(t1, t1.grid, bend), pd), Settings(finest_spacing=1.3))
    assert result.report["metric"] == "mi+mind"
    assert np.linalg.norm(result.transform.forward(brain) - rigid.forward(bend(brain)), axis=1).mean() < 1.5


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.thorough
def test_a_stripped_brain_registers_to_a_whole_head_either_way_round(shared_data, side):
    labels = [io.read_labels(path) for path in sorted(shared_data.glob("train/*_labels.nii.gz"))[-2:]]
    images = dict(
        zip(("fixed", "moving"), (io.read_volume(it.name.replace("_labels", "")) for it in labels), strict=True)
    )
    images[side] = Volume(images[side].array * (labels[side == "moving"].array > 0), images[side].grid)
    report = register(Inputs(**images, fixed_labels=labels[0], moving_labels=labels[1])).report
    assert report["quality"]["dice"] >= 0.66  # 0.70 with both stripped
    assert any(f"The {side} image is cut out" in notice for notice in report["notices"])


@pytest.mark.thorough
def test_a_stripped_brain_is_found_in_a_head_of_another_contrast(shared_data):
    brain, t1, pd = (io.read_volume(shared_data / f"{name}.nii.gz") for name in ("brain/1019", "heads/t1", "heads/pd"))
    coarse = Settings(method="affine", finest_spacing=2.0)
    to_pd, to_t1, between = (
        register(Inputs(*pair), coarse).transform.forward for pair in ((brain, pd), (brain, t1), (t1, pd))
    )
    points = brain.grid.points()[brain.array > 0][::500]
    assert np.linalg.norm(to_pd(points) - between(to_t1(points)), axis=1).mean() < 5


def test_a_stripped_brain_that_would_cover_all_of_a_head_asks_for_a_mask(shared_data):
    brain = io.read_volume(shared_data / "brain/1019.nii.gz")
    values = brain.array[::2, ::2, ::2]
    noisy = values + np.random.default_rng(0).normal(0, 0.01 * values.max(), values.shape)
    head = Volume(noisy, Grid(values.shape, brain.grid.index_to_world @ np.diag([2.5, 2.5, 2.5, 1])))
    report = register(Inputs(brain, head), Settings(method="affine", finest_spacing=2.0)).report
    assert any("A mask is needed" in it for it in set(report["warnings"]) - set(report["notices"]))


def test_every_real_heart_is_recognised(judge):
    hearts = [case for name, case in judge["load_cases"]().items() if name.startswith("acdc-")]
    pairs = (Inputs(io.read_volume(case["fixed"]), io.read_volume(case["moving"])) for case in hearts)
    assert [is_heartbeat(pair).value for pair in pairs] == [True] * 20


def test_a_lesion_in_a_head_of_a_few_thick_slices_is_no_heartbeat(shared_data):
    head = io.read_volume(shared_data / "wide/head_contrasts/2_flair.nii.gz")
    head = Volume(head.array[2:22], head.grid.part(np.array([2, 0, 0]), np.array([22, 256, 256])))
    lesion = np.linalg.norm(head.grid.points() - head.grid.centre - (25, 10, 15), axis=-1) < 22
    decision = is_heartbeat(
        Inputs(Volume(np.where(lesion, np.percentile(head.array, 99.9), head.array), head.grid), head)
    )
    assert (decision.value, decision.evidence["slices"]) == (False, 20)


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.thorough
def test_an_ignored_lesion_keeps_its_volume(shared_data, side):
    images = {"fixed": "brain/1119.nii.gz", "moving": "brain/1019.nii.gz"}
    images = {role: io.read_volume(shared_data / name) for role, name in images.items()}
    grid, values = images[side].grid, images[side].array
    centre = grid.points()[values > 0].mean(0) + np.array([25, 10, 20])
    lesion = Volume((np.linalg.norm(grid.points() - centre, axis=-1) < 13).astype(np.uint8), grid)
    images[side] = Volume(np.where(lesion.array, values.max(), values), grid)
    transform = register(Inputs(**images, **{f"{side}_ignore": lesion})).transform
    other, mapping = (images["fixed"], transform.forward) if side == "moving" else (images["moving"], transform.inverse)
    carried = warp_volume(lesion, other.grid, mapping, "nearest", 0).array.sum() * other.grid.spacing.prod()
    assert carried / (lesion.array.sum() * grid.spacing.prod()) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(
    "names", [("brain/1000.nii.gz", "liver/18_exhale.mha"), ("lung/baseline.mha", "heads/t1.nii.gz")]
)
@pytest.mark.thorough
def test_unrelated_anatomies_are_no_quiet_success(shared_data, names):
    report = register(Inputs(*(io.read_volume(shared_data / it) for it in names)), Settings(finest_spacing=2.0)).report
    assert set(report["warnings"]) - set(report["notices"])


@pytest.mark.parametrize("kind", ["standardised", "noisy", "after a bend"])
@pytest.mark.thorough
def test_a_stripped_brain_is_noticed_however_it_was_saved_or_started(shared_data, kind):
    names = ("IXI012", "IXI013", "IXI013_labels", "IXI012_labels")
    fixed, moving, *labels = (io.read_volume(shared_data / f"train/{name}.nii.gz") for name in names)
    brain, values, start = labels[0].array > 0, moving.array.astype(np.float32), None
    if kind == "standardised":
        values = (values - values[brain].mean()) / values[brain].std()
    values = values * brain + np.random.default_rng(0).normal(0, 1e-3, brain.shape) * (kind == "noisy")
    if kind == "after a bend":
        start = register(Inputs(fixed, moving), Settings(effort=0.2)).transform.forward
    report = register(Inputs(fixed, Volume(values, moving.grid), *labels, initial=start), Settings(effort=0.5)).report
    assert report["quality"]["dice"] >= 0.62


def test_a_coarse_ct_with_a_lung_mask_on_one_side_stays_on_itself(shared_data):
    ct, labels = (io.read_volume(shared_data / f"formats/nrrd/{it}.nrrd") for it in ("CTChest4", "Segmentation.seg"))
    values = ct.array[::2, ::2, ::2]
    coarse = Volume(values, Grid(values.shape, ct.grid.index_to_world @ np.diag([2, 2, 2, 1])))
    lungs = Volume(np.isin(labels.array, (5, 6)).astype(np.uint8), labels.grid)
    forward = register(Inputs(coarse, coarse, moving_mask=lungs), Settings(method="affine")).transform.forward
    assert np.linalg.norm(forward(ct.grid.centre) - ct.grid.centre) < 5


@pytest.mark.thorough
def test_a_change_in_one_place_is_kept_though_the_rest_is_aligned_already(shared_data):
    head = io.read_volume(shared_data / "train/IXI012.nii.gz")
    values = head.array[15:78:3]
    slab = head.grid.part(np.array([15, 0, 0]), np.array(head.grid.shape))
    slab = Volume(values, Grid(values.shape, slab.index_to_world @ np.diag([3, 1, 1, 1])))
    centre = slab.grid.points()[10, 60, 45]

    def bump(points):
        return points + np.exp(-np.square(points - centre).sum(-1, keepdims=True) / 800) * slab.grid.axes[:, 0]

    result = register(Inputs(warp_volume(slab, slab.grid, bump), slab), Settings.from_preset("body"))
    assert np.linalg.norm(result.transform.forward(centre) - bump(centre)) < 2.5  # of 6 mm


@pytest.mark.thorough
def test_ventricles_of_unlike_size_are_not_taken_for_another_contrast(shared_data):
    labels = [io.read_labels(path) for path in sorted(shared_data.glob("train/*_labels.nii.gz"))[-6:-4]]
    fixed, moving = (io.read_volume(it.name.replace("_labels", "")) for it in labels)
    stripped = Volume(fixed.array * (labels[0].array > 0), fixed.grid)
    decisions = register(Inputs(stripped, moving), Settings(effort=0.3)).report["decisions"]
    assert {it["name"]: it["value"] for it in decisions}["contrasts_differ"] is False


def test_a_grey_background_around_a_standardised_brain_does_not_mislead(shared_data):
    head, labels = (io.read_volume(shared_data / f"train/IXI013{end}.nii.gz") for end in ("", "_labels"))

    def bend(points):
        return points + 3 * np.sin(points[..., [2, 0, 1]] / 20)

    brain = labels.array > 0
    standardised = Volume((head.array - head.array[brain].mean()) / head.array[brain].std() * brain, head.grid)
    fixed = warp_volume(Volume(head.array * brain, head.grid), head.grid, bend)
    points = head.grid.points()[fixed.array > 0][::50]
    landed = register(Inputs(fixed, standardised)).transform.forward(points)
    assert np.linalg.norm(landed - bend(points), axis=1).mean() < 1
