"""The limits that a structure, or the whole image, must keep to pass. Needs only numpy, so Slicer can import it."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

from attgan.errors import InputError
from attgan.settings import fill_settings, setting

_MM = (0, 1000)


@dataclass(frozen=True)
class Tolerances:
    """The defaults suit two scans of one person."""

    dice: float = setting(0.8, "the least Dice", limits=(0, 1))
    surface_mean: float = setting(2.0, "the greatest mean surface distance, in mm", limits=_MM)
    surface_95: float = setting(5.0, "the greatest 95th percentile of the surface distance, in mm", limits=_MM)
    surface_max: float = setting(10.0, "the greatest surface distance anywhere, in mm", limits=_MM)
    landmark_mean: float = setting(2.0, "the greatest mean landmark error, in mm", limits=_MM)
    landmark_max: float = setting(5.0, "the greatest error of any landmark, in mm", limits=_MM)
    jacobian_min: float = setting(0.0, "the Jacobian must stay above this", limits=(0, 1))
    jacobian_max: float = setting(10.0, "the greatest Jacobian", limits=(1, 1000))
    inverse_mean: float = setting(0.5, "the greatest mean inverse error, in mm", limits=_MM)
    inverse_max: float = setting(3.0, "the greatest inverse error anywhere, in mm", limits=_MM)

    def __post_init__(self) -> None:
        try:
            fill_settings(self, vars(self))
        except InputError as error:
            raise InputError(f"the tolerance {error}") from None

    def changed(self, **changes: Any) -> Tolerances:
        known = [declared.name for declared in fields(self)]
        if unknown := sorted(set(changes) - set(known)):
            raise InputError(f"there is no tolerance {unknown[0]!r}; the tolerances are {', '.join(known)}")
        return replace(self, **changes)
