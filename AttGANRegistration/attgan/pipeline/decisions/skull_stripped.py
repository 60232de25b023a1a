"""A stripped brain against a whole head: finds the brain in the head, and keeps the match to it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.resample import warp_volume
from attgan.job import SIDES, Inputs
from attgan.kernels import Kernels
from attgan.methods.grids import voxel_size, working_grid
from attgan.methods.linear.starts import taking
from attgan.methods.pyramid import Pyramid
from attgan.pipeline.decisions.metric import align
from attgan.settings import Settings

_SAMPLES = 48  # voxels along the longest side, to weigh an image
_LARGER = 1.5  # the whole's anatomy, in times the part's
_LEFT_OVER = 0.25  # of the whole's anatomy lies beyond the part
_RIM, _LEEWAY = 0.015, 0.045  # as shares of the part's width: about 2 and 6 mm on a brain
_ANATOMY, _BLANK = 0.1, 0.01  # how far they differ from the background, in 0..1


class Stripping(NamedTuple):
    side: str  # of the image that is cut out
    inputs: Inputs | None  # with its mask and a start; None if its place in the other was not found


def find_stripped(
    inputs: Inputs, scaled: tuple[Volume, Volume], settings: Settings, kernels: Kernels, trusted: bool
) -> Stripping | None:
    """None unless one image is cut out and the other shows far more."""
    samples = [_thinned(volume) for volume in scaled]
    anatomies = [_anatomy(sample.array) for sample in samples]
    sizes = [it.sum() * abs(np.linalg.det(sample.grid.axes)) for it, sample in zip(anatomies, samples, strict=True)]
    side = int(sizes[1] < sizes[0])
    if sizes[1 - side] < _LARGER * sizes[side] or not is_cut_out(samples[side].array):
        return None
    inside = samples[side].array[ndimage.binary_erosion(anatomies[side], iterations=2)]
    if inside.size and np.ptp(np.nanpercentile(inside, (10, 90))) < _ANATOMY and is_cut_out(samples[1 - side].array):
        return None  # a shape that is even inside has only its outline, so this is one shape in two sizes
    part, whole, width = scaled[side], scaled[1 - side], 1.24 * sizes[side] ** (1 / 3)
    blank = np.abs(part.array - np.median(_faces(samples[side].array))) <= _BLANK
    outline = Volume(ndimage.binary_fill_holes(~blank & ~np.isnan(part.array)).view(np.uint8), part.grid)
    amended = replace(inputs, **{f"{SIDES[side]}_mask": outline})  # type: ignore[arg-type]
    if settings.linear_stage == "none" or (inputs.initial and inputs.initial.field):
        # Its place is given. Two that are cut out may then be one anatomy in two sizes, whose outlines must meet.
        return None if is_cut_out(samples[1 - side].array) else Stripping(SIDES[side], amended)
    sample = _thinned(outline, 2 * _SAMPLES)
    depth = Volume(ndimage.distance_transform_edt(sample.array == 0, sample.grid.spacing), sample.grid)
    # A dark rim stands for the fluid and bone around a brain, and shows the search where it ends.
    rim = Volume((depth.array <= max(_RIM * width, voxel_size(depth.grid).min())).view(np.uint8), depth.grid)
    within = warp_volume(rim, part.grid, Mapping(np.eye(4)), "nearest", 0).array
    rimmed = replace(part, array=np.where(outline.array, part.array, np.where(within, np.float32(0), np.nan)))
    grid, start = working_grid(rimmed, width / 70), inputs.initial.linear if inputs.initial else np.eye(4)
    pair, start = Pyramid.from_volumes(rimmed, whole, grid, kernels), np.linalg.inv(start) if side else start
    linear = align(pair, start, "affine", settings.metric, trusted=trusted).linear  # two people differ in size
    carried = Grid(depth.grid.shape, linear @ depth.grid.index_to_world)
    around = Volume((depth.array <= _LEEWAY * width).view(np.uint8), carried)
    covered = warp_volume(around, samples[1 - side].grid, Mapping(np.eye(4)), "nearest", 0).array
    if not covered.any() or covered[anatomies[1 - side]].mean() > 1 - _LEFT_OVER:
        # Two that are cut out can be the same anatomy in two sizes.
        return None if is_cut_out(samples[1 - side].array) else Stripping(SIDES[side], None)
    linear = np.linalg.inv(linear) if side else linear
    if settings.linear_stage == "rigid":
        linear = _without_stretch(linear, scaled[0].grid.centre if side else grid.centre)
    return Stripping(SIDES[side], replace(amended, initial=Mapping(linear)))


def _thinned(volume: Volume, samples: int = _SAMPLES) -> Volume:
    grid = volume.grid
    strides = np.maximum(max(grid.spacing * (np.array(grid.shape) - 1)) / samples / grid.spacing, 1).astype(int)
    array = volume.array[tuple(slice(None, None, stride) for stride in strides)]
    return Volume(array, Grid(array.shape, grid.index_to_world @ np.diag([*strides, 1])))


def _faces(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image.take([0, -1], axis).ravel() for axis in range(3)])


def _anatomy(image: np.ndarray) -> np.ndarray:
    """What differs from the background, which is dark unless the whole border says otherwise."""
    faces = np.nan_to_num(_faces(image))
    even = np.mean(np.abs(faces - np.median(faces)) < _ANATOMY) > 0.9
    return np.abs(image - even * np.median(faces)) > _ANATOMY


def is_cut_out(image: np.ndarray) -> bool:
    """Whether the anatomy floats in a blank background."""
    faces = _faces(image)
    return min(image.shape) > 8 and bool(np.mean(np.abs(faces - np.median(faces)) <= _BLANK) > 0.9)


def _without_stretch(linear: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(linear[:3, :3])
    return taking(pivot, transform_points(linear, pivot), left @ right)
