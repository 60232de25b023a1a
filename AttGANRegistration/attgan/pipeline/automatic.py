"""The method `auto`: the GAN's plan up to its trial, and then the rest of it, or the symmetric method instead."""

from __future__ import annotations

from dataclasses import replace

from attgan.job import Inputs, Progress
from attgan.kernels import Kernels
from attgan.pipeline.decisions.method import after_the_symmetric_method, after_the_trial
from attgan.pipeline.decisions.same_patient import for_two_cts
from attgan.pipeline.plan import stages_for
from attgan.pipeline.stage import Trace, run_stages
from attgan.pipeline.stages.finish import FINISH
from attgan.pipeline.stages.refine import TRIAL
from attgan.pipeline.state import LARGE_PARTS, State
from attgan.settings import Settings


def run_automatically(
    inputs: Inputs, settings: Settings, kernels: Kernels, progress: Progress, trace: Trace
) -> tuple[State, Trace]:
    state = State(inputs, replace(settings, method="attgan"), kernels)
    stages = stages_for(state.settings)
    after = stages.index(TRIAL) + 1
    trace = run_stages(stages, state, progress, LARGE_PARTS, trace, until=stages[after])
    picked = after_the_trial(inputs, state.trial)
    if picked.value == "attgan":
        trace.decisions.append(picked)
        return state, run_stages(stages[after:], state, progress, LARGE_PARTS, trace)

    trial = state.trial
    linear = "rigid" if settings.linear == "affine" else settings.linear
    of_one_patient, decisions = for_two_cts(inputs, replace(settings, method="symmetric", linear=linear))
    state = State(inputs, of_one_patient, kernels)  # which frees the first
    stages = stages_for(state.settings)
    trace = run_stages(stages, state, progress, LARGE_PARTS, replace(trace, decisions=decisions), until=FINISH)
    picked = after_the_symmetric_method(picked, trial, trial.judge.within_overlap(state.estimate))
    del trial
    if picked.value == "symmetric":
        trace.decisions.insert(0, picked)
        return state, run_stages(stages[stages.index(FINISH) :], state, progress, LARGE_PARTS, trace)

    state = State(inputs, replace(settings, method="attgan"), kernels)
    trace = replace(trace, decisions=[picked])
    return state, run_stages(stages_for(state.settings), state, progress, LARGE_PARTS, trace)
