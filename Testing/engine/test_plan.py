"""A method is a list of stages, and all that they decide is in the report with its evidence."""

import json
import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from attgan import io, tasks
from attgan.errors import InputError
from attgan.job import Inputs, no_progress
from attgan.pipeline import register
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.plan import STAGES, stages_for
from attgan.pipeline.stage import Stage, run_stages
from attgan.report.decisions import decisions_table
from attgan.settings import METHODS, Settings
from engine.bent_pair import FIXED, MOVING, default_result, run


def decided(result):
    decisions = result.report["decisions"]
    assert json.loads(json.dumps(decisions, allow_nan=False)) == decisions
    assert all(it["evidence"] and it["rule"] for it in decisions)
    assert len({it["name"] for it in decisions}) == len(decisions)
    return {it["name"]: SimpleNamespace(**it) for it in decisions}


@pytest.mark.parametrize(
    ("settings", "between"),
    [
        (
            Settings(method="attgan"),
            ["rigid", "affine", "guides", "trial", "contrasts", "perceptual", "generator", "refine"],
        ),
        (Settings(method="attgan", perceptual="off", refine=False, linear="none"), ["contrasts", "generator"]),
        (Settings("body", perceptual="on", linear="none"), ["trial", "contrasts", "perceptual", "refine"]),
        (Settings("published", linear="rigid"), ["rigid", "guides", "contrasts", "generator"]),
        (Settings("cardiac"), ["fcnet"]),
        (Settings("same-patient"), ["both ways", "guides", "symmetric"]),
        (Settings(method="rigid"), ["rigid", "guides"]),
    ],
)
def test_the_settings_choose_the_stages(settings, between):
    assert list(dict.fromkeys(it.name for it in stages_for(settings))) == ["prepare", *between, "finish", "outputs"]


def test_every_method_has_its_stages():
    assert STAGES.keys() == METHODS.keys() - {"auto"}


def test_a_large_part_is_freed_before_the_first_stage_that_has_no_use_for_it():
    state = SimpleNamespace(image=np.ones(3))
    image, alive, shares = weakref.ref(state.image), [], []

    def look(state, tick):
        alive.append(image() is not None)
        return [Decision("look", len(alive), {}, "")]

    stages = [Stage("a", "A", 1, look), Stage("a", "A", 2, look, ("image",)), Stage("b", "B", 1, look)]
    trace = run_stages(stages, state, lambda _, share: shares.append(share), ["image"])
    assert alive == [True, True, False]
    assert shares == [0, 0.25, 0.25, 0.75, 0.75, 1]
    assert ([it.value for it in trace.decisions], list(trace.seconds)) == ([1, 2, 3], ["a", "b", "total"])


def test_the_default_lists_what_it_decided():
    decisions = decided(default_result())
    assert {name: it.value for name, it in decisions.items() if not name.endswith(("_mm", "_degrees"))} == {
        "heartbeat": False,
        "fixed_is_ct": False,
        "moving_is_ct": False,
        "stripped_image": "neither",
        "linear_metric": decisions["linear_metric"].value,
        "deformation": "supple",
        "method": "attgan",
        "contrasts_differ": False,
        "metric": "ncc+mi+mind",
        "brains": False,
        "generator": "used",
        "search_for_large_motion": True,
        "refined_field": "kept",
    }
    assert decisions["contrasts_differ"].evidence["correlation_in_anatomy"] > 0.7
    assert decisions["refined_field"].evidence["gain_in_edge_agreement"] > 0
    assert decisions["pyramid_spacing_mm"].value == pytest.approx(default_result().report["working_spacing_mm"], 1e-3)


def test_two_contrasts_show_in_the_evidence():
    inverted = replace(MOVING, array=MOVING.array.max() - MOVING.array)
    decisions = decided(register(Inputs(FIXED, inverted), Settings(effort=0.2)))
    assert decisions["metric"].value == "mi+mind"
    assert "edge_agreement" in decisions["generator"].evidence
    assert decisions["contrasts_differ"].evidence["correlation_in_anatomy"] < -0.5
    assert decisions["contrast_translation"].evidence["match_translated"] > 0.5


def test_a_field_that_is_dropped_leaves_a_trace():
    result = register(Inputs(FIXED, FIXED), Settings("fast", linear="none"))
    assert result.transform.forward.field is None
    assert decided(result)["refined_field"].value == "dropped"


def test_what_the_user_chose_is_not_listed_as_decided():
    assert not {"metric", "heartbeat"} & decided(run(method="rigid", metric="mi")).keys()


def test_two_cts_of_one_patient_show_their_bone():
    fixed, moving = (replace(it, array=it.array / it.array.max() * 1500 - 1000) for it in (FIXED, MOVING))
    decisions = decided(result := register(Inputs(fixed, moving), Settings("same-patient", effort=0.2)))
    assert decisions["halfway_spacing_mm"].value == pytest.approx(result.report["working_spacing_mm"], 1e-3)
    assert decisions["metric"].evidence == {"both_are_ct": True}
    assert decisions["moving_bone_held_rigid"].evidence["bone_from_hu"] >= 150
    assert decisions["alignment_of_both_ways"].value == "averaged"


def test_the_perceptual_network_needs_no_generator(shared_data):
    brains = Inputs(*(io.read_volume(shared_data / f"brain/{name}.nii.gz") for name in (1000, 1001)))
    settings = Settings("fast", finest_spacing=2, effort=0.1, perceptual="on")
    report = (result := register(brains, settings)).report
    assert (report["perceptual_features"], report["generator"]) == (True, "not asked for")
    assert decided(result)["brains"].evidence["moving_is_t1"]
    without = register(brains, replace(settings, perceptual="auto"))
    assert np.abs(result.transform.forward.field.steps - without.transform.forward.field.steps).max() > 0.5


def test_the_perceptual_network_is_refused_where_it_could_do_nothing():
    with pytest.raises(InputError, match="perceptual network serves only"):
        Settings("cardiac", perceptual="on")


def test_the_table_and_the_page_give_the_evidence_in_words():
    found = Decision(
        "fixed_is_ct", True, {"from_hu": np.float32(150), "share_of_air": 0.123456, "x": np.nan}, "A rule."
    )
    evidence = "from: 150 HU; share of air: 0.1235; x: unknown"
    assert decisions_table([found.record()]).rows == [("Fixed is CT", "yes", evidence, "A rule.")]
    page = tasks.review_result(Inputs(FIXED, MOVING), default_result(), no_progress).page
    assert "<h2>Decisions</h2>" in page
    assert "<td>Refined field</td><td>kept</td><td>gain in edge agreement: " in page
