"""Registering again inside one region: the box that is worked on, and the field's return into the initial transform."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.unfolding import without_folds
from attgan.transforms.jacobian import LEAST_JACOBIAN

_MARGIN = 8  # working voxels around the region, for the metrics' windows
_FADE, _WIDEST_FADE = 0.3, 12  # the rim in which a change fades out: as a share of the region's depth, and in mm
_FILLING_ROUNDS = 100
_OPENING_ROUNDS = 15
_ROUNDED_LIMIT = LEAST_JACOBIAN + 0.001  # lower than fold repair aims, so that cells which it just passed may change
_AMOUNTS = (1.0, 0.75, 0.5, 0.25)  # of a change, until the region has room for it without folds


@dataclass(frozen=True, eq=False)
class Region:
    """Where a field may leave the initial transform."""

    box: tuple[slice, ...]  # of the fixed image
    share: Volume  # of a change that is kept, on the box: 0 outside the region, rising smoothly to 1 within
    initial: Estimate  # on the fixed image's grid
    start: Estimate  # the same mapping on the box

    @classmethod
    def of(cls, inside: np.ndarray, fixed: Grid, initial: Mapping, spacing: float, kernels: Kernels) -> Region:
        """`inside` marks voxels of `fixed`, and `spacing` is that of the working voxels."""
        spans = ndimage.find_objects(inside.view(np.uint8))[0]
        margin = np.ceil(_MARGIN * spacing / fixed.spacing).astype(int)
        first = np.maximum([span.start for span in spans] - margin, 0)
        last = np.minimum([span.stop for span in spans] + margin, fixed.shape)
        box = tuple(map(slice, first, last))
        grid = fixed.part(first, last)
        share = Volume(_fading_share(inside[box], grid), grid)
        field = Estimate.from_mapping(initial, kernels).field_on(fixed, kernels)
        # The box's mean shift goes into the linear part, since MIND sees only what that part puts within the box.
        part = field[(slice(None), *box)]
        mean = part.mean((1, 2, 3), keepdim=True)
        shift = np.eye(4)
        shift[:3, 3] = grid.axes @ to_array(mean).ravel()
        start = Estimate(initial.linear @ shift, part - mean, grid)
        return cls(box, share, Estimate(initial.linear, field, fixed), start)

    def share_on(self, grid: Grid, kernels: Kernels) -> Tensor:
        return self._on(grid, self.share.array, kernels)

    def inside_on(self, grid: Grid, kernels: Kernels) -> Tensor:
        return self._on(grid, self.share.array > 0, kernels)

    def _on(self, grid: Grid, array: np.ndarray, kernels: Kernels) -> Tensor:
        values = to_tensor(array, kernels.device)
        if grid is self.share.grid:
            return values
        return kernels.resample(values[None], grid.shape, grid.index_to_index(self.share.grid))[0]

    def pinning_on(self, grid: Grid, kernels: Kernels) -> Callable[[Tensor], Tensor]:
        """From a field, the same within the region and the start around it."""
        start = self.start.field_on(grid, kernels)
        inside = self.inside_on(grid, kernels)
        return lambda field: torch.lerp(start, field, inside)

    def filled_in(self, coarse: Grid, kernels: Kernels, pull: Callable[[Tensor], Tensor] | None) -> Estimate:
        """The start, with all that it did within the region forgotten: a membrane spanned from the surroundings.

        `pull` gives the change that guide landmarks ask of a field on the `coarse` grid.
        """
        pin = self.pinning_on(coarse, kernels)
        field = self.start.field_on(coarse, kernels)
        for _ in range(_FILLING_ROUNDS):
            field = kernels.smooth(field, [taps.gaussian(1.5)] * 3)
            if pull:
                field += pull(field)
            field = pin(field)
        return Estimate(self.start.linear, field, coarse)

    def faded(self, estimate: Estimate, grid: Grid, kernels: Kernels) -> Estimate:
        """On `grid`, the estimate, passing into the start at the region's rim."""
        start = self.start.field_on(grid, kernels)
        field = torch.lerp(start, estimate.field_on(grid, kernels), self.share_on(grid, kernels))
        return Estimate(estimate.linear, field, grid)

    def change_by(self, estimate: Estimate, kernels: Kernels, on_round: Callable[[], None]) -> tuple[Tensor, int]:
        """What to add to the start on the box, without new folds, and the number of voxels that were repaired."""
        grid = self.share.grid
        start = self.start.field_on(grid, kernels)
        faded = self.faded(estimate, grid, kernels).field_on(grid, kernels)
        share = self.share_on(grid, kernels)
        for amount in _AMOUNTS:
            wanted = torch.lerp(start, faded, amount)
            if (opened := _opened(wanted, start, share, kernels, on_round)) is not None:
                return opened - start, int((opened != wanted).any(0).sum())
        return torch.zeros_like(start), 0

    def changed(self, change: Tensor) -> Estimate:
        """The whole transform."""
        assert self.initial.field is not None
        field = self.initial.field.clone(memory_format=torch.contiguous_format)
        field[(slice(None), *self.box)] += change
        return replace(self.initial, field=field)


def _fading_share(inside: np.ndarray, grid: Grid) -> np.ndarray:
    # The outermost voxels stay too, since the field beyond the mask is interpolated from them.
    free = ndimage.minimum_filter(inside, 3, mode="nearest")
    if not free.any():
        raise InputError("the region is too thin: it must be at least 3 voxels of the fixed image across, every way")
    if free.all():
        return np.ones(grid.shape, np.float32)
    depth = ndimage.distance_transform_edt(free, grid.spacing)
    rise = np.minimum(depth / min(_FADE * depth.max(), _WIDEST_FADE), 1).astype(np.float32)
    return rise * rise * (3 - 2 * rise)


def _opened(
    field: Tensor, start: Tensor, share: Tensor, kernels: Kernels, on_round: Callable[[], None]
) -> Tensor | None:
    """The field without new folds, and equal to the start where `share` is 0. None if some fold resists.

    Fold repair spreads, and cutting it off at the rim can fold again. Around such cells the field is smoothed, and the
    nearer they lie to the rim, the more it gives way to the start.
    """
    floor = _floor(kernels.least_determinant(start), share, kernels)
    for round_number in range(_OPENING_ROUNDS):
        field = without_folds(field, kernels, on_round)[0].where(share > 0, start)
        bad = kernels.least_determinant(field) < floor
        if not bad.any():
            return field
        sigma = 1 + round_number / 5  # folds that resist are opened over a wider area
        blur = [taps.gaussian(sigma)] * 3
        marks = torch.zeros_like(share)
        marks[tuple(map(slice, bad.shape))] = bad
        near = kernels.smooth(marks[None], blur).mul_(16 * sigma**3).clamp_(max=1)  # 1 around even a single cell
        eased = torch.lerp(start, kernels.smooth(field, blur), share ** (1 + round_number / 3))
        field = torch.lerp(field, eased, near)
    return None


def _floor(least: Tensor, share: Tensor, kernels: Kernels) -> Tensor:
    """The determinant that each cell must keep, from the start's. Another tool's may be below the usual limit."""
    floor = torch.where(least < LEAST_JACOBIAN, least / 2, least.clamp(max=_ROUNDED_LIMIT))
    # Folds of the start's own in the rim go on outside it, so they cannot be opened from within.
    folded = (least <= 0) & (share[tuple(map(slice, least.shape))] < 1)
    return floor.masked_fill_(kernels.smooth(folded.float()[None], [taps.box(9)] * 3)[0] > 0, -torch.inf)
