"""The modality-independent neighbourhood descriptor (Heinrich et al., 2012 and 2013): shape, whatever the contrast."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

_NOISE = 0.015**2  # squared differences this small, of intensities in 0..1, describe nothing


def describe(image: Tensor) -> Tensor:
    """How alike a voxel's neighbours are along each of the six diagonals between them, from 0 to 1.

    The papers compare patches. Single voxels keep more detail, and the smoothing of the force does the averaging.
    """
    padded = functional.pad(image[None, None], (1,) * 6, "replicate")[0, 0]

    def neighbour(axis: int, step: int) -> Tensor:
        starts = [1 + step * (axis == other) for other in range(3)]
        return padded[tuple(slice(start, start + size) for start, size in zip(starts, image.shape, strict=True))]

    pairs = [(neighbour(axis, step), neighbour((axis + 1) % 3, 1)) for axis in range(3) for step in (1, -1)]
    distances = image.new_empty(len(pairs), *image.shape)
    for distance, (first, second) in zip(distances, pairs, strict=True):
        torch.sub(first, second, out=distance).square_()
    distances -= distances.amin(0)
    return distances.div_(distances.mean(0).add_(_NOISE).neg_()).exp_()
