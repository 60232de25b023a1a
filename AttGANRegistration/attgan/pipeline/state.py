"""What the stages of a pair's registration hand on to each other."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from torch import Tensor

from attgan.geometry import Grid, Volume
from attgan.inspection.figures import Finding
from attgan.inspection.subject import Aligned
from attgan.job import Inputs, Points
from attgan.kernels import Kernels
from attgan.methods.constraints import Constraints
from attgan.methods.estimate import Estimate
from attgan.methods.finish import Finished
from attgan.methods.gan.inference import AttentionMap
from attgan.methods.gan.loading import Model
from attgan.methods.initial import NonlinearInitial
from attgan.methods.linear.align import Alignment
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.perceptual.features import PerceivedBrains
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.refine.trial import Trial
from attgan.pipeline.budget import Budget
from attgan.report.schema import Quality
from attgan.settings import Settings

# A stage that needs one of these names it under `reads`.
LARGE_PARTS = ("amended", "scaled", "pyramid", "swapped", "finest", "brains", "judge", "trial", "estimate")


@dataclass(eq=False)
class State:
    inputs: Inputs  # as the user gave them
    settings: Settings
    kernels: Kernels

    # Preparation
    budget: Budget = field(init=False)
    model: Model = field(init=False)
    amended: Inputs = field(init=False)  # cut to the scanner's view, and with any mask or start that was found
    scaled: tuple[Volume, Volume] = field(init=False)  # masked and in 0..1; the moving one is past `bend`
    pyramid: Pyramid = field(init=False)
    swapped: Pyramid = field(init=False)  # with the moving image as the fixed one
    finest: Level = field(init=False)  # judges the whole transform, so here nothing is bent
    working_grid: Grid = field(init=False)
    bend: NonlinearInitial | None = None  # the non-linear part of the user's initial transform
    trusted_start: bool = False  # whether the start is known to be near, so that no other need be tried
    both_stripped: bool = False
    constraints: Constraints = field(default_factory=Constraints)

    # Registration
    start: Estimate = field(init=False)
    estimate: Estimate = field(init=False)
    pose: Alignment = field(init=False)  # coarse and rigid
    metric: str = "ncc"
    contrasts_differ: bool = False
    judge: EdgeAgreement = field(init=False)
    trial: Trial = field(init=False)
    freedom: str = "supple"  # what the trial bore out
    supple_harms: bool = False  # whether its metric led a supple field astray
    brains: PerceivedBrains | None = None
    attended: dict[float, AttentionMap] = field(default_factory=dict)
    polished_from: float = math.inf  # mm; the refinement leaves out coarser levels, where the generator's field stands
    generated_inverse: Tensor | None = None  # on the estimate's grid
    within_slices: bool = False  # whether the field stays within slices that both images share

    # Outcome
    finished: Finished = field(init=False)
    warped: Volume = field(init=False)
    jacobian: Volume = field(init=False)
    labels: Volume | None = None
    points: Points | None = None
    attention: dict[str, Volume] = field(default_factory=dict)
    quality: Quality = field(init=False)
    findings: list[Finding] = field(init=False)
    aligned: Aligned = field(init=False)
