"""Training cines, for the 2D networks: a pair is one slice at two moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.images.cine import Cine
from attgan.images.intensity import scale_intensities
from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.gan.inference import on_slices, slices_grid
from attgan.training import augment
from attgan.training.cache import Arrays, Source, cached
from attgan.training.recipe import Recipe
from attgan.training.sample import Sample

_SIZE = 96  # pixels across the part of a slice that makes a pair
_NARROWEST = 16


class SliceSet:
    def __init__(
        self, sources: Sequence[Source[Cine]], recipe: Recipe, kernels: Kernels, cache: Path | None, tick: Tick
    ) -> None:
        spacing = recipe.spacing
        self.kernels = kernels
        self.grid = Grid((1, _SIZE, _SIZE), np.diag([spacing, spacing, spacing, 1]))
        self.scans = list[Tensor]()
        self._centres = list[np.ndarray]()
        for source in sources:
            tick(len(self.scans) / len(sources))
            frames = cached(cache, (source.key, spacing), partial(self._prepare, source))["frames"].astype(np.float32)
            self.scans.append(to_tensor(frames, kernels.device))
            self._centres.append(_centre_of_motion(frames))

    def plain_pairs(self, first: int) -> Iterator[Sample]:
        """The middle slice of each cine from `first` on, at the start and the middle of its cycle."""
        for frames, centre in zip(self.scans[first:], self._centres[first:], strict=True):
            yield self._sample(frames[[0, len(frames) // 2], frames.shape[1] // 2], centre, np.eye(2))

    def draw_pair(self, count: int, random: np.random.Generator) -> Sample:
        """Turned, mirrored, scaled and shifted, both frames alike."""
        frames = self.scans[index := random.integers(count)]
        centre = self._centres[index]
        moments = random.choice(len(frames), 2, replace=False).tolist()
        angle = random.uniform(0, 2 * np.pi)
        size = np.exp(random.normal(0, 0.1))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (1, random.choice((-1, 1)))
        pair = frames[moments, int(random.integers(frames.shape[1]))]
        return self._sample(pair, centre + random.normal(0, _SIZE / 8, 2), size * turn, random)

    def _sample(
        self, pair: Tensor, centre: np.ndarray, axes: np.ndarray, random: np.random.Generator | None = None
    ) -> Sample:
        matrix = np.eye(4)
        kernels = self.kernels
        matrix[1:3, 1:3], matrix[1:3, 3] = axes, centre - axes.sum(1) * (_SIZE - 1) / 2
        bend = augment.random_bend(self.grid, random, kernels) if random else kernels.zero_field(self.grid.shape)
        return Sample(kernels.sample(pair[:, None].contiguous(), bend, matrix), self.grid)

    def _prepare(self, source: Source[Cine]) -> Arrays:
        cine = source.read()
        grid = slices_grid(cine.grid, self.grid.spacing[1], cine.name)
        if min(grid.shape[1:]) < _NARROWEST:
            raise InputError(f"{cine.name} is under {_NARROWEST} pixels wide at this spacing; choose a smaller one")
        frames = [on_slices(scale_intensities(cine.frame(number)), grid, self.kernels) for number in range(len(cine))]
        return {"frames": to_array(torch.stack(frames)).astype(np.float16)}


def _centre_of_motion(frames: np.ndarray) -> np.ndarray:
    """Most of a slice stands still, and would teach nothing."""
    motion = frames.var(0).mean(0) ** 2 + 1e-20
    return np.indices(motion.shape).reshape(2, -1) @ motion.ravel() / motion.sum()
