"""Training scans: brought into one space once, then drawn as random pairs on one grid."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.intensity import intensity_range, scale_intensities
from attgan.job import no_tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor
from attgan.methods.affine import align_affine, align_rigid
from attgan.methods.estimate import Estimate
from attgan.methods.grids import cubic_grid, working_grid
from attgan.methods.pair import Pair
from attgan.methods.resampling import reduce_image, resample_labels
from attgan.training import augment

_STRIPPED_SHARE = 0.85
_SWOLLEN_SHARE = 0.25
_MOST_VOXELS = 1_500_000


@dataclass(frozen=True, eq=False)
class Scan:
    """`image` and `mask` lie on `grid`; `linear` takes the common space to this scan."""

    image: Tensor
    mask: Tensor | None
    grid: Grid
    linear: np.ndarray


class ScanSet:
    """Scans aligned to the first. A label map only tells where the anatomy is; its values are never used."""

    def __init__(self, volumes: Iterable[tuple[Volume, Volume | None]], spacing: float, kernels: Kernels) -> None:
        self.kernels, self.scans = kernels, list[Scan]()
        reference = None
        for image, labels in volumes:
            inside = None if labels is None else resample_labels(labels, image.grid, kernels).array != 0
            stripped = image if inside is None else _strip(image, inside)
            limits = intensity_range(stripped)  # a whole head is drawn on the scale that suits its brain
            scaled, anatomy = scale_intensities(image, limits), scale_intensities(stripped, limits)
            if reference is None:
                reference, self.grid = anatomy, _common_grid(anatomy, spacing)
            pair = Pair.from_volumes(reference, anatomy, self.grid, kernels)
            linear = align_affine(pair, align_rigid(pair, Estimate(np.eye(4)), no_tick, finish=False), no_tick).linear
            grid = cubic_grid(image.grid, spacing)
            reduced = [
                reduce_image(to_tensor(array, kernels.device), image.grid, grid, kernels)
                for array in ([np.nan_to_num(scaled.array), *([] if inside is None else [inside])])
            ]
            self.scans.append(Scan(reduced[0], None if inside is None else reduced[1], grid, linear))

    def plain(self, index: int) -> Tensor:
        """A scan on the common grid, stripped if it has a mask."""
        scan = self.scans[index]
        image = scan.image if scan.mask is None else scan.image * scan.mask
        return self.kernels.resample(image[None], self.grid.shape, self.grid.index_to_index(scan.grid, scan.linear))[0]

    def draw_pair(self, count: int, random: np.random.Generator) -> Tensor:
        """Two of the first `count` scans, each in a pose and shape of its own."""
        strip, widen, mirror = random.random(3) < (_STRIPPED_SHARE, 0.3, 0.5)
        images, kernels = [], self.kernels
        for index in random.choice(count, 2, replace=False):
            scan = self.scans[index]
            image, field = scan.image, kernels.zero_field(self.grid.shape)
            if scan.mask is not None and strip:
                image = image * (augment.widen_mask(scan.mask, kernels) if widen else scan.mask)
            if scan.mask is not None and random.random() < _SWOLLEN_SHARE:
                field = augment.swelling(self.plain(index), random, kernels)
            linear = scan.linear @ augment.random_pose(self.grid, random)
            images.append(kernels.warp(image, field, self.grid.index_to_index(scan.grid, linear)))
        return torch.stack(images).flip(3) if mirror else torch.stack(images)


def _strip(image: Volume, inside: np.ndarray) -> Volume:
    return Volume(
        np.where(inside, image.array, intensity_range(image)[0]), image.grid, f"{image.name} within its labels"
    )


def _common_grid(reference: Volume, spacing: float) -> Grid:
    grid = working_grid(reference, spacing, margin=3)
    if min(grid.shape) < 16 or np.prod(grid.shape) > _MOST_VOXELS:
        raise InputError(
            f"at a spacing of {spacing:g} mm the first scan is {' x '.join(map(str, grid.shape[::-1]))} voxels; "
            f"training needs 16 or more along each axis and at most {_MOST_VOXELS:,} in all, so change the spacing"
        )
    return grid
