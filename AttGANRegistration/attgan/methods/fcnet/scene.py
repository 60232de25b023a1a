"""The images as FCNet takes them: each slice of a stack by itself, or a volume whole, within the moving region."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels.bridge import to_array
from attgan.methods.fcnet.region import Region, moving_region

_MOST_PIXELS_ACROSS = 256  # of a slice; a finer one is smoothed as if it had these
_MOST_VOXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class Scene:
    """`frames` is shaped [frame, part, *shape], in 0..1. A part is a slice, or the one volume.

    `weight` is shaped [part, *shape], and is 0 where an image is not known. `grid` has the slices on its first axis.
    """

    frames: Tensor
    weight: Tensor
    reference: int
    grid: Grid
    region: Region
    pixel: np.ndarray  # the working pixel, in voxels along each axis of the shape
    blank: tuple[tuple[int, int], ...] = ()  # the frame and slice of each image that another stands in for

    @classmethod
    def of(cls, frames: Tensor, weight: Tensor, reference: int, grid: Grid, across: int | None, finest: float) -> Scene:
        """From frames [frame, *grid.shape], whose slices, if they are taken one by one, lie `across` this axis."""
        if across is None:
            frames, weight = frames[:, None], weight[None]
            least = float(np.prod(grid.spacing * grid.shape) / _MOST_VOXELS) ** (1 / 3)
        else:
            frames, weight, grid = frames.movedim(1 + across, 1), weight.movedim(across, 0), moved_first(grid, across)
            least = float((grid.spacing * grid.shape)[1:].max()) / _MOST_PIXELS_ACROSS
        blank = () if across is None else _replace_blank_images(frames)
        spacing = grid.spacing[5 - frames.ndim :]
        pixel = max(spacing.min(), least, finest) / spacing
        region = moving_region(frames, weight, pixel)
        box = (*([] if across is None else [slice(0, grid.shape[0])]), *region.box)
        part = grid.part(np.array([span.start for span in box]), np.array([span.stop for span in box]))
        return cls(region.crop(frames), region.crop(weight), reference, part, region, pixel, blank)

    @property
    def by_slice(self) -> bool:
        return len(self.pixel) == 2

    @property
    def others(self) -> list[int]:
        """The frames that are registered to the reference."""
        return [frame for frame in range(len(self.frames)) if frame != self.reference]

    def as_steps(self, fields: Tensor) -> Tensor:
        """From one frame's fields, shaped [part, axis, *shape], to a field on `grid`."""
        if not self.by_slice:
            return fields[0]
        steps = fields.new_zeros(3, *self.grid.shape)
        steps[1:] = fields.transpose(0, 1)
        return steps


def _replace_blank_images(frames: Tensor) -> tuple[tuple[int, int], ...]:
    """In place, each by its slice's nearest frame. Matching a lost image tears the field, in the other slices too."""
    shown, replaced = to_array(frames.amax((2, 3)) > frames.amin((2, 3))) > 0, []
    for frame, part in np.argwhere(~shown & shown.any(0)).tolist():
        others = np.flatnonzero(shown[:, part])
        frames[frame, part] = frames[others[np.abs(others - frame).argmin()], part]
        replaced.append((frame, part))
    return tuple(replaced)


def moved_first(grid: Grid, axis: int) -> Grid:
    order = [axis, *(other for other in range(3) if other != axis)]
    return Grid(tuple(grid.shape[it] for it in order), grid.index_to_world[:, [*order, 3]])  # type: ignore[arg-type]
