"""The warnings that a result earns."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.job import Result
from attgan.methods.finish import INVERSE_ERROR_LIMIT

_POOR_MATCH = 0.3
_PLAUSIBLE_STRETCH = 1.5


def pair_warnings(quality: dict[str, Any], result: Result) -> list[str]:
    forward = result.transform.forward
    match = quality["correlation_after"]
    stretch = np.exp(np.abs(np.log(np.linalg.svd(forward.linear[:3, :3], compute_uv=False))).max())
    found = []
    # Different people never match closely under a linear map, so less is expected of one.
    if match < (_POOR_MATCH if forward.field else _POOR_MATCH / 4):
        found.append("The images still match poorly. They may show different anatomy or contrast: look at the result.")
    if match < quality["correlation_before"] - 0.1:
        found.append("The images match worse than they did before the registration.")
    if stretch > _PLAUSIBLE_STRETCH:
        found.append(f"The affine stretches by a factor of {stretch:.1f}. Check that the images show the same region.")
    if quality["overlap"] < 0.5:
        found.append(f"Only {quality['overlap']:.0%} of the fixed anatomy lands inside the moving image.")
    found += field_warnings(quality)
    if result.labels and not result.labels.array.any():
        found.append("The moving labels lie outside the fixed image, or are empty.")
    if quality.get("dice", 0) is None:
        found.append("The two label maps share no label, so there is no Dice.")
    return found


def field_warnings(quality: dict[str, Any]) -> list[str]:
    found = []
    if quality["folded_cells"]:
        found.append(
            f"The field folds in {quality['folded_cells']:,} cells: the published recipe does not prevent that."
        )
    if (error := quality["inverse_error_mm"]) > INVERSE_ERROR_LIMIT:
        found.append(f"The inverse is off by more than {INVERSE_ERROR_LIMIT} mm on average: by {error:.2g} mm.")
    return found
