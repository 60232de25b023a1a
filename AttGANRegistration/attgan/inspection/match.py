"""How well the two images agree, before and after."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.inspection.sample import BACKGROUND_LEVEL, Sample, in_moving_view
from attgan.inspection.subject import Subject
from attgan.quality.similarity import correlation, local_correlation, shared_information

_FEWEST_VOXELS = 30


def match_figures(subject: Subject, sample: Sample) -> dict[str, Any]:
    if subject.fixed is None or subject.moving is None:
        return {}
    fixed = sample.fixed
    # Landing on a mask is landing in the image, so masks leave the overlap alone.
    counted = sample.anatomy if fixed is None else sample.anatomy | (sample.masked & (fixed > BACKGROUND_LEVEL))
    figures = {"overlap": float(in_moving_view(subject, sample.landed[counted]).mean())}
    for when, moving in (("before", sample.before), ("after", sample.after)):
        if fixed is None or moving is None:
            continue
        # Background that lies on background would flatter any result.
        region = (sample.anatomy | (moving > BACKGROUND_LEVEL)) & ~np.isnan(fixed + moving)
        if np.count_nonzero(region) >= _FEWEST_VOXELS:
            figures[f"nmse_{when}"] = float(np.mean((fixed - moving)[region] ** 2))
            for measure in (correlation, local_correlation, shared_information):
                figures[f"{measure.__name__}_{when}"] = measure(fixed, moving, region)
    return figures
