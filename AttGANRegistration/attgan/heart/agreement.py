"""How far an ejection fraction from propagated outlines was from the experts', as docs/benchmarks.md measures it."""

from __future__ import annotations

from typing import NamedTuple


class Agreement(NamedTuple):
    """Propagated minus expert, in points of ejection fraction: the mean, and the 95% limits of agreement."""

    bias: float
    lower: float
    upper: float


LEFT_VENTRICLE: Agreement | None = None
RIGHT_VENTRICLE: Agreement | None = None


def sentence(role: str) -> str | None:
    measured = LEFT_VENTRICLE if role == "cavity" else RIGHT_VENTRICLE
    if measured is None:
        return None
    bias, lower, upper = measured
    return (
        f"On the ACDC cases, propagating from end-diastole read {abs(bias):.1f} points "
        f"{'lower' if bias < 0 else 'higher'} than the experts on average (95% limits of agreement {lower:+.1f} to "
        f"{upper:+.1f}). Outline end-systole as well to get your own figure."
    )
