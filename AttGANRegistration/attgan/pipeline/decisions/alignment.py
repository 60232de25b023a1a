"""What the linear stages decide: whether the moving image is turned far, and which metric's fit is kept."""

from __future__ import annotations

import numpy as np

from attgan.job import Tick, no_tick
from attgan.methods.linear.align import Alignment, LinearFit
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

_CLEARLY_BETTER = 1.1  # two people's abdomens can agree as well back to front
_FOUND = 0.7  # edge agreement that ends the search; under a wrong turn, a head stays far below it
_FAR = 60  # degrees


def linear_metrics(settings: Settings) -> tuple[str, ...]:
    """Those that the named metric has. MIND has no linear fit, so mutual information stands in for it."""
    if settings.metric == "ncc":
        return ("ncc",)
    return ("ncc", "mi") if settings.metric == "auto" or "ncc" in settings.metric else ("mi",)


def find_pose(fit: LinearFit, tick: Tick = no_tick) -> tuple[Alignment, list[Decision]]:
    """A coarse rigid alignment."""
    upright = fit.upright(lambda share: tick(share / 3))
    if fit.trusted or upright.agreement > _FOUND:
        return upright, []
    turned = fit.turned(lambda share: tick((1 + 2 * share) / 3))
    pose = turned if turned.agreement > _CLEARLY_BETTER * abs(upright.agreement) else upright
    turn = np.linalg.solve(fit.start[:3, :3], pose.linear[:3, :3])
    degrees = float(np.degrees(np.arccos(np.clip((np.trace(turn) - 1) / 2, -1, 1))))
    decision = Decision(
        "turn_degrees",
        round(degrees, 1),
        {"edge_agreement_upright": upright.agreement, "edge_agreement_turned": turned.agreement},
        f"Every turn is tried, and one is taken if the edges then agree {_CLEARLY_BETTER - 1:.0%} better.",
        f"The moving image was turned by {degrees:.0f} degrees to match." if degrees > _FAR else "",
    )
    return pose, [decision]


def finish_alignment(fit: LinearFit, pose: Alignment, kind: str) -> tuple[Alignment, Decision]:
    """`kind` is rigid or affine."""
    found = fit.affine(pose) if kind == "affine" else fit.rigid(pose)
    rule = "The alignment is fitted by correlation and by mutual information; the one whose edges agree better is kept."
    evidence: dict[str, str | float] = {"tried": ", ".join(fit.metrics), "edge_agreement": found.agreement}
    return found, Decision("linear_metric", found.metric, evidence, rule)


def align(fit: LinearFit, kind: str, tick: Tick = no_tick) -> tuple[np.ndarray, list[Decision]]:
    """The linear stages in one call."""
    if kind == "none":
        return fit.start, []
    pose, decisions = find_pose(fit, tick)
    found, of_the_metric = finish_alignment(fit, pose, kind)
    return found.linear, [*decisions, of_the_metric]
