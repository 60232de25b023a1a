"""What the user says about the structures, by the IDs of their segments."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.heart.roles import Roles
from AttGANRegistrationLib.cine.outlines import Segments, key_of

STRUCTURE_ROLES = ("cavity", "myocardium", "rightVentricle")


@dataclass(frozen=True)
class CineRoles:
    """The first three are each the name, ID or label value of a structure. Slices and frames count from 0."""

    cavity: Any = None
    myocardium: Any = None
    rightVentricle: Any = None
    excludedSlices: Any = ()
    endDiastole: Any = None

    def resolved(self, segments: Segments, owner: str) -> CineRoles:
        """With IDs and plain numbers, as a scene stores them."""
        given = {role: it for role in STRUCTURE_ROLES if (it := getattr(self, role)) is not None}
        if given and not segments:
            raise InputError(_("a role needs outlines, so choose those too"))
        keys = {role: key_of(segments, wanted, owner) for role, wanted in given.items()}
        for key in keys.values():
            if list(keys.values()).count(key) > 1:
                raise InputError(_('"{name}" cannot have two roles').format(name=segments[key].GetName()))
        if not isinstance(self.excludedSlices, Iterable):
            raise InputError(_("excludedSlices must be a list of slice numbers"))
        slices = sorted({whole_number(it, "excludedSlices") for it in self.excludedSlices})
        frame = None if self.endDiastole is None else whole_number(self.endDiastole, "endDiastole")
        return replace(self, **keys, excludedSlices=slices, endDiastole=frame)

    def for_engine(self, segments: Segments, owner: str) -> Roles:
        own = self.resolved(segments, owner)
        keys = (getattr(own, role) for role in STRUCTURE_ROLES)
        cavity, myocardium, right = (key and segments[key].GetLabelValue() for key in keys)
        names = {segment.GetLabelValue(): segment.GetName() for segment in segments.values()}
        return Roles(cavity, myocardium, right, tuple(own.excludedSlices), own.endDiastole, names)


def whole_number(value: Any, name: str) -> int:
    if not isinstance(value, Integral):
        raise InputError(_("{name} takes whole numbers, not {value}").format(name=name, value=repr(value)))
    return int(value)
