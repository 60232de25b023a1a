"""What the guide landmarks do, and whether they overrule the images."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Grid, Mapping
from attgan.images.metrics import distances
from attgan.methods.constraints import Guides
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

GIVE_THE_START, PULL, IDLE = "start", "pull only", "none"


def use_of_guides(guides: Guides, settings: Settings, *, has_initial: bool) -> Decision:
    pulls = settings.guiding and settings.refines
    evidence = {"guides": len(guides.fixed), "initial_transform": has_initial, "pull_on_the_field": pulls}
    rule = "Their rigid fit is the start, unless one was given or there is no linear stage."
    if not has_initial and settings.linear_stage != "none":
        decision = Decision("use_of_guides", GIVE_THE_START, evidence, rule)
        return decision.with_evidence(they_fix_the_turn=guides.fix_the_turn())
    if pulls:
        return Decision("use_of_guides", PULL, evidence, rule)
    notice = "The guide landmarks had no effect: they gave no start, and no refinement followed them."
    return Decision("use_of_guides", IDLE, evidence, rule, notice)


def guides_allow(guides: Guides, linear: np.ndarray, grid: Grid) -> Decision:
    """Whether an alignment of the images is one that the landmarks can have meant."""
    best, found = (distances(Mapping(it)(guides.fixed), guides.moving).mean() for it in (guides.rigid_fit(), linear))
    limit = 2 * best + guides.tolerance + 0.1 * max(grid.spacing * grid.shape)
    allowed = bool(found < limit)
    warning = "The images' alignment contradicted the guide landmarks, whose rigid fit was kept."
    return Decision(
        "alignment_agrees_with_guides",
        allowed,
        {"guides_missed_by_mm": found, "their_own_fit_misses_by_mm": best, "limit_mm": limit},
        "An alignment that misses the guides by more than the limit gives way to their own rigid fit.",
        warning="" if allowed else warning,
    )
