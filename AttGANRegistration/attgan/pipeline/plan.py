"""The plan of a pair's registration: a method is a list of stages."""

from __future__ import annotations

from attgan.job import Inputs
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.method import before_aligning
from attgan.pipeline.decisions.region import settle_for_a_region
from attgan.pipeline.decisions.same_patient import settle_for_one_patient
from attgan.pipeline.stage import Stage
from attgan.pipeline.stages import finish, linear, networks, prepare, refine, region, symmetric
from attgan.pipeline.state import State
from attgan.settings import Settings

_PREPARE = [prepare.FIELD_OF_VIEW, prepare.START, prepare.PYRAMID, prepare.HOLD_IGNORED]
_PREPARE_ONE_PATIENT = [prepare.ANY_FIELD_OF_VIEW, prepare.START, prepare.PYRAMID, prepare.HOLD_BONE, symmetric.PREPARE]
_ALIGN = [linear.RIGID, linear.AFFINE, linear.CHECK_GUIDES]
_SURVEY = [*_PREPARE, *_ALIGN, refine.TRIAL, linear.CONTRASTS, networks.PERCEPTUAL]

STAGES: dict[str, list[Stage[State]]] = {
    "attgan": [networks.LOAD_MODEL, *_SURVEY, networks.GENERATOR, refine.REFINE],
    "fcnet": [*_PREPARE, *_ALIGN, linear.CONTRASTS, networks.FCNET],
    "refine": [*_SURVEY, refine.REFINE],
    "symmetric": [*_PREPARE_ONE_PATIENT, symmetric.BOTH_WAYS, linear.CHECK_GUIDES, symmetric.HALFWAY],
    "affine": [*_PREPARE, *_ALIGN],
    "rigid": [*_PREPARE, *_ALIGN],
}
IN_A_REGION = [
    prepare.BUDGET,
    prepare.FIELD_OF_VIEW,
    region.PREPARE,
    prepare.HOLD_IGNORED,
    region.TRIAL,
    region.REFINE,
    region.FINISH,
    finish.OUTPUTS,
]


def settle(inputs: Inputs, settings: Settings) -> tuple[Settings, list[Decision]]:
    """The settings that will run, where the images call for others than were given."""
    if inputs.region:
        return settle_for_a_region(settings)
    settings, of_one_patient = settle_for_one_patient(inputs, settings)
    settings, of_the_method = before_aligning(inputs, settings)
    return settings, of_one_patient + of_the_method


def stages_for(settings: Settings) -> list[Stage[State]]:
    stages = [prepare.BUDGET, *STAGES[settings.method], finish.FINISH, finish.OUTPUTS]
    return [stage for stage in stages if stage.wanted(settings)]
