"""Whether an image is a CT, and what follows from that: the scanner's field of view, and bone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.geometry import Volume
from attgan.images.field_of_view import beyond_view
from attgan.job import Inputs
from attgan.pipeline.decisions.decision import Decision

_CONE_BEAM_AIR = -750  # HU; its units are often off by a hundred or two
_LEAST_AIR = 0.005
_FAR_BELOW_AIR = -1500
_MUSCLE, _SOFT = 60, 300  # HU; soft tissue lies within this much of water
_ABOVE_MUSCLE, _RAMP = 90, 100


def is_ct(side: str, image: Volume) -> Decision:
    """Whether it is in Hounsfield units, to judge by the air in it or around it."""
    some = image.array[::3, ::3, ::3]
    air = np.count_nonzero(some < _CONE_BEAM_AIR)
    rule = f"A CT has over {_LEAST_AIR:.1%} of its voxels below {_CONE_BEAM_AIR}, as air."
    return Decision(f"{side}_is_ct", bool(air > _LEAST_AIR * some.size), {"share_of_air": air / some.size}, rule)


def both_are_ct(inputs: Inputs) -> bool:
    return bool(is_ct("fixed", inputs.fixed).value and is_ct("moving", inputs.moving).value)


def within_view(side: str, image: Volume, one_patient: bool) -> tuple[Volume, list[Decision]]:
    """The edge of a scanner's view is no anatomy, so what lies beyond it becomes NaN: missing."""
    ct = is_ct(side, image)
    if not (ct.value or one_patient):
        return image, [ct]
    beyond = beyond_view(image)
    evidence: dict[str, bool | float] = {"cylinder_found": beyond is not None}
    if beyond is None and ct.value and one_patient:  # cropped so that little of the circle is left
        beyond = image.array < _FAR_BELOW_AIR
    padded = 0 if beyond is None else np.count_nonzero(beyond)
    evidence["share_of_padding"] = padded / image.array.size
    rule = "The padding around a scanner's cylindrical field of view is left out of the match."
    cut = Decision(f"{side}_cut_to_field_of_view", bool(padded), evidence, rule)
    if beyond is not None and padded:
        image = replace(image, array=np.where(beyond, np.float32(np.nan), image.array))
    return image, [ct, cut]


def bone_of(side: str, image: Volume) -> tuple[Volume | None, Decision]:
    """From 0 to 1; None unless the image is a CT. A cone-beam scan whose units are too high gets a higher threshold."""
    ct = is_ct(side, image)
    rule = f"In a CT, what lies {_ABOVE_MUSCLE} HU or more above muscle is bone, and is kept rigid."
    decision = Decision(f"{side}_bone_held_rigid", ct.value, ct.evidence, rule)
    if not ct.value:
        return None, decision
    some = image.array[::3, ::3, ::3]
    soft = some[np.abs(some) < _SOFT]
    least = max(_MUSCLE, np.percentile(soft, 75) if soft.size else 0) + _ABOVE_MUSCLE
    shares = np.subtract(image.array, least, dtype=np.float32)
    shares /= _RAMP
    bone = Volume(np.fmax(shares, 0, out=shares).clip(max=1, out=shares), image.grid)
    return bone, decision.with_evidence(bone_from_hu=float(least))
