"""Training scans: brought into one space once, then drawn as random pairs on one grid."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache as cache_results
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
from attgan.methods.grids import cubic_grid, working_grid
from attgan.methods.linear.align import LinearFit
from attgan.methods.perceptual.features import can_perceive
from attgan.methods.perceptual.network import SPACING, load_perception
from attgan.methods.perceptual.tissue_maps import Brightness
from attgan.methods.pyramid import Pyramid
from attgan.methods.resampling import reduce_image, resample_labels
from attgan.pipeline.decisions.brains import shows_brain
from attgan.training import augment
from attgan.training.cache import Arrays, Source, cached
from attgan.training.objectives import precision
from attgan.training.recipe import Recipe
from attgan.training.sample import Sample
from attgan.training.views import View

LabelledScan = tuple[Volume, Volume | None]

_STRIPPED_SHARE = 0.7
_SWOLLEN_SHARE, _WASTED_SHARE, _FAR_BENT_SHARE = 0.25, 0.3, 0.3
_FAR_BEND = 0.045
_ONE_SCAN_SHARE = 0.2  # of the rounds, which are then shorter
_FLUID = 0.4  # of grey matter's brightness, in T1
_MOST_VOXELS = 1_500_000
_MARGIN = 4  # voxels
_VIEWS, _PAIRS = 8, 26  # in a round; a view takes longer to make than a pair to learn from
_CODE_LENGTH = 8
_LABEL_WEIGHTS = (0.1, 4)  # the least and the most, beside a label of the median size


@dataclass(frozen=True, eq=False)
class Scan:
    """All lies on `grid`, and `linear` takes the common space to it. Only a T1 brain has `ageing`."""

    grid: Grid
    linear: np.ndarray
    image: Tensor
    mask: Tensor | None = None
    labels: Tensor | None = None
    is_brain: bool = False
    ageing: Tensor | None = None  # its ventricles, its cortex and that one's depth


class ScanSet:
    """Scans aligned to the first. Unless the recipe weighs labels, a map of them only tells where the anatomy is."""

    def __init__(
        self, sources: Sequence[Source[LabelledScan]], recipe: Recipe, kernels: Kernels, cache: Path | None, tick: Tick
    ) -> None:
        if len(sources) < 2:
            raise InputError("training needs at least two scans")
        self.recipe = recipe
        self.kernels = kernels
        self.scans = list[Scan]()
        self._reference = _scaled(*sources[0].read(), kernels)[1]
        self.grid = _common_grid(self._reference, recipe.spacing)
        self._perception = load_perception(3, kernels.device)
        for source in sources:
            tick(len(self.scans) / len(sources))
            key = (source.key, sources[0].key, recipe.spacing, bool(recipe.label_weight))
            arrays = cached(cache, key, partial(self._prepare, source))
            grid, linear = Grid(arrays["image"].shape, arrays["grid"]), arrays["linear"]
            image, mask, labels, ageing = (
                to_tensor(arrays[name], kernels.device) if name in arrays else None
                for name in ("image", "mask", "labels", "ageing")
            )
            assert image is not None
            self.scans.append(Scan(grid, linear, image, mask, labels, bool(arrays["is_brain"]), ageing))
        if recipe.label_weight and sum(scan.labels is not None for scan in self.scans) < 2:
            raise InputError("a label weight needs at least two scans with labels")
        # One odd scan among brains does no harm, but the classes of another anatomy mean nothing.
        self.perceived = bool(np.mean([scan.is_brain for scan in self.scans]) > 0.5)
        self._round = iter(list[Sample]())

    def plain_pairs(self, first: int) -> Iterator[Sample]:
        """Neighbours, from the scan `first` on, stripped if they have masks."""
        for pair in zip(self.scans[first::2], self.scans[first + 1 :: 2], strict=False):
            yield self._sample(*(self._view(self._plain(scan, self.grid)) for scan in pair))

    def draw_pair(self, count: int, random: np.random.Generator) -> Sample:
        """Two of the first `count` scans, each in a pose and shape of its own."""
        while (sample := next(self._round, None)) is None:
            self._round = self._draw_round(count, np.random.default_rng(random.integers(2**63)))
        return sample

    def _draw_round(self, count: int, random: np.random.Generator) -> Iterator[Sample]:
        strip, widen, mirror = random.random(3) < (_STRIPPED_SHARE, 0.3, 0.5)
        scans = [self.scans[index] for index in random.permutation(count)[:_VIEWS]]
        if random.random() < _ONE_SCAN_SHARE:  # or it would never learn that a match can be exact
            scans = [replace(scans[0]) for _ in scans[:5]]
        codes = _label_codes(scans, random)
        flip = np.eye(4)
        if mirror:
            flip[2, 2:] = -1, self.grid.shape[2] - 1
        kernels = self.kernels

        @cache_results
        def view(scan: Scan) -> View:
            image = scan.image
            if scan.mask is not None and strip:
                image = image * (augment.widen_mask(scan.mask, kernels) if widen else scan.mask)
            pose = augment.random_pose(self.grid, random)
            matrix = self.grid.index_to_index(scan.grid, scan.linear @ pose) @ flip
            bend = _FAR_BEND if random.random() < _FAR_BENT_SHARE else augment.GENTLE_BEND
            field = augment.random_bend(self.grid, random, kernels, bend)
            labels = codes.get(scan)
            if scan.ageing is not None and random.random() < _SWOLLEN_SHARE:
                ventricles = kernels.resample(scan.ageing[:1], self.grid.shape, matrix)[0]
                field = kernels.compose(augment.swelling(ventricles, random, kernels), field)
            if scan.ageing is not None and random.random() < _WASTED_SHARE:
                lost = augment.atrophy(scan.ageing[1], scan.ageing[2], random, kernels)
                image = image.lerp(image * _FLUID, lost)
                labels = None if labels is None else labels * (1 - lost)
            labels = None if labels is None else kernels.sample(labels, field, matrix)
            return self._view(kernels.warp(image, field, matrix), labels, random)

        pairs = list(itertools.combinations(scans, 2))
        for index in random.permutation(len(pairs))[:_PAIRS]:
            yield self._sample(*map(view, pairs[index]))

    def _view(self, image: Tensor, labels: Tensor | None = None, random: np.random.Generator | None = None) -> View:
        return View(image, self.grid, self.kernels, self._shares if self.perceived else None, labels, random)

    def _sample(self, *views: View) -> Sample:
        return Sample(torch.stack([view.image for view in views]), self.grid, views)

    def _shares(self, image: Tensor) -> Tensor:
        with precision(self.recipe, image.device):
            return self._perception.shares(image)

    def _plain(self, scan: Scan, grid: Grid) -> Tensor:
        image = scan.image if scan.mask is None else scan.image * scan.mask
        return self.kernels.resample(image[None], grid.shape, grid.index_to_index(scan.grid, scan.linear))[0]

    def _prepare(self, source: Source[LabelledScan]) -> Arrays:
        kernels = self.kernels
        volume, labels = source.read()
        scaled, anatomy, inside = _scaled(volume, labels, kernels)
        pair = Pyramid.from_volumes(self._reference, anatomy, self.grid, kernels)
        fit = LinearFit(pair, np.eye(4))
        linear = fit.affine(fit.upright()).linear
        grid = _part_seen(cubic_grid(scaled.grid, self.grid.spacing[0]), self.grid, linear)
        tensors = {
            name: reduce_image(to_tensor(array, kernels.device), scaled.grid, grid, kernels)
            for name, array in (("image", np.nan_to_num(scaled.array)), ("mask", inside))
            if array is not None
        }
        is_brain = False
        if can_perceive(self.grid):
            seen = cubic_grid(self.grid, SPACING)
            plain = self._plain(Scan(grid, linear, tensors["image"], tensors.get("mask")), seen)
            is_brain = shows_brain(shares := self._shares(plain))
            if is_brain and Brightness.measure(plain, shares, seen, kernels).is_t1:
                stack = augment.ageing_maps(shares, kernels)
                tensors["ageing"] = kernels.resample(
                    stack, grid.shape, grid.index_to_index(seen, np.linalg.inv(linear))
                )
        arrays = {name: to_array(tensor).astype(np.float16) for name, tensor in tensors.items()}
        if labels and self.recipe.label_weight:
            arrays["labels"] = resample_labels(labels, grid, kernels).array
        return {**arrays, "grid": grid.index_to_world, "linear": linear, "is_brain": np.array(is_brain)}


def _label_codes(scans: Sequence[Scan], random: np.random.Generator) -> dict[Scan, Tensor]:
    """Each label as a random vector, longer for a smaller one. Their squared difference then follows the mean Dice."""
    labelled = {scan: scan.labels for scan in scans if scan.labels is not None}
    if not labelled:
        return {}
    values, sizes = np.unique(
        np.concatenate([to_array(it).ravel()[::5] for it in labelled.values()]), return_counts=True
    )
    codes = random.standard_normal((_CODE_LENGTH, len(values)))
    codes *= np.sqrt((np.median(sizes) / sizes).clip(*_LABEL_WEIGHTS)) * (values != 0) / np.linalg.norm(codes, axis=0)
    device = scans[0].image.device
    table, bounds = to_tensor(codes, device), to_tensor(np.append(values[:-1], np.inf), device)
    return {scan: table[:, torch.bucketize(labels, bounds)] for scan, labels in labelled.items()}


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


def _common_grid(reference: Volume, spacing: float) -> Grid:
    grid = working_grid(reference, spacing, margin=3)
    if min(grid.shape) < 16 or np.prod(grid.shape) > _MOST_VOXELS:
        raise InputError(
            f"at a spacing of {spacing:g} mm the first scan is {' x '.join(map(str, grid.shape[::-1]))} voxels; "
            f"training needs 16 or more along each axis and at most {_MOST_VOXELS:,} in all, so change the spacing"
        )
    return grid
