"""Images, and stacks of them on one grid, pulled through a chain."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.label_maps import vote_labels
from attgan.images.resample import INTERPOLATIONS, same_grid, warp_volume
from attgan.job import Tick, no_tick
from attgan.transforms.chain import Chain
from attgan.transforms.sampling import sample_mapping

ALL_INTERPOLATIONS = (*INTERPOLATIONS, "label")
_SAMPLE = 2000


def field_grid(chain: Chain) -> Grid | None:
    """The grid of the chain's first warp, if that is a displacement field which leads from the fixed side."""
    is_field = chain.warps and isinstance(chain.warps[0].smooth, Mapping) and not chain.warps[0].backwards
    return chain.domain if is_field else None


def output_grid(chain: Chain) -> Grid | None:
    """`field_grid`, or the image's that a field at the chain's start was made for."""
    grid = field_grid(chain)
    return (chain.warps[0].image_grid or grid) if grid and chain.links[0] is chain.warps[0] else grid


def pull_frames(
    frames: np.ndarray, source: Volume, grid: Grid, chain: Chain, interpolation: str, fill: float, tick: Tick = no_tick
) -> np.ndarray:
    """Frames shaped [count, ...] that each lie as `source` does. The chain is evaluated once for them all."""
    own = field_grid(chain)
    if not chain.warps or (len(chain.warps) == 1 and own and same_grid(own, grid) and chain.warps[0].gaps is None):
        mapping = chain.as_mapping()
    else:
        mapping = sample_mapping(chain, grid, np.eye(4), lambda share: tick(share / 2))
    pulled = np.empty((len(frames), *grid.shape), frames.dtype)
    for place, frame in enumerate(frames):

        def step(share: float, place: int = place) -> None:
            tick((1 + (place + share) / len(frames)) / 2)

        volume = Volume(frame, source.grid, source.name)
        if interpolation == "label":
            pulled[place] = vote_labels(
                volume, warp_volume(volume, grid, mapping, "nearest", fill), mapping, step
            ).array
        else:
            pulled[place] = warp_volume(volume, grid, mapping, interpolation, fill, step).array
    return pulled


def share_left_out(content: Volume, grid: Grid, chain: Chain) -> float:
    """The share of the true voxels of `content` that the chain carries to somewhere outside `grid`."""
    voxels = np.flatnonzero(content.array)
    if not voxels.size:
        return 0.0
    indices = np.unravel_index(np.random.default_rng(0).choice(voxels, _SAMPLE), content.grid.shape)
    points = transform_points(content.grid.index_to_world, np.stack(indices, -1))
    return float(1 - grid.contains(chain.inverted()(points)).mean())
