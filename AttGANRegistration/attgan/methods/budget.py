"""How fine the matching and the saved fields can be in the memory at hand. Warped images always keep their grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch

from attgan.geometry import Grid, Volume
from attgan.job import Inputs
from attgan.kernels import Kernels
from attgan.memory import memory_at_hand
from attgan.methods.grids import MOST_VOXELS, working_grid
from attgan.settings import Settings

_LIBRARIES = 0.55e9  # bytes, with the networks at work
# Bytes for each voxel: of the larger image, of the working grid, and of the larger field's grid.
_IMAGE, _WORKING, _WORKING_IN_GENERATOR, _FIELD = 12, 135, 340, 56
_TORCH_KERNELS = 2.5  # they keep more intermediates
_FEWEST_VOXELS = 500_000  # below this, swapping is the lesser harm


@dataclass(frozen=True)
class Budget:
    gigabytes: float
    working_voxels: int
    field_voxels: int

    @classmethod
    def of(cls, inputs: Inputs, settings: Settings, kernels: Kernels) -> Budget:
        """Unless the settings name an amount, matching stops at `MOST_VOXELS`, which bounds the time."""
        at_hand = settings.memory * 1e9 or 0.9 * memory_at_hand()
        volumes = [part.array for part in vars(inputs).values() if hasattr(part, "array")]
        largest = max(inputs.fixed.array.size, inputs.moving.array.size)
        room = at_hand - _LIBRARIES - sum(volume.nbytes for volume in volumes) - _IMAGE * largest
        if kernels.device.type == "cuda":
            on_the_gpu = torch.cuda.mem_get_info(kernels.device)[0] + torch.cuda.memory_reserved(kernels.device)
            room = min(room, 0.9 * on_the_gpu / _TORCH_KERNELS)
        elif kernels.name == "torch":
            room /= _TORCH_KERNELS
        working = room / (_WORKING_IN_GENERATOR if settings.method == "attgan" and not settings.refine else _WORKING)
        working = working if settings.memory else min(working, MOST_VOXELS)
        return cls(at_hand / 1e9, *(max(int(voxels), _FEWEST_VOXELS) for voxels in (working, room / _FIELD)))

    def field_grid(self, image: Grid) -> Grid:
        """The image's own grid; or every nth voxel of it, on to the first one at or beyond its end."""
        shape, strides = np.array(image.shape), np.ones(3, int)
        while math.prod(coarse := (-((1 - shape) // strides) + 1).tolist()) > self.field_voxels:
            strides[np.argmin(np.where(np.array(coarse) > 2, strides * image.spacing, np.inf).round(4))] += 1
        return image if strides.max() == 1 else Grid(tuple(coarse), image.index_to_world @ np.diag([*strides, 1]))

    def notices(self, fixed: Volume, settings: Settings, working: Grid, coarse_fields: bool) -> list[str]:
        """What the lack of memory changed."""
        lacking = self.working_voxels < MOST_VOXELS and math.prod(working.shape) > 0.8 * self.working_voxels
        changes = ["the transform was saved on a coarser grid than the images have"] * coarse_fields
        if lacking and working.spacing[0] > (usual := working_grid(fixed, settings.finest_spacing).spacing[0]):
            changes.insert(0, f"the images were matched at {working.spacing[0]:.3g} mm instead of {usual:.3g} mm")
        return [f"To fit in {self.gigabytes:.2g} GB of memory, {', and '.join(changes)}."] if changes else []
