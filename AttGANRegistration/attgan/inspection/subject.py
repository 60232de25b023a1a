"""What is inspected, and what comes of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from attgan.geometry import Grid, Mapping, Transform, Volume
from attgan.images.masks import masked
from attgan.inspection.figures import AlignmentFigures, Figures, Finding
from attgan.inspection.identifiers import Identifiers, Patient
from attgan.job import Inputs, Points
from attgan.settings import ONE_PATIENT_METHODS
from attgan.transforms.structure_flags import View


@dataclass(frozen=True, eq=False)
class LabelLayer:
    """Structures that do not overlap. A label map is one layer; a segmentation may need several.

    Two label maps are paired by value. If either side is `paired_by_name`, as segments are, they are paired by name.
    """

    labels: Volume
    names: dict[int, str] = field(default_factory=dict)
    paired_by_name: bool = False


@dataclass(frozen=True, eq=False)
class Subject:
    """A transform and what it is judged on. Only `forward` is needed, and a grid if that has no field.

    Folds are counted on the field's own grid. The maps lie on `grid`. Voxels that are NaN count for nothing.
    """

    forward: Mapping
    inverse: Mapping | None = None  # a stored one; without it, one is computed where it is needed
    name: str = ""
    fixed: Volume | None = None
    moving: Volume | None = None
    reference: Grid | None = None  # in place of the fixed image's grid, when there is no fixed image
    before: np.ndarray = field(default_factory=lambda: np.eye(4))  # fixed to moving, as they lay unregistered
    fixed_structures: tuple[LabelLayer, ...] = ()
    moving_structures: tuple[LabelLayer, ...] = ()
    fixed_points: Points | None = None
    moving_points: Points | None = None
    fixed_patient: Patient = field(default_factory=Patient)
    moving_patient: Patient = field(default_factory=Patient)
    as_one_patient: bool = False  # whether the registration took them for two scans of one patient
    unmasked: tuple[Volume | None, Volume | None] | None = None  # the two images, if masks made NaN of some voxels

    @classmethod
    def of(cls, inputs: Inputs, transform: Transform, method: str = "") -> Subject:
        """A registration's result, judged on all that the user gave it but the start and the guides."""
        fixed_points, moving_points = inputs.scored_points()
        fixed_structures, moving_structures = (
            (LabelLayer(labels, inputs.label_names),) if labels else ()
            for labels in (inputs.fixed_labels, inputs.moving_labels)
        )
        subject = cls(
            transform.forward,
            transform.inverse,
            fixed=inputs.fixed,
            moving=inputs.moving,
            before=inputs.before,
            fixed_structures=fixed_structures,
            moving_structures=moving_structures,
            fixed_points=fixed_points,
            moving_points=moving_points,
            as_one_patient=inputs.as_one_patient or method in ONE_PATIENT_METHODS,
        )
        return subject.within(vars(inputs))

    def within(self, masks: dict[str, Any]) -> Subject:
        """Judged only where the masks allow. They are named as in `Inputs`."""
        fixed = self.fixed and masked(self.fixed, masks.get("fixed_mask"), masks.get("fixed_ignore"))
        moving = self.moving and masked(self.moving, masks.get("moving_mask"), masks.get("moving_ignore"))
        return replace(self, fixed=fixed, moving=moving, unmasked=(self.fixed, self.moving))

    @cached_property
    def views(self) -> tuple[View | None, View | None]:
        """What each scanner saw, whatever a mask hides."""
        fixed, moving = self.unmasked or (self.fixed, self.moving)
        return View.of(fixed) if fixed else None, View.of(moving) if moving else None

    @property
    def identifiers(self) -> Identifiers:
        fixed, moving = (image.name if image else "" for image in (self.fixed, self.moving))
        return Identifiers(self.name, fixed, moving, self.fixed_patient, self.moving_patient)

    @property
    def grid(self) -> Grid | None:
        if self.fixed is not None:
            return self.fixed.grid
        return self.reference or (self.forward.field.grid if self.forward.field else None)


class Aligned(NamedTuple):
    figures: AlignmentFigures
    likely_error: Volume | None


@dataclass(frozen=True, eq=False)
class Known:
    """What a registration has just computed on the subject's grid. It spares work, and adds to the verdict."""

    warped: Volume | None = None
    jacobian: Volume | None = None  # of the whole mapping
    fold_free: bool = False  # both fields were checked already
    aligned: Aligned | None = None
    findings: Sequence[Finding] = ()  # of the run itself
    labels: Volume | None = None  # the only layer of moving structures, warped


@dataclass(frozen=True, eq=False)
class Inspection:
    """`figures` is strict JSON."""

    figures: Figures
    jacobian: Volume  # of the whole mapping, on the subject's grid; a mirror's sign is taken off
    warped: Volume | None  # the moving image on the subject's grid
    folds: Volume | None  # a voxel for each cell around the folds: the number of its cluster, or 0
    inverse_error: Volume | None  # in mm, on a grid that may be coarser; None for a linear transform
    likely_error: Volume | None  # in mm, on a grid of its own over the anatomy; None without two images that overlap
