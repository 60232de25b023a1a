"""What the user says about the outlines. No role is ever guessed from a label's value."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.heart.outlines import Outline, mask_of
from attgan.images.cine import slice_axis
from attgan.images.structure_names import structure_name

TITLES = {"cavity": "cavity", "myocardium": "myocardium", "right_ventricle": "right ventricle"}


@dataclass(frozen=True)
class Roles:
    """The first three are label values. `excluded_slices` count along `slice_axis`, and frames from 0."""

    cavity: int | None = None
    myocardium: int | None = None
    right_ventricle: int | None = None
    excluded_slices: tuple[int, ...] = ()
    end_diastole: int | None = None
    names: dict[int, str] = field(default_factory=dict)

    @property
    def labels(self) -> dict[str, int]:
        """The label of each role that has one."""
        return {role: getattr(self, role) for role in TITLES if getattr(self, role) is not None}

    def role_of(self, label: int) -> str | None:
        return next((role for role, own in self.labels.items() if own == label), None)

    def name_of(self, label: int) -> str:
        role = self.role_of(label)
        return structure_name(label, self.names.get(label) or (TITLES[role].capitalize() if role else None))

    def counted(self, outline: Outline, label: int) -> np.ndarray:
        """The voxels of a structure that count: none in excluded slices, and for the myocardium none in the cavity."""
        mask = mask_of(outline, label)
        if label == self.myocardium and self.cavity is not None and len(outline) > 1:
            mask &= ~mask_of(outline, self.cavity)
        if self.excluded_slices:
            mask.swapaxes(0, slice_axis(outline[0].grid) or 0)[list(self.excluded_slices)] = False
        return mask

    def check(self, labels: Collection[int], outlines: Collection[Outline], grid: Grid, frame_count: int) -> None:
        """Refuse what does not fit the cine, or the `outlines`, which hold these `labels`."""
        if self.end_diastole is not None and not _is_index(self.end_diastole, frame_count):
            raise InputError(
                f"end-diastole cannot be frame {self.end_diastole!r}: the cine has the frames 0 to {frame_count - 1}"
            )
        axis = slice_axis(grid)
        for number in self.excluded_slices:
            if axis is None:
                raise InputError("slices cannot be excluded, as the cine is a volume and not a stack of slices")
            if not _is_index(number, grid.shape[axis]):
                raise InputError(
                    f"slice {number!r} cannot be excluded: the cine has the slices 0 to {grid.shape[axis] - 1}"
                )
        for (first, label), (second, other) in itertools.combinations(self.labels.items(), 2):
            if label == other:
                raise InputError(f"label {label} cannot be both the {TITLES[first]} and the {TITLES[second]}")
        for role, label in self.labels.items():
            if label not in labels:
                held = f"the outlines hold only {', '.join(map(str, sorted(labels)))}" if labels else "nothing is drawn"
                raise InputError(f"the {TITLES[role]} cannot be label {label!r}: {held}")
            if not any(self.counted(outline, label).any() for outline in outlines):
                where = "the excluded slices or the cavity" if role == "myocardium" else "the excluded slices"
                raise InputError(f"all of the {TITLES[role]} lies in {where}")


def _is_index(number: object, count: int) -> bool:
    return isinstance(number, int | np.integer) and 0 <= int(number) < count
