"""Training scans: brought into one space once, then drawn as random pairs on one grid."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from attgan.errors import InputError
from attgan.geometry import Grid, Volume, transform_points
from attgan.images.intensity import intensity_range, scale_intensities
from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.grids import cubic_grid, working_grid
from attgan.methods.linear.align import LinearFit
from attgan.methods.perceptual.features import can_perceive, half_grid
from attgan.methods.perceptual.network import SPACING, load_perception
from attgan.methods.pyramid import Pyramid
from attgan.methods.resampling import reduce_image, resample_labels
from attgan.pipeline.decisions.t1_brain import shows_brain
from attgan.training import augment
from attgan.training.cache import Arrays, Source, cached
from attgan.training.sample import Sample

LabelledScan = tuple[Volume, Volume | None]

_STRIPPED_SHARE = 0.75
_SWOLLEN_SHARE = 0.25
_MOST_VOXELS = 1_500_000
_MARGIN = 4  # voxels


@dataclass(frozen=True, eq=False)
class Scan:
    """`image` and `mask` lie on `grid`; `linear` takes the common space to this scan. `features` lie in that space."""

    image: Tensor
    mask: Tensor | None
    grid: Grid
    linear: np.ndarray
    features: Tensor | None


class ScanSet:
    """Scans aligned to the first. A label map only tells where the anatomy is; its values are never used."""

    def __init__(
        self, sources: Sequence[Source[LabelledScan]], spacing: float, kernels: Kernels, cache: Path | None, tick: Tick
    ) -> None:
        if len(sources) < 2:
            raise InputError("training needs at least two scans")
        self.kernels = kernels
        self.scans = list[Scan]()
        self._reference = _scaled(*sources[0].read(), kernels)[1]
        self.grid = _common_grid(self._reference, spacing)
        self._perception, self._perceived_grid = load_perception(3, kernels.device), cubic_grid(self.grid, SPACING)
        for source in sources:
            tick(len(self.scans) / len(sources))
            arrays = cached(cache, (source.key, sources[0].key, spacing), partial(self._prepare, source))
            image, mask, features = (
                to_tensor(arrays[name], kernels.device) if name in arrays else None
                for name in ("image", "mask", "features")
            )
            assert image is not None
            self.scans.append(
                Scan(image, mask, Grid(arrays["image"].shape, arrays["grid"]), arrays["linear"], features)
            )
        # One odd scan among brains does no harm, but the features of another anatomy mean nothing.
        brains = [scan.features is not None and shows_brain(scan.features) for scan in self.scans]
        self.perceived = bool(np.mean(brains) > 0.5)

    def plain_pairs(self, first: int) -> Iterator[Sample]:
        """Neighbours, from the scan `first` on, stripped if they have masks."""
        for pair in zip(self.scans[first::2], self.scans[first + 1 :: 2], strict=False):
            yield self._sample([self._plain(scan) for scan in pair], [scan.features for scan in pair])

    def draw_pair(self, count: int, random: np.random.Generator) -> Sample:
        """Two of the first `count` scans, each in a pose and shape of its own."""
        strip, widen, mirror = random.random(3) < (_STRIPPED_SHARE, 0.3, 0.5)
        images = []
        features = []
        kernels = self.kernels
        coarse = half_grid(self._perceived_grid)
        for index in random.choice(count, 2, replace=False):
            scan = self.scans[index]
            image = scan.image
            field = augment.random_bend(self.grid, random, kernels)
            if scan.mask is not None and strip:
                image = image * (augment.widen_mask(scan.mask, kernels) if widen else scan.mask)
            if scan.mask is not None and random.random() < _SWOLLEN_SHARE:
                field = kernels.compose(augment.swelling(self._plain(scan), random, kernels), field)
            pose = augment.random_pose(self.grid, random)
            warped = kernels.warp(image, field, self.grid.index_to_index(scan.grid, scan.linear @ pose))
            images.append(warped.flip(2) if mirror else warped)
            if scan.features is not None:
                steps = Estimate(pose, field, self.grid).field_on(coarse, kernels)
                features.append(kernels.sample(scan.features, steps, coarse.index_to_index(coarse, pose)))
                if mirror:
                    features[-1] = kernels.resample(features[-1], coarse.shape, _mirror(coarse, self.grid))
        return self._sample(images, features)

    def _sample(self, images: list[Tensor], features: Sequence[Tensor | None]) -> Sample:
        stacked = torch.stack([it for it in features if it is not None]) if self.perceived else None
        return Sample(torch.stack(images), self.grid, stacked, half_grid(self._perceived_grid))

    def _plain(self, scan: Scan, grid: Grid | None = None) -> Tensor:
        image = scan.image if scan.mask is None else scan.image * scan.mask
        grid = grid or self.grid
        return self.kernels.resample(image[None], grid.shape, grid.index_to_index(scan.grid, scan.linear))[0]

    def _prepare(self, source: Source[LabelledScan]) -> Arrays:
        kernels = self.kernels
        scaled, anatomy, inside = _scaled(*source.read(), kernels)
        pair = Pyramid.from_volumes(self._reference, anatomy, self.grid, kernels)
        fit = LinearFit(pair, np.eye(4))
        linear = fit.affine(fit.upright()).linear
        grid = _part_seen(cubic_grid(scaled.grid, self.grid.spacing[0]), self.grid, linear)
        image, mask = (
            None if array is None else reduce_image(to_tensor(array, kernels.device), scaled.grid, grid, kernels)
            for array in (np.nan_to_num(scaled.array), inside)
        )
        assert image is not None
        scan = Scan(image, mask, grid, linear, None)
        features = None
        if can_perceive(self.grid):
            features = self._perception.describe(self._plain(scan, self._perceived_grid))[1]
        tensors = {"image": image, "mask": mask, "features": features}
        halves = {name: to_array(tensor).astype(np.float16) for name, tensor in tensors.items() if tensor is not None}
        return {**halves, "grid": grid.index_to_world, "linear": linear}


def _scaled(image: Volume, labels: Volume | None, kernels: Kernels) -> tuple[Volume, Volume, np.ndarray | None]:
    """The whole image, the part of it within its labels, and where that is."""
    if labels is None:
        return (scaled := scale_intensities(image)), scaled, None
    inside = resample_labels(labels, image.grid, kernels).array != 0
    within = np.where(inside, image.array, intensity_range(image)[0])
    stripped = Volume(within, image.grid, f"{image.name} within its labels")
    limits = intensity_range(stripped)  # a whole head is drawn on the scale that suits its brain
    return scale_intensities(image, limits), scale_intensities(stripped, limits), inside


def _part_seen(grid: Grid, common: Grid, linear: np.ndarray) -> Grid:
    corners = np.array(list(itertools.product(*((0, size - 1) for size in common.shape))))
    reached = transform_points(common.index_to_index(grid, linear), corners)
    shape = np.array(grid.shape)
    start = (reached.min(0) - _MARGIN).astype(int).clip(0, shape - 1)
    return grid.part(start, (reached.max(0) + _MARGIN + 1).astype(int).clip(start + 1, shape))


def _mirror(grid: Grid, about: Grid) -> np.ndarray:
    """The flip of the last axis of `about`, in the indices of `grid`."""
    flip = np.diag([1.0, 1, -1, 1])
    flip[2, 3] = about.shape[2] - 1
    return about.index_to_index(grid) @ flip @ grid.index_to_index(about)


def _common_grid(reference: Volume, spacing: float) -> Grid:
    grid = working_grid(reference, spacing, margin=3)
    if min(grid.shape) < 16 or np.prod(grid.shape) > _MOST_VOXELS:
        raise InputError(
            f"at a spacing of {spacing:g} mm the first scan is {' x '.join(map(str, grid.shape[::-1]))} voxels; "
            f"training needs 16 or more along each axis and at most {_MOST_VOXELS:,} in all, so change the spacing"
        )
    return grid
