"""What goes into a registration, what comes out, and its progress. Needs only numpy, so Slicer can import it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Transform, Volume

if TYPE_CHECKING:
    from attgan.report.schema import PairReport

SIDES = ("fixed", "moving")
EXTRA_INPUTS = {
    "moving_labels": "a label map to carry onto the fixed image",
    "fixed_labels": "a label map to score the carried one against; alone, it gives the report its volume changes",
    "moving_points": "points (.mrk.json, .fcsv or CSV) to carry onto the fixed image",
    "fixed_points": "points, paired by row, to score the result against",
    "fixed_mask": "use only the fixed image's voxels that lie on this mask",
    "moving_mask": "use only the moving image's voxels that lie on this mask",
    "fixed_ignore": "do not use the fixed image's voxels that lie on this mask",
    "moving_ignore": "do not use the moving image's voxels that lie on this mask",
    "fixed_guides": "landmarks on the fixed image that start and guide the registration",
    "moving_guides": "their partners on the moving image, paired by row",
    "initial": "a transform to start from; it becomes part of the result",
    "region": "change the initial transform only here: a mask, a Slicer ROI (.mrk.json), or a worst place's number",
}
ROLES = (*SIDES, *EXTRA_INPUTS)
REGION_WITHOUT_INITIAL = "a region is registered again within an earlier result, so give that as --initial"

_NARROWEST = 8
_SIZE_RATIO = 50
_MOST_GUIDES = 1000
_SAME_POINT = 0.1  # mm; a table may have rounded it

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of the run that is done. It may raise `Cancelled`."""

Tick = Callable[[float], None]
"""Told the share of a stage that is done."""


def no_tick(share: float) -> None:
    """For callers that show no progress."""


def no_progress(stage: str, share: float) -> None:
    """The progress callback for callers that show none."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for work that takes the run from the share `start` to the share `stop`."""
    return lambda stage, share: progress(stage, start + share * (stop - start))


def in_stages_of(work: str, progress: Progress) -> Progress:
    """The callback for one of several like pieces of work, whose name it puts before each stage."""
    return lambda stage, share: progress(f"{work}: {stage}", share)


@dataclass(frozen=True, eq=False)
class Points:
    """Named RAS positions, shaped [count, 3]."""

    positions: np.ndarray
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The two images. Labels and points are only carried and scored; landmarks steer only as guides."""

    fixed: Volume
    moving: Volume
    moving_labels: Volume | None = None
    fixed_labels: Volume | None = None
    moving_points: Points | None = None
    fixed_points: Points | None = None
    fixed_mask: Volume | None = None  # only the voxels on it are used
    moving_mask: Volume | None = None
    fixed_ignore: Volume | None = None  # the voxels on it are not used
    moving_ignore: Volume | None = None
    initial: Mapping | None = None  # where to start, from fixed to moving; it becomes part of the result
    fixed_guides: Points | None = None  # landmarks that start and steer the registration, paired by row
    moving_guides: Points | None = None
    label_names: dict[int, str] = field(default_factory=dict)  # for the report, by the values of the label maps
    before: np.ndarray = field(default_factory=lambda: np.eye(4))  # fixed to moving, as they lay; only for the report
    region: Volume | None = None  # a mask in the fixed image's space; outside it, `initial` stays as it is
    as_one_patient: bool = False  # whether a mended result was registered as one patient's; only for the report

    def check(self) -> None:
        """Refuse what cannot be registered or scored, before any work is done."""
        for role, given in vars(self).items():
            is_image = role in SIDES or (role.endswith(("_labels", "_mask", "_ignore", "region")) and given is not None)
            if is_image and not isinstance(given, Volume):
                raise InputError(
                    f"{role} must be a Volume here, not of type {type(given).__name__}; "
                    "attgan.register takes paths and other libraries' images too"
                )
        for image in (self.fixed, self.moving):
            if image.array.dtype.kind not in "biuf":
                raise InputError(f"{image.name or 'an image'} holds {image.array.dtype} voxels, not plain numbers")
        check_sizes((self.fixed.name, self.fixed.grid), (self.moving.name, self.moving.grid))
        if self.initial is not None:
            linear, field = self.initial.linear, self.initial.field
            if not np.isfinite(linear).all() or (field is not None and not np.isfinite(field.steps).all()):
                raise InputError("the start transform holds values that are not numbers")
            if np.linalg.matrix_rank(linear[:3, :3]) < 3:
                raise InputError("the start transform flattens the image, so it cannot be undone")
        elif self.region is not None:
            raise InputError(REGION_WITHOUT_INITIAL)
        if self.fixed_points and not self.moving_points:
            raise InputError("fixed points only score the moving points, and none were given")
        pairs = {"points": (self.fixed_points, self.moving_points), "guides": (self.fixed_guides, self.moving_guides)}
        for kind, (fixed, moving) in pairs.items():
            if fixed and moving and (count := len(fixed.positions)) != (partners := len(moving.positions)):
                raise InputError(f"{kind} are paired by row, but there are {count} fixed and {partners} moving {kind}")
        self._check_guides()

    def _check_guides(self) -> None:
        if bool(self.fixed_guides) != bool(self.moving_guides):
            raise InputError("guide landmarks come in pairs, so give both the fixed and the moving ones")
        for side in ("fixed", "moving"):
            image = getattr(self, side)
            guides = getattr(self, f"{side}_guides")
            if guides and not 0 < len(guides.positions) <= _MOST_GUIDES:
                raise InputError(f"there must be 1 to {_MOST_GUIDES} guide landmarks, not {len(guides.positions)}")
            if guides and not (inside := image.grid.contains(guides.positions)).all():
                raise InputError(
                    f"row {inside.argmin() + 1} of the {side} guides lies outside the {side} image; "
                    "check that they belong to it, and their coordinate system"
                )

    def scored_points(self) -> tuple[Points | None, Points | None]:
        return without_guides(self.fixed_points, self.moving_points, self.fixed_guides, self.moving_guides)


def check_sizes(fixed: tuple[str, Grid], moving: tuple[str, Grid]) -> None:
    """Of two images, each given by its name and its grid, so that headers are enough."""
    for name, grid in (fixed, moving):
        if sorted(grid.shape)[1] < _NARROWEST:
            raise InputError(f"{name or 'an image'} is too small: it needs {_NARROWEST} voxels along two axes")
    widths = [max(grid.spacing * (np.array(grid.shape) - 1)) for _, grid in (fixed, moving)]
    if max(widths) > _SIZE_RATIO * min(widths):
        raise InputError(
            f"the fixed image is {widths[0]:.4g} mm wide and the moving one {widths[1]:.4g} mm; "
            "check the units of their spacing"
        )


def without_guides(
    fixed: Points | None, moving: Points | None, fixed_guides: Points | None, moving_guides: Points | None
) -> tuple[Points | None, Points | None]:
    """The pairs that did not guide the registration, and so can judge it."""
    if not (fixed and moving and fixed_guides and moving_guides):
        return fixed, moving
    kept = np.ones(len(fixed.positions), bool)
    for points, guides in ((fixed, fixed_guides), (moving, moving_guides)):
        for guide in guides.positions:
            kept &= np.linalg.norm(points.positions - guide, axis=1) > _SAME_POINT
    if not kept.any():
        return None, None
    fixed, moving = (Points(it.positions[kept], tuple(compress(it.names, kept))) for it in (fixed, moving))
    return fixed, moving


@dataclass(frozen=True, eq=False)
class Result:
    """The volumes lie on the fixed grid. `jacobian` is of the whole forward mapping, its linear part included."""

    transform: Transform
    warped: Volume
    jacobian: Volume
    labels: Volume | None
    points: Points | None
    report: PairReport
    attention: dict[str, Volume] = field(default_factory=dict)  # from 0 to 1, by scale: "4 mm"
    likely_error: Volume | None = None  # in mm, on a grid of its own; -1 where the images hold too little to tell
    short_of_memory: bool = False  # for fields on the images' own grids
