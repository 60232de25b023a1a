"""Images, and stacks of them on one grid, pulled through a chain."""

from __future__ import annotations

from itertools import takewhile

import numpy as np

from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.label_maps import vote_labels
from attgan.images.resample import INTERPOLATIONS, same_grid, warp_volume
from attgan.job import Tick, no_tick
from attgan.transforms.chain import Chain, Warp
from attgan.transforms.sampling import sample_mapping

ALL_INTERPOLATIONS = (*INTERPOLATIONS, "label")
_SAMPLE = 2000


def field_grid(chain: Chain) -> Grid | None:
    """The grid of the chain's first warp, if that is a displacement field which leads from the fixed side."""
    is_field = chain.warps and isinstance(chain.warps[0].smooth, Mapping) and not chain.warps[0].backwards
    return chain.domain if is_field else None


def output_grid(chain: Chain) -> Grid | None:
    """`field_grid`, or that of the image which its field was made for."""
    if (grid := field_grid(chain)) and (image := chain.warps[0].image_grid):
        return chain.on_the_fixed_side(image)
    return grid


def image_of_a_coarse_field(chain: Chain) -> Grid | None:
    """`output_grid`, if that is finer than the field's own."""
    image, own = output_grid(chain), field_grid(chain)
    return image if image and own and image.is_finer_than(own) else None


def input_grid(chain: Chain) -> Grid | None:
    """That of the image on the moving side, if the chain's last warp knows it."""
    back = chain.inverted()
    if not (back.warps and back.warps[0].backwards and back.warps[0].far_grid):
        return output_grid(back)
    grid = back.warps[0].far_grid()
    after = Chain(tuple(takewhile(lambda link: not isinstance(link, Warp), back.links))).inverted().as_mapping()
    return grid and Grid(grid.shape, after.linear @ grid.index_to_world)


def pull_frames(
    frames: np.ndarray, source: Volume, grid: Grid, chain: Chain, interpolation: str, fill: float, tick: Tick = no_tick
) -> np.ndarray:
    """Frames shaped [count, ...] that each lie as `source` does. The chain is evaluated once for them all."""
    is_covered = any(same_grid(own, grid) for own in (field_grid(chain), image_of_a_coarse_field(chain)) if own)
    if not chain.warps or (len(chain.warps) == 1 and is_covered and chain.warps[0].gaps is None):
        mapping = chain.as_mapping()
    else:
        mapping = sample_mapping(chain, grid, np.eye(4), lambda share: tick(share / 2))

    def pull(place: int) -> np.ndarray:
        def step(share: float) -> None:
            tick((1 + (place + share) / len(frames)) / 2)

        volume = Volume(frames[place], source.grid, source.name)
        if interpolation == "label":
            return vote_labels(volume, warp_volume(volume, grid, mapping, "nearest", fill), mapping, step).array
        return warp_volume(volume, grid, mapping, interpolation, fill, step).array

    if len(frames) == 1:  # spares a copy of what may be a very large image
        return pull(0)[None]
    pulled = np.empty((len(frames), *grid.shape), frames.dtype)
    for place in range(len(frames)):
        pulled[place] = pull(place)
    return pulled


def share_left_out(content: Volume, grid: Grid, chain: Chain) -> float:
    """The share of the true voxels of `content` that the chain carries to somewhere outside `grid`."""
    counts = np.array([np.count_nonzero(plane) for plane in content.array])
    if not counts.any():
        return 0.0
    random = np.random.default_rng(0)
    draws = enumerate(zip(content.array, random.multinomial(_SAMPLE, counts / counts.sum()), strict=True))
    voxels = [number * plane.size + random.choice(np.flatnonzero(plane), count) for number, (plane, count) in draws]
    indices = np.unravel_index(np.concatenate(voxels), content.grid.shape)
    points = transform_points(content.grid.index_to_world, np.stack(indices, -1))
    return float(1 - grid.contains(chain.inverted()(points)).mean())
