"""Whether the GAN's generator runs, and whether its field is kept."""

from __future__ import annotations

from attgan.errors import InputError
from attgan.methods.gan.inference import Proposal
from attgan.methods.layers import FEWEST_SLICES
from attgan.methods.pyramid import Level
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

FOR_THE_NETWORKS = ("firm", "supple")
USED, DROPPED, SKIPPED = "used", "dropped", "skipped"


def skip_generator(
    dimensions: int, slices: int, one_contrast: bool, freedom: str, settings: Settings
) -> Decision | None:
    """None if it can serve these images."""
    published = settings.recipe == "published"
    if dimensions == 3 and slices < FEWEST_SLICES:
        reason = "it needs a volume, not a single slice or a thin stack"
        if published:
            raise InputError(f"this model cannot register these images: {reason}")
    elif not one_contrast and not published:
        reason = "it needs one contrast"
    elif freedom not in FOR_THE_NETWORKS:
        reason = "the images bear out no field as supple as its own"
    else:
        return None
    rule = f"The generator needs one contrast and a firm or supple deformation, and a 3D one {FEWEST_SLICES} slices."
    evidence: dict[str, int | str] = {"fewest_slices": slices, "one_contrast": one_contrast, "deformation": freedom}
    return Decision("generator", SKIPPED, evidence, rule, f"The generator was skipped: {reason}.")


def keep_generated(proposal: Proposal, level: Level, settings: Settings) -> Decision:
    notice = "This model has no gates, so no attention maps." if settings.attention and not proposal.gates else ""
    if settings.recipe == "published":
        return Decision("generator", USED, {"recipe": "published"}, "The published recipe always keeps it.", notice)
    gain = level.gain_over_linear(proposal.estimate)
    evidence = {"gain_in_local_ncc": gain, "on_voxels_of_mm": level.grid.spacing[0]}
    rule = "Its field is used if it matches the images better than the linear part alone."
    if gain > 0:
        return Decision("generator", USED, evidence, rule, notice)
    notice = "The generator's field was dropped: it matched the images no better than the linear part."
    return Decision("generator", DROPPED, evidence, rule, notice)
