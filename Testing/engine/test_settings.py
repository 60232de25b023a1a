"""Settings do what they say, however they are made."""

import pickle
from dataclasses import asdict, replace

import pytest

from attgan import io, settings
from attgan.errors import InputError
from attgan.job import Inputs
from attgan.pipeline import register
from attgan.pipeline.decisions.method import before_aligning
from attgan.settings import Settings
from attgan.training import recipe
from attgan.training.recipe import Recipe


@pytest.mark.parametrize(("kind", "presets"), [(Settings, settings.PRESETS), (Recipe, recipe.PRESETS)])
def test_naming_a_preset_applies_it(kind, presets):
    for name, values in presets.items():
        made = kind(preset=name)
        assert values.items() <= asdict(made).items()
        assert made == kind.from_preset(name) == pickle.loads(pickle.dumps(made))


def test_what_is_given_wins_over_the_preset_even_if_it_is_the_default():
    made = Settings(preset="body", effort=1.0)
    assert (made.effort, made.gradient_sigma, replace(made, device="cpu").effort) == (1, 3.2, 1)
    with pytest.raises(InputError, match="there is no setting 'efort'"):
        Settings(efort=2)


@pytest.fixture(scope="module")
def heart(shared_data):
    return Inputs(*(io.read_volume(shared_data / f"acdc/005_{phase}.nii.gz") for phase in ("es", "ed")))


@pytest.mark.parametrize(
    "tuning",
    [
        {"effort": 1.01},
        {"search": False},
        {"megavoxels": 4},
        {"finest_spacing": 2},
        {"metric": "ncc"},
        {"linear": "none"},
    ],
    ids=str,
)
def test_tuning_does_not_change_a_hearts_method(heart, tuning):
    assert before_aligning(heart, Settings(**tuning))[0] == Settings(method="fcnet", **{"linear": "none"} | tuning)


@pytest.mark.parametrize(
    "choice",
    [
        {"preset": "brain"},
        {"method": "refine"},
        {"method": "attgan"},
        {"refine": False},
        {"attention": True},
        {"metric": "mi"},
    ],
    ids=str,
)
def test_what_fcnet_cannot_do_is_not_given_to_it(heart, choice):
    settled, _ = before_aligning(heart, Settings(**choice))
    assert settled in (Settings(**choice), Settings(**{"method": "attgan"} | choice))


def test_a_setting_that_had_no_effect_is_named(heart):
    report = register(heart, Settings(effort=1.01)).report
    assert report["settings"]["method"] == "fcnet"
    assert "These settings belong to the refinement, which did not run: effort." in report["notices"]
    assert Settings(effort=2).notices() == Settings("same-patient", effort=2).notices() == []
    assert Settings("fast", method="rigid").notices() == []
