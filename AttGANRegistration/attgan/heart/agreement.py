"""How far an ejection fraction from propagated outlines was from the experts', on the ACDC cases."""

from __future__ import annotations

from typing import NamedTuple


class Agreement(NamedTuple):
    """Propagated minus expert, in points of ejection fraction: the mean, and the 95% limits of agreement."""

    bias: float
    lower: float
    upper: float


LEFT_VENTRICLE = Agreement(-2.9, -15.0, 9.2)
RIGHT_VENTRICLE = Agreement(-25.1, -54.8, 4.5)


def sentence(role: str) -> str:
    bias, lower, upper = LEFT_VENTRICLE if role == "cavity" else RIGHT_VENTRICLE
    return (
        f"On the ACDC cases, propagating from end-diastole read {abs(bias):.1f} points "
        f"{'lower' if bias < 0 else 'higher'} than the experts on average (95% limits of agreement {lower:+.1f} to "
        f"{upper:+.1f}). Outline end-systole as well to get your own figure."
    )
