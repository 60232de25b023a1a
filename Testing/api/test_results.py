"""A result stays true to what ran: its names, its masks and its saved files."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

import attgan
from api.libraries import INPUTS, QUICK
from attgan import io
from engine.commands import attgan as command
from files.samples import save_segmentation

PAIR = INPUTS.fixed, INPUTS.moving


@pytest.fixture
def segmentations(tmp_path):
    """The same structures A and B, under each other's values."""
    fixed, moving = (np.where(it.array < 3, it.array, 0) for it in (INPUTS.fixed_labels, INPUTS.moving_labels))
    swapped = np.array([0, 2, 1])[moving]
    return (
        save_segmentation(tmp_path / "f.seg.nrrd", [fixed], [(0, 1), (0, 2)], INPUTS.fixed.grid.ijk_to_ras),
        save_segmentation(tmp_path / "m.seg.nrrd", [swapped], [(0, 2), (0, 1)], INPUTS.moving.grid.ijk_to_ras),
    )


@pytest.mark.parametrize("read", [str, sitk.ReadImage])
def test_carried_segments_keep_the_names_that_pair_them(segmentations, read):
    fixed, moving = map(read, segmentations)
    result = attgan.register(*PAIR, fixed_labels=fixed, moving_labels=moving, **QUICK)
    still = attgan.register(*[INPUTS.fixed] * 2, method="rigid")
    again = attgan.inspect(still, fixed_labels=fixed, moving_labels=result.labels)
    assert result.report["quality"]["dice"] > 0.4
    assert again["dice"] == pytest.approx(result.report["quality"]["dice"], abs=1e-3)


def test_a_given_name_holds_for_a_plain_fixed_map_in_a_run_as_in_its_inspection(segmentations):
    labels = {"fixed_labels": INPUTS.fixed_labels, "moving_labels": segmentations[1], "label_names": {1: "Cortex"}}
    result = attgan.register(*PAIR, report=True, **labels, **QUICK)
    names = [it["structures"][0]["name"] for it in (result.report["inspection"], attgan.inspect(result, **labels))]
    assert [*names, result.report["quality"]["label_names"]["1"]] == ["Cortex"] * 3


@pytest.mark.parametrize("kind", ["segments", "table"])
def test_results_without_names_join_those_with_them(segmentations, tmp_path, kind):
    given = {"fixed_labels": segmentations[0], "moving_labels": segmentations[1]}
    if kind == "table":
        given = {"fixed_labels": INPUTS.fixed_labels, "moving_labels": INPUTS.moving_labels}
    result = attgan.register(*PAIR, label_names={1: "A", 2: "B"}, **given, **QUICK)
    result.save(tmp_path / "new")
    del result.report["quality"]["label_names"]  # as before version 0.8
    result.save(tmp_path / "old")
    folders = [tmp_path / "old"] if kind == "segments" else [tmp_path / "old", tmp_path / "new"]
    assert command("reliability", *folders, "-o", tmp_path / "cohort") == 0
    structures = json.loads((tmp_path / "cohort/reliability.json").read_text())["structures"]
    assert {"A", "B"} <= structures.keys()
    assert not {"Label 1", "Label 2"} & structures.keys()


def test_inspect_repeats_a_masked_run_when_given_its_masks():
    half = attgan.Volume(np.broadcast_to(np.arange(24) < 15, INPUTS.fixed.grid.shape), INPUTS.fixed.grid)
    result = attgan.register(*PAIR, fixed_mask=half, **QUICK)
    images = {"fixed": INPUTS.fixed, "moving": INPUTS.moving}
    ran = pytest.approx(result.report["quality"]["local_correlation_after"], abs=1e-5)
    assert attgan.inspect(result, fixed_mask=half, **images)["local_correlation_after"] == ran
    assert attgan.inspect(result, **images)["local_correlation_after"] != ran
    with pytest.raises(attgan.InputError, match="give that image too"):
        attgan.inspect(result, moving_ignore=half)


def test_editing_what_came_back_changes_no_saved_file(tmp_path):
    result = attgan.register(*PAIR, moving_labels=INPUTS.moving_labels, **QUICK)
    for name in ("warped", "jacobian", "labels"):
        getattr(result, name).array[:] = 0
    result.save(tmp_path / "out")
    assert all(io.read_volume(tmp_path / f"out/{name}.nrrd").array.any() for name in ("warped", "jacobian", "labels"))


def test_the_help_of_the_settings_names_each():
    assert "search (default True): search for large motion" in attgan.Settings.__doc__
