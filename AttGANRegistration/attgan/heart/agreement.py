"""How far an ejection fraction from propagated outlines was from the experts', on the ACDC cases."""

from __future__ import annotations

from typing import NamedTuple


class Agreement(NamedTuple):
    """Propagated minus expert, in points of ejection fraction: the mean, and the 95% limits of agreement."""

    bias: float
    lower: float
    upper: float


LEFT_VENTRICLE = Agreement(-0.6, -10.1, 8.8)
RIGHT_VENTRICLE = Agreement(-2.4, -18.7, 13.8)
LEFT_FROM_END_SYSTOLE = Agreement(-5.7, -15.8, 4.5)


def sentence(role: str, from_end_diastole: bool) -> str:
    start, other = ("end-diastole", "end-systole") if from_end_diastole else ("end-systole", "end-diastole")
    left = LEFT_VENTRICLE if from_end_diastole else LEFT_FROM_END_SYSTOLE
    bias, lower, upper = left if role == "cavity" else RIGHT_VENTRICLE
    return (
        f"On the ACDC cases, propagating from {start} read {abs(bias):.1f} points "
        f"{'lower' if bias < 0 else 'higher'} than the experts on average (95% limits of agreement {lower:+.1f} to "
        f"{upper:+.1f}). Outline {other} as well to get your own figure."
    )
