"""How fine the matching and the saved fields can be in the memory at hand. Warped images always keep their grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch

from attgan.geometry import Grid, Volume
from attgan.job import Inputs
from attgan.kernels import Kernels
from attgan.pipeline.decisions.slices import across_slices
from attgan.settings import LINEAR_METHODS, Settings
from attgan.system.memory import memory_at_hand

_LIBRARIES = 0.55e9  # bytes, with the networks at work
# Bytes for each voxel of the larger image; and more of them with a mask, a start that bends, and the symmetric method.
_IMAGE, _MASKED, _BENT, _SYMMETRIC = 12, 6, 26, 26
# Bytes for each voxel of the working grid, and of the larger field's grid.
_WORKING, _WORKING_IN_GENERATOR, _FIELD = 135, 450, 56
_ACROSS_CONTRASTS = 290  # in place of the first, for the descriptors
_TORCH_KERNELS = 2.5  # they keep more intermediates
_MOST_IN_A_FINER_INVERSE = 40_000_000  # its file then has half a gigabyte
_SMALL_IMAGE = 20_000_000  # voxels
_SLACK = 1.1  # a field that is so much coarser than the working grid loses nothing to speak of
_FEWEST_VOXELS = 500_000  # below this, swapping is the lesser harm


@dataclass(frozen=True)
class Budget:
    gigabytes: float
    working_voxels: int
    field_voxels: float
    voxels_across_contrasts: float = math.inf
    voxels_before_a_polish: float = math.inf  # of the generator, beside the finer levels that wait for the polish
    small_image_voxels: float = math.inf  # up to which fields keep their image's grid, if the memory holds them

    @classmethod
    def of(cls, inputs: Inputs, settings: Settings, kernels: Kernels) -> Budget:
        at_hand = settings.memory * 1e9 or 0.9 * memory_at_hand()
        wanted = settings.most_voxels
        if settings.method == "fcnet" and across_slices(inputs.fixed.grid, settings) is not None:
            return cls(at_hand / 1e9, wanted, math.inf)  # a stack is taken on its own slices
        room = (at_hand - _LIBRARIES - _cost_of(inputs, settings)) / (1 if kernels.name == "numba" else _TORCH_KERNELS)
        if kernels.device.type == "cuda" and not settings.memory:
            on_the_gpu = 0.9 * (torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved())
            room, at_hand = min((room, at_hand), (on_the_gpu / _TORCH_KERNELS, on_the_gpu))
        working = room / (_WORKING_IN_GENERATOR if settings.method == "attgan" and not settings.refine else _WORKING)
        has_field = settings.method not in LINEAR_METHODS or (inputs.initial and inputs.initial.field)
        field_voxels = max(room / _FIELD, _FEWEST_VOXELS) if has_field else math.inf
        across = max(room / _ACROSS_CONTRASTS, _FEWEST_VOXELS)
        generated = max(0.5 * room / _WORKING_IN_GENERATOR, 0.5 * _FEWEST_VOXELS)
        working_voxels = min(max(int(working), _FEWEST_VOXELS), wanted)
        # A start that bends may hold finer detail than the working grid.
        keeps_grids = settings.memory or settings.recipe == "published" or (inputs.initial and inputs.initial.field)
        small = math.inf if keeps_grids else _SMALL_IMAGE
        return cls(at_hand / 1e9, working_voxels, field_voxels, across, generated, small)

    @property
    def inverse_voxels(self) -> float:
        """The most that an inverse may have on a finer grid than the moving image's."""
        return min(self.field_voxels, _MOST_IN_A_FINER_INVERSE)

    def holds_fields_on(self, *images: Grid) -> bool:
        return all(math.prod(image.shape) <= self.field_voxels for image in images)

    def field_grids(self, image: Grid, working_spacing: float) -> list[Grid]:
        """Those to try: for a large image, one about as coarse as the working grid; and then `field_grid`."""
        finest = self.field_grid(image)
        strides = np.where(np.array(image.shape) > 2, _SLACK * working_spacing / image.spacing, 1).astype(int)
        if math.prod(image.shape) <= self.small_image_voxels or (strides <= image.strides_of(finest)).all():
            return [finest]
        return [image.every(np.maximum(strides, image.strides_of(finest))), finest]

    def field_grid(self, image: Grid) -> Grid:
        """The image's own grid; or every nth voxel of it, on to the first one at or beyond its end."""
        strides = np.ones(3, int)
        while math.prod(coarse := image.every(strides).shape) > self.field_voxels:
            strides[np.argmin(np.where(np.array(coarse) > 2, strides * image.spacing, np.inf).round(4))] += 1
        return image.every(strides)


def _cost_of(inputs: Inputs, settings: Settings) -> int:
    """The bytes that no coarser grid would spare."""
    bend = inputs.initial.field if inputs.initial else None
    given = sum(part.array.nbytes for part in vars(inputs).values() if isinstance(part, Volume))
    per_voxel = _IMAGE
    if any((inputs.fixed_mask, inputs.moving_mask, inputs.fixed_ignore, inputs.moving_ignore)):
        per_voxel += _MASKED
    if bend:
        given += bend.steps.nbytes
        per_voxel += _BENT
    if settings.method == "symmetric":
        per_voxel += _SYMMETRIC
    return given + per_voxel * max(inputs.fixed.array.size, inputs.moving.array.size)
