"""The figures of a transform's alignment, and its map of likely error."""

from __future__ import annotations

from functools import partial

import numpy as np

from attgan.inspection.alignment.findings import is_off
from attgan.inspection.alignment.likely_error import LikelyError, mean_agreement
from attgan.inspection.alignment.linear_match import linear_match
from attgan.inspection.alignment.overlay import Overlay
from attgan.inspection.alignment.worst_places import worst_places
from attgan.inspection.figures import AlignmentFigures
from attgan.inspection.sample import Sample
from attgan.inspection.subject import Aligned, Subject
from attgan.job import Tick
from attgan.system.threads import meanwhile

_LEAST_PLACE = 0.25  # voxels of the map


def measure_alignment(subject: Subject, sample: Sample, overall: np.ndarray, tick: Tick) -> Aligned:
    """Empty unless two images overlap. `overall` is the affine that is nearest to the transform."""
    overlay = Overlay.of(subject, sample)
    if overlay is None:
        return Aligned({}, None)
    tick(0.1)
    with meanwhile(partial(linear_match, overlay, overall)) as linear_result:
        error = LikelyError.of(overlay, subject.forward)
    compared, matches = error.compared, error.matches
    if not compared.any():
        return Aligned({}, None)
    tick(0.9)
    linear = linear_result()
    width = overlay.width
    figures: AlignmentFigures = {
        "likely_error_mm": float(error.millimetres[compared].mean()),
        "untold_share": float(np.average(~error.told, weights=error.anatomy)),
        "search_gain": float(error.gain[compared].mean()),
        "search_voxel_mm": overlay.voxel,
        "anatomy_width_mm": width,
        "edge_agreement": mean_agreement(matches.before, matches, compared),
        "edge_agreement_searched": mean_agreement(matches.after, matches, compared),
        "edge_agreement_linear": linear.plain,
        "edge_agreement_mirrored": linear.mirrored,
        "worst_places": worst_places(error, _LEAST_PLACE * overlay.voxel, width / 3),
    }
    figures["worst_places"].sort(key=lambda place: not is_off(place, figures))
    return Aligned(figures, error.as_map(overlay))
