"""The images as FCNet takes them: slice by slice or whole, within the region that moves."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels.bridge import to_array
from attgan.kernels.stencils import along_axes
from attgan.methods.fcnet.axes import blur_matrix, spread_over

# In working pixels. The limit is low and the margin wide, since a weak right ventricle lies beside a strong left one.
_SMOOTHING, _MARGIN, _FADE = 8, 22, 10
_LEAST_CHANGE = 0.2  # of the greatest

_MOST_PIXELS_ACROSS = 256  # of a slice; a finer one is smoothed as if it had these
_FINE_ENOUGH, _FEWEST_PIXELS_ACROSS = 1.55, 128  # mm, for a person; the smaller view of an animal keeps these pixels
_MOST_VOXELS = 1_000_000


@dataclass(frozen=True)
class Region:
    """A box within the last axes of the images. `fades` gives each axis a weight that is 0 where the box is a cut."""

    box: tuple[slice, ...]
    fades: tuple[np.ndarray, ...]

    def crop(self, images: Tensor) -> Tensor:
        return images[(slice(None),) * (images.ndim - len(self.box)) + self.box].contiguous()

    def fades_at(self, places: list[np.ndarray]) -> list[np.ndarray]:
        return [np.interp(along, np.arange(len(fade)), fade) for along, fade in zip(places, self.fades, strict=True)]


def moving_region(frames: Tensor, weight: Tensor, pixel: np.ndarray, widest: float = math.inf) -> Region:
    """Of frames shaped [frame, part, *shape]. `pixel` is the working pixel, in voxels along each axis of the shape.

    Only the busiest part counts that is `widest` working pixels across.
    """
    shape = frames.shape[2:]
    device = frames.device
    places = [spread_over(size, 2 * step) for size, step in zip(shape, pixel, strict=True)]
    reduce = [blur_matrix(*axis, device) for axis in zip(places, shape, pixel, strict=True)]
    small = along_axes(frames, reduce)  # noise averages out
    change = ((small - small.mean(0)).square().mean(0).sqrt() * along_axes(weight, reduce)).mean(0)
    blur = [blur_matrix(np.arange(len(along)), len(along), _SMOOTHING / 2, device) for along in places]
    energy = to_array(along_axes(change, blur))
    moves = np.nonzero(_busiest(energy - energy.min(), widest / 2))

    box = []
    fades = []
    for along, used, size, step in zip(places, moves, shape, pixel, strict=True):
        start = max(int(along[used.min()] - _MARGIN * step), 0)
        stop = min(int(along[used.max()] + _MARGIN * step) + 2, size)
        # A cut just inside the image would save nothing, and hold still what lies at the border.
        start = start if start > _FADE * step else 0
        stop = stop if stop < size - _FADE * step else size
        index = np.arange(start, stop)
        from_cut = np.minimum(index - start if start else np.inf, stop - 1 - index if stop < size else np.inf)
        box.append(slice(start, stop))
        fades.append(np.sin(np.pi / 2 * np.minimum(from_cut / (_FADE * step), np.ones(len(index)))) ** 2)
    return Region(tuple(box), tuple(fades))


def _busiest(energy: np.ndarray, width: float) -> np.ndarray:
    moves = energy >= _LEAST_CHANGE * energy.max()
    if width < max(energy.shape) and energy.any():
        held = ndimage.uniform_filter(np.square(energy * moves), round(width), mode="constant")
        # The box may slide over what is still, so its middle is that of all places that are about as good.
        middle = np.argwhere(held >= 0.98 * held.max()).mean(0)
        near = (np.abs(np.indices(energy.shape).T - middle) <= width / 2).all(-1).T
        moves = moves & near if (moves & near).any() else moves
    return moves


@dataclass(frozen=True, eq=False)
class FrameSeries:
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
    def of(
        cls,
        frames: Tensor,
        weight: Tensor,
        reference: int,
        grid: Grid,
        across: int | None,
        finest: float,
        widest: float = math.inf,
    ) -> FrameSeries:
        """From frames [frame, *grid.shape], whose slices, if they are taken one by one, lie `across` this axis.

        The working pixel is at least `finest` mm, and what moves is at most `widest` mm across.
        """
        if across is None:
            frames = frames[:, None]
            weight = weight[None]
            least = float(np.prod(grid.spacing * grid.shape) / _MOST_VOXELS) ** (1 / 3)
        else:
            frames = frames.movedim(1 + across, 1)
            weight = weight.movedim(across, 0)
            grid = moved_first(grid, across)
            view = float((grid.spacing * grid.shape)[1:].max())
            least = view / _MOST_PIXELS_ACROSS
            finest = finest or min(_FINE_ENOUGH, view / _FEWEST_PIXELS_ACROSS)
        blank = () if across is None else _replace_blank_images(frames)
        spacing = grid.spacing[5 - frames.ndim :]
        pixel = max(spacing.min(), least, finest) / spacing
        region = moving_region(frames, weight, pixel, widest / (pixel * spacing)[0])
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
    shown = to_array(frames.amax((2, 3)) > frames.amin((2, 3))) > 0
    replaced = []
    for frame, part in np.argwhere(~shown & shown.any(0)).tolist():
        others = np.flatnonzero(shown[:, part])
        frames[frame, part] = frames[others[np.abs(others - frame).argmin()], part]
        replaced.append((frame, part))
    return tuple(replaced)


def moved_first(grid: Grid, axis: int) -> Grid:
    order = [axis, *(other for other in range(3) if other != axis)]
    return Grid(tuple(grid.shape[it] for it in order), grid.index_to_world[:, [*order, 3]])  # type: ignore[arg-type]
