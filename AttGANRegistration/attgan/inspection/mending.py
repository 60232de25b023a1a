"""A fold-free copy of any mapping, changed only around its folds."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from attgan.geometry import Field, Mapping
from attgan.images.resample import slabs
from attgan.inspection.figures import RepairFigures
from attgan.inspection.folds import cell_grid, field_trend, find_folds
from attgan.inspection.progress import stage
from attgan.job import Progress, Tick, no_progress
from attgan.transforms.fold_repair import SAFE_JACOBIAN, gaussian_blur, repair_folds
from attgan.transforms.jacobian import least_determinant
from attgan.transforms.sampling import check_mapping, sample_mapping

_NEARLY_FLAT = 1e-3  # rounding could fold a cell this thin, so it is opened too


@dataclass(frozen=True, eq=False)
class Repaired:
    forward: Mapping  # on the same grid, with the same linear part
    figures: RepairFigures


def mend(forward: Mapping, progress: Progress = no_progress) -> Repaired:
    """A mapping without folds is returned as it is. Distances moved are in the moving image."""
    check_mapping(forward)
    folds = find_folds(forward, stage(progress, "Looking for folds", 0, 0.1))
    mended = forward
    left = None
    moves = np.zeros(0)
    if folds and (field := forward.field):
        steps = _unfolded(field, stage(progress, "Repairing folds", 0.1, 0.9))
        mended = Mapping(forward.linear, Field(steps, field.grid))
        moved = (steps != field.steps).any(0)
        moves = np.linalg.norm(forward.linear[:3, :3] @ field.grid.axes @ (steps - field.steps)[:, moved], axis=0)
        left = find_folds(mended, stage(progress, "Checking the repair", 0.9, 1))
    progress("Checking the repair", 1.0)
    figures: RepairFigures = {
        "folded_cells_before": len(folds.cells) if folds else 0,
        "folded_cells_after": len(left.cells) if left else 0,
        "moved_voxels": moves.size,
        "mean_move_mm": float(moves.sum() / max(moves.size, 1)),
        "max_move_mm": float(moves.max(initial=0)),
    }
    return Repaired(mended, figures)


def _unfolded(field: Field, tick: Tick) -> np.ndarray:
    # Repair pulls a field towards no change, which would undo a turn or a mirror that is baked into it.
    grid = field.grid
    trend = field_trend(field)
    rest = sample_mapping(Mapping(np.eye(4), field), grid, trend, lambda share: tick(0.1 * share)).field
    assert rest is not None
    rounds = itertools.count()
    reached = 0.1

    # Both work in parts, so that a large field can be cancelled at any moment.
    def check(steps: np.ndarray) -> np.ndarray:
        cells = cell_grid(grid.part(np.zeros(3, int), np.array(steps.shape[1:])))
        parts = slabs(cells, lambda _: tick(reached))
        return np.concatenate([least_determinant(steps[:, rows.start : rows.stop + 1]) for rows, _ in parts])

    def blur(stack: np.ndarray, sigma: float) -> np.ndarray:
        blurred = np.empty_like(stack)
        for number, part in enumerate(stack):
            tick(reached)
            blurred[number] = gaussian_blur(part[None], sigma)[0]
        return blurred

    def on_round() -> None:
        nonlocal reached
        reached = 1 - 0.9 / (1 + next(rounds) / 50)  # how many there will be is not known
        tick(reached)

    # A cell that is squeezed but not folded need only stay open, so nothing moves far from a fold.
    least = check(rest.steps)
    floor = np.where(least > _NEARLY_FLAT, np.minimum(least / 2, SAFE_JACOBIAN), np.float32(SAFE_JACOBIAN))
    change = repair_folds(rest.steps, check, blur, on_round, floor) - rest.steps
    steps = field.steps.copy()
    moved = change.any(0)
    steps[:, moved] += grid.index_to_index(grid, trend)[:3, :3] @ change[:, moved]
    return steps
