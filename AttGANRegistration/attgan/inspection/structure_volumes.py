"""Volume change from the Jacobian, which needs the labels of only one image."""

from __future__ import annotations

from typing import Any

from attgan.geometry import Volume
from attgan.inspection.placing import Structure

_SAME_SIZE = 0.05  # percent


def volume_change(structures: list[Structure], jacobian: Volume) -> dict[str, Any]:
    """Of structures that do not overlap, together. Those with no voxel on the grid are left out.

    The grid only gives the mean Jacobian. Each volume is counted on the labels' own grid, which resampling would blur.
    """
    in_fixed = in_moving = 0.0
    for structure in structures:
        values = structure.regions[0].values(jacobian.array)
        mean = float(values.mean(dtype=float)) if values.size else 0.0
        if structure.side == "fixed" and values.size:
            in_fixed, in_moving = in_fixed + structure.volume_ml, in_moving + structure.volume_ml * mean
        elif mean > 0:  # a moving structure that is wholly folded has no size in the fixed image
            in_fixed, in_moving = in_fixed + structure.volume_ml / mean, in_moving + structure.volume_ml
    if not in_fixed:
        return dict.fromkeys(("volume_change_percent", "volume_change_ml", "volume_change"))
    change = 100 * (in_moving / in_fixed - 1)
    words = "same size" if abs(change) < _SAME_SIZE else "larger in moving" if change > 0 else "larger in fixed"
    return {"volume_change_percent": change, "volume_change_ml": in_moving - in_fixed, "volume_change": words}
