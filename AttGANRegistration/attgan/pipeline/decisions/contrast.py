"""Whether the contrasts plainly differ. The networks need to know; the refinement's metric serves either way."""

from __future__ import annotations

from attgan.methods.metrics.contrast import Relation
from attgan.methods.metrics.forces import ANY_CONTRAST
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

_FAINT = 0.15
# The line's correlation, as a share of the curve's. Unlike shapes bend the relation too, unless a trial matched them.
_BENT, _BENT_AFTER_A_TRIAL = 0.8, 0.96


def contrasts_differ(relation: Relation, settings: Settings) -> Decision:
    bent = _BENT_AFTER_A_TRIAL if settings.refines else _BENT
    differ = relation.by_curve > _FAINT and relation.by_line < bent * relation.by_curve
    return Decision(
        "contrasts_differ",
        differ,
        {"correlation_in_anatomy": relation.by_line, "correlation_ratio": relation.by_curve},
        f"They plainly do if the correlation is under {bent:.0%} of the correlation ratio, which allows any curve.",
        warning="The contrasts differ. Without the refinement, only the generator copes with that, and only in brains."
        if differ and not settings.refines
        else "",
    )


def choose_metric(settings: Settings, *, perceived: bool, differ: bool) -> Decision:
    rule = (
        f"Unless a metric is named, {ANY_CONTRAST} serves one contrast or two. Brains need only ncc, and "
        "contrasts that plainly differ begin without it."
    )
    metric = settings.metric
    if metric == "auto":
        metric = "mi+mind" if differ else "ncc" if perceived else ANY_CONTRAST
    evidence: dict[str, bool | str] = {"asked": settings.metric, "brains": perceived, "contrasts_differ": differ}
    return Decision("metric", metric, evidence, rule)
