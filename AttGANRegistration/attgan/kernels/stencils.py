"""What the torch kernels are built from: a voxel's neighbours, and the values between voxels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels.bridge import constant


def framed(stack: Tensor, reach: Sequence[int]) -> Tensor:
    """With so many zeros at both ends of each axis."""
    return functional.pad(stack, [width for width in reversed(reach) for _ in range(2)])


def shifted(stack: Tensor, reach: Sequence[int]) -> Tensor:
    """A view [channel, *shift, *shape] of what lies up to `reach` voxels away along each axis. Beyond it is 0."""
    a, b, c = stack.shape[1:]
    return framed(stack, reach).unfold(1, a, 1).unfold(2, b, 1).unfold(3, c, 1)


def interpolate(stack: Tensor, positions: Tensor) -> Tensor:
    """On a CPU, torch gives each image of a batch only one thread. So the points are dealt out over a batch."""
    batch = torch.get_num_threads() if stack.device.type == "cpu" else 1
    count = positions[0].numel()
    sizes = np.array(stack.shape[:0:-1])[:, None]
    scales, offsets = constant(np.array([2 / sizes, 1 / sizes - 1]), stack.device)
    places = positions.flatten(1).flip(0).mul_(scales).add_(offsets).contiguous()
    if count % batch:
        places = functional.pad(places, (0, -count % batch))
    grid = places.view(3, batch, 1, 1, -1).movedim(0, -1)
    found = functional.grid_sample(stack.expand(batch, *stack.shape), grid, padding_mode="border", align_corners=False)
    return found.transpose(0, 1).flatten(1)[:, :count].reshape(len(stack), *positions.shape[1:]).contiguous()


def along_axes(values: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    """Multiply the last axes of `values`, each by its matrix."""
    # An axis that shrinks goes first, and one that grows goes last.
    for axis in sorted(range(-len(matrices), 0), key=lambda axis: matrices[axis].shape[0] / matrices[axis].shape[1]):
        if axis == -1:
            values = values @ matrices[axis].T
        else:
            rest = values.shape[axis + 1 :]
            values = torch.matmul(matrices[axis], values.flatten(axis + 1)).unflatten(-1, rest)
    return values


def cross(a: Tensor, b: Tensor) -> Tensor:
    """Along the first axis. A CPU takes several times as long over torch's own, which a GPU does in one launch."""
    return torch.stack(_crossed(a, b)) if a.device.type == "cpu" else torch.linalg.cross(a, b, dim=0)


def _crossed(a: Tensor, b: Tensor) -> list[Tensor]:
    return [(a[i - 2] * b[i - 1]).addcmul_(a[i - 1], b[i - 2], value=-1) for i in range(3)]


def determinant(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    if a.device.type != "cpu":
        return (a * cross(b, c)).sum(0)
    x, y, z = _crossed(b, c)
    return (a[0] * x).addcmul_(a[1], y).addcmul_(a[2], z)
