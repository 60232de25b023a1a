"""Opens folds by moving as few voxels as little as it can, on any device. `fused.fold_repair` is its twin for the CPU.

Each corner that is too tight moves, with its three neighbours in the cell, along the gradient of its determinant. All
do so at once, so a GPU needs few launches. A cell goes by the flat index of its first voxel, and the displacements at
the corners of cells are held as [component, corner, cell].
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels.bridge import constant
from attgan.kernels.stencils import cross, determinant

OVERSHOOT, MARGIN = 1.5, 0.08  # a corner that is only just opened is closed again by the next one's move
LONGEST_MOVE = 0.5  # voxels
_SWEEPS, _ROUNDS = 400, 4  # the host waits for the device between sweeps, but not between the rounds of one
_PATIENCE = 8  # sweeps, after which a cell is straightened
_NEARLY = 0.15  # above the floor. Such a cell is worked on too, since its neighbours' moves may close it.
_DAMPING = 0.8  # a voxel's moves are added, over this power of their number: the mean is slow, and at 0.5 they diverge
_PIECE_ON_CPU, _PIECE_ON_GPU = 2000, 200_000  # cells; on a CPU they stay in the cache

_CORNERS = np.array(list(np.ndindex(2, 2, 2)))
_SIGNS = 1 - 2 * _CORNERS.T  # [axis, corner], towards the inside of the cell
# [axis, corner, corner]: from the corners' displacements to their differences along the edges that meet at each.
_EDGES = np.array(
    [signs[:, None] * (np.eye(8)[np.arange(8) ^ (4 >> axis)] - np.eye(8)) for axis, signs in enumerate(_SIGNS)]
)
_IN_TURN = [0, 1, 2, 0, 1]  # so that the two axes which follow each one are slices
_PARALLELEPIPED = (1 + _SIGNS.T @ _SIGNS) / 8  # from the corners to those of the nearest one


def nudge_open(
    field: Tensor, least: Tensor, floor: float, moved: Tensor, on_round: Callable[[], None], sweeps: int = _SWEEPS
) -> bool:
    """As `Kernels.nudge_open`. Returns whether it was done before the sweeps ran out."""
    piece = _PIECE_ON_CPU if field.device.type == "cpu" else _PIECE_ON_GPU
    cells = _Cells(field, floor)
    suspects = cells.below_floor(least)
    for _ in range(sweeps):
        lowest = torch.cat([cells.least(some) for some in suspects.split(piece)])
        if not (lowest < floor).any():
            return True
        on_round()
        chosen = (lowest < floor + _NEARLY).nonzero()[:, 0]
        tight = suspects.index_select(0, chosen)
        stuck = cells.count_try(tight, lowest.index_select(0, chosen) < floor)
        pieces = zip(tight.split(piece), stuck.split(piece), strict=True)
        voxels = torch.cat([cells.open(some, is_stuck) for some, is_stuck in pieces])
        moved.view(-1).index_fill_(0, voxels, True)
        suspects = cells.around(voxels)
    return False


class _Cells:
    def __init__(self, field: Tensor, floor: float) -> None:
        device = field.device
        self._steps = field.view(3, -1)
        self._floor = floor
        self._offsets = torch.tensor(np.ravel_multi_index(tuple(_CORNERS.T), field.shape[1:]).tolist()).to(
            device, non_blocking=True
        )[:, None]
        self._tries = torch.zeros(field[0].numel(), dtype=torch.uint8, device=device)
        self._is_cell = torch.zeros_like(field[0], dtype=torch.bool)
        self._is_cell[:-1, :-1, :-1].fill_(True)
        self._edges = constant(_EDGES[_IN_TURN].reshape(-1, 8), device)
        self._identity = constant(np.eye(3)[:, _IN_TURN].repeat(8, 1)[..., None], device)
        self._sharing = constant(np.abs(_EDGES).any(0), device)
        self._signs = constant(_SIGNS[..., None], device)
        self._straightening = constant(_PARALLELEPIPED - np.eye(8), device)

    def below_floor(self, least: Tensor) -> Tensor:
        """Those cells, and their neighbours."""
        first_voxels = functional.pad(least < self._floor, (0, 1) * 3).flatten().nonzero()[:, 0]
        return self.around((first_voxels + self._offsets).flatten())

    def around(self, voxels: Tensor) -> Tensor:
        """The cells that have one of these voxels. The first cell stands in for those beyond the grid."""
        cells = (voxels - self._offsets).flatten().clamp_(min=0)
        return cells.mul_(self._is_cell.view(-1).index_select(0, cells)).int().unique().long()

    def least(self, cells: Tensor) -> Tensor:
        edges = self._edges_at(self._steps, (cells + self._offsets).flatten(), 3)
        return determinant(*edges.unbind(1)).amin(0)

    def count_try(self, cells: Tensor, is_bad: Tensor) -> Tensor:
        """Which of the cells have now used up the patience."""
        tries = self._tries.index_select(0, cells).add_(is_bad)
        self._tries.index_copy_(0, cells, tries % _PATIENCE)
        return tries == _PATIENCE

    def open(self, cells: Tensor, is_stuck: Tensor) -> Tensor:
        """Returns the voxels that moved."""
        voxels, places = (cells + self._offsets).flatten().unique(return_inverse=True)
        before = self._steps.index_select(1, voxels)
        steps = before.clone()
        # Straightening undoes a knot whose corners keep closing each other.
        changes = self._straightening @ steps.index_select(1, places).view(3, 8, -1)
        _blend(steps, places, changes.mul_(is_stuck), is_stuck.float().expand(8, -1), 1)
        for _ in range(_ROUNDS):
            _blend(steps, places, *self._moves(self._edges_at(steps, places)), _DAMPING)
        self._steps.index_copy_(1, voxels, steps)
        return voxels.masked_select((steps != before).any(0))

    def _edges_at(self, steps: Tensor, places: Tensor, axes: int = 5) -> Tensor:
        """[component, axis, corner, cell]"""
        corners = steps.index_select(1, places).view(3, 8, len(places) // 8)
        return (self._edges[: 8 * axes] @ corners).add_(self._identity[:, : 8 * axes]).unflatten(1, (axes, 8))

    def _moves(self, edges: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the moves that each cell asks of its corners, and how many they are."""
        normals = cross(edges[:, 1:4], edges[:, 2:])
        lack = self._floor - (edges[:, 0] * normals[:, 0]).sum(0)
        steepness = normals.square().sum((0, 1)).add_((normals * self._signs).sum(1).square_().sum(0)).add_(1e-9)
        is_tight = (lack > -0.001).float()
        lengths = lack.mul_(OVERSHOOT).add_(MARGIN).div_(steepness).minimum(steepness.rsqrt_().mul_(LONGEST_MOVE))
        return self._edges[:24].T @ normals.mul_(lengths.mul_(is_tight)).view(3, 24, -1), self._sharing @ is_tight


def _blend(steps: Tensor, places: Tensor, moves: Tensor, counts: Tensor, power: float) -> None:
    """Adds each voxel's moves, over a power of their number."""
    totals = steps.new_zeros(steps.shape[1]).index_add_(0, places, counts.flatten()).clamp_(min=1).pow_(-power)
    steps.addcmul_(torch.zeros_like(steps).index_add_(1, places, moves.flatten(1)), totals)
