"""Whether the GAN's generator runs, and whether its field is the result."""

from __future__ import annotations

from attgan.errors import InputError
from attgan.methods.estimate import Estimate
from attgan.methods.gan.loading import Architecture
from attgan.methods.layers import FEWEST_SLICES
from attgan.methods.pyramid import Level
from attgan.methods.refine.trial import SMOOTHER, Trial
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import supported_freedom
from attgan.settings import Settings

USED, DROPPED, SKIPPED = "used", "dropped", "skipped"
_ENOUGH = 0.95  # a polish makes up so much; a field that lacks more has missed some of the motion
PUBLISHED_IS_KEPT = Decision("generator", USED, {"recipe": "published"}, "The published recipe always keeps it.")


def skip_generator(
    architecture: Architecture, slices: int, contrasts_differ: bool, freedom: str, settings: Settings
) -> Decision | None:
    """None if it can serve these images."""
    if architecture.dimensions == 3 and slices < FEWEST_SLICES:
        reason = "it needs a volume, not a single slice or a thin stack"
        if settings.recipe == "published":
            raise InputError(f"this model cannot register these images: {reason}")
    elif contrasts_differ and not architecture.halfway and settings.recipe != "published":
        reason = "this model knows only one contrast, and the contrasts differ"
    elif freedom not in SMOOTHER:
        reason = "the images bear out no deformation"
    else:
        return None
    rule = (
        f"The generator needs images that bear out a deformation, and a 3D one needs {FEWEST_SLICES} slices. "
        "Only the half-way generator serves two contrasts."
    )
    evidence: dict[str, int | str] = {
        "fewest_slices": slices,
        "one_contrast": not contrasts_differ,
        "deformation": freedom,
    }
    return Decision("generator", SKIPPED, evidence, rule, f"The generator was skipped: {reason}.")


def check_in_the_trial(generated: Estimate, trial: Trial) -> Decision:
    """It enters as a supple field. It has seen no finer detail than the others, so the judge's edges are new to all."""
    linear, rival = trial.agreements["affine"], trial.best
    reached = trial.offer("supple", generated)
    freedom = supported_freedom(trial)
    passed = freedom in ("firm", "supple") and reached > max(linear, _ENOUGH * rival)
    return Decision(
        "generator",
        USED if passed else DROPPED,
        {"edge_agreement": reached, "best_without_it": rival, "of_the_affine": linear, "deformation": freedom},
        "Its coarse field competes in the trial. It goes on to be the result, with a polish on the finest levels, "
        f"if it beats the affine and reaches {_ENOUGH:.0%} of the best agreement, and the images then bear out a firm "
        "or supple deformation.",
        "" if passed else "The generator's field failed its check, so the full refinement registered the images.",
    )


def check_against_linear(generated: Estimate, level: Level) -> Decision:
    gain = level.gain_over_linear(generated)
    evidence = {"gain_in_local_ncc": gain, "on_voxels_of_mm": level.grid.spacing[0]}
    rule = "Its field is used if it matches the images better than the linear part alone."
    if gain > 0:
        return Decision("generator", USED, evidence, rule)
    notice = "The generator's field was dropped: it matched the images no better than the linear part."
    return Decision("generator", DROPPED, evidence, rule, notice)
