"""The map of likely error: how far a fresh search moves each patch, as far as the match gains by it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from attgan.geometry import Grid, Mapping, Volume
from attgan.images.blocks import block_grid, block_means, enlarged, smoothed
from attgan.inspection.alignment.block_matching import Matches, match_blocks
from attgan.inspection.alignment.overlay import Overlay

UNTOLD = -1.0  # on the map, where the images hold too little to tell
_CHANCE_GAIN, _LEAST_CHANCE_GAIN = 0.3, 0.07  # of the edges that disagree even after the search
_LEAST_DETAIL = 0.03
_LEAST_AGREEMENT = 0.1


def chance_gain(agreement: float) -> float:
    """The most that a search gains in a place that is right. The less two images agree at best, the more that is."""
    return max(_CHANCE_GAIN * (1 - agreement), _LEAST_CHANCE_GAIN)


def mean_agreement(agreements: np.ndarray, matches: Matches, compared: np.ndarray) -> float:
    weights = matches.detail * compared
    return float((agreements * weights).sum() / (weights.sum() + 1e-9))


@dataclass(frozen=True, eq=False)
class LikelyError:
    """Arrays on the `grid` of the search's cells."""

    grid: Grid
    matches: Matches
    anatomy: np.ndarray  # the share of each cell that is fixed anatomy
    compared: np.ndarray  # whether most of it is anatomy that both images show
    gain: np.ndarray  # in edge agreement, from 0 to 1
    millimetres: np.ndarray

    @classmethod
    def of(cls, overlay: Overlay, forward: Mapping) -> LikelyError:
        warped = overlay.warped(forward)
        matches = match_blocks(overlay.fixed, warped, overlay.grid.spacing)
        compared = block_means(overlay.anatomy & np.isfinite(overlay.fixed + warped), matches.cell) > 0.5

        def around(values: np.ndarray) -> np.ndarray:
            return smoothed(values * compared, matches.axes * 2, zero_beyond=True)

        # Skin, the couch and the edge of a view can slide onto any other outline, so a gain there counts for less.
        depth = around(np.ones(compared.shape, np.float32))
        gain = around(matches.after - matches.before).clip(0, 1) * depth**2 * compared
        sureness = gain**3 / (gain**3 + chance_gain(mean_agreement(matches.after, matches, compared)) ** 3)
        millimetres = np.linalg.norm(matches.shifts, axis=0) * sureness
        anatomy = block_means(overlay.anatomy, matches.cell)
        return cls(block_grid(overlay.grid, matches.cell), matches, anatomy, compared, gain, millimetres)

    @property
    def told(self) -> np.ndarray:
        """Where both images have detail, and it matches at some shift."""
        matches = self.matches
        agreement = np.maximum(matches.before, matches.after)
        return self.compared & (matches.detail > _LEAST_DETAIL) & (smoothed(agreement, matches.axes) > _LEAST_AGREEMENT)

    def as_map(self, overlay: Overlay) -> Volume:
        """On the overlay's grid: mm in the anatomy or `UNTOLD`, and 0 around it."""
        cell, shape = self.matches.cell, overlay.grid.shape
        values = enlarged(self.millimetres, cell, shape)
        told, compared = (enlarged(it.astype(np.float32), cell, shape) for it in (self.told, self.compared))
        values[told <= compared / 2] = UNTOLD
        shown = overlay.anatomy | (compared > 0.25)  # dark tissue, as in a lung, leaves gaps in the anatomy
        return Volume(np.where(shown, values, np.float32(0)), overlay.grid, "Likely error")
