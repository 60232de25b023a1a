"""A stripped brain against a whole head: finds the brain in the head, and keeps the match to it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from attgan.geometry import Grid, Mapping, Volume
from attgan.images.holes import without_holes
from attgan.images.resample import warp_volume
from attgan.job import SIDES, Inputs
from attgan.kernels import Kernels
from attgan.methods.grids import voxel_size, working_grid
from attgan.methods.linear.align import LinearFit
from attgan.methods.linear.starts import without_stretch
from attgan.methods.pyramid import Pyramid
from attgan.pipeline.decisions.alignment import align, linear_metrics
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

_SAMPLES = 48  # voxels along the longest side, to weigh an image
_LARGER = 1.5  # the whole's anatomy, in times the part's
_LEFT_OVER = 0.25  # of the whole's anatomy lies beyond the part
_RIM, _LEEWAY = 0.015, 0.045  # as shares of the part's width: about 2 and 6 mm on a brain
_ANATOMY, _BLANK = 0.1, 0.01  # how far they differ from the background, in 0..1
_RULE = (
    f"An image with a blank border is taken for stripped if the other shows over {_LARGER} times as much anatomy. "
    "Then only its region is matched."
)
_STRIPPED = (
    "The {side} image is cut out and the other shows far more, as a whole head does beside a stripped brain. "
    "Only the region of the {side} one was matched."
)
_MASK_NEEDED = (
    "A mask is needed: the {side} image is cut out, as a stripped brain is, and its place in the other was not found. "
    "Give the other image a mask of that region."
)


def find_stripped(
    inputs: Inputs, scaled: tuple[Volume, Volume], settings: Settings, kernels: Kernels, trusted: bool
) -> tuple[Inputs | None, Decision]:
    """The inputs with a mask and a start, if one image is cut out and was found in the other, which shows far more."""
    samples = [_thinned(volume) for volume in scaled]
    anatomies = [_anatomy(sample.array) for sample in samples]
    sizes = [it.sum() * abs(np.linalg.det(sample.grid.axes)) for it, sample in zip(anatomies, samples, strict=True)]
    cut_out = [is_cut_out(sample.array) for sample in samples]
    evidence: dict[str, bool | float] = {}
    for name, size, is_cut in zip(SIDES, sizes, cut_out, strict=True):
        evidence |= {f"{name}_anatomy_ml": size / 1000, f"{name}_has_blank_border": is_cut}
    part = int(sizes[1] < sizes[0])
    whole = 1 - part
    side = SIDES[part]

    def decided(value: str, notice: str = "", warning: str = "") -> Decision:
        return Decision("stripped_image", value, evidence, _RULE, notice.format(side=side), warning.format(side=side))

    if sizes[whole] < _LARGER * sizes[part] or not cut_out[part]:
        return None, decided("neither")
    inside = samples[part].array[ndimage.binary_erosion(anatomies[part], iterations=2)]
    evidence["uniform_inside"] = bool(inside.size and np.ptp(np.nanpercentile(inside, (10, 90))) < _ANATOMY)
    if evidence["uniform_inside"] and cut_out[whole]:
        return None, decided("neither")  # such a shape has only its outline, so this is one shape in two sizes
    blank = np.abs(scaled[part].array - np.median(_faces(samples[part].array))) <= _BLANK
    outline = Volume(without_holes(~blank & ~np.isnan(scaled[part].array)).view(np.uint8), scaled[part].grid)
    amended = replace(inputs, **{f"{side}_mask": outline})  # type: ignore[arg-type]
    if settings.linear_stage == "none" or (inputs.initial and inputs.initial.field):
        # Its place is given. Two that are cut out may then be one anatomy in two sizes, whose outlines must meet.
        return (None, decided("neither")) if cut_out[whole] else (amended, decided(side, _STRIPPED))

    width = 1.24 * sizes[part] ** (1 / 3)
    sample = _thinned(outline, 2 * _SAMPLES)
    depth = Volume(ndimage.distance_transform_edt(sample.array == 0, sample.grid.spacing), sample.grid)
    rimmed = _with_dark_rim(scaled[part], outline, depth, width)
    grid = working_grid(rimmed, width / 70)
    start = inputs.initial.linear if inputs.initial else np.eye(4)
    pyramid = Pyramid.from_volumes(rimmed, scaled[whole], grid, kernels)
    # Affine, since two people differ in size.
    fit = LinearFit(pyramid, np.linalg.inv(start) if part else start, linear_metrics(settings), trusted)
    linear, _ = align(fit, "affine")

    carried = Grid(depth.grid.shape, linear @ depth.grid.index_to_world)
    around = Volume((depth.array <= _LEEWAY * width).view(np.uint8), carried)
    covered = warp_volume(around, samples[whole].grid, Mapping(np.eye(4)), "nearest", 0).array
    evidence["share_of_the_other_covered"] = covered[anatomies[whole]].mean()
    if not covered.any() or evidence["share_of_the_other_covered"] > 1 - _LEFT_OVER:
        # Two that are cut out can be the same anatomy in two sizes.
        return None, decided("neither") if cut_out[whole] else decided(f"{side}, not placed", warning=_MASK_NEEDED)
    linear = np.linalg.inv(linear) if part else linear
    if settings.linear_stage == "rigid":
        linear = without_stretch(linear, scaled[0].grid.centre if part else grid.centre)
    return replace(amended, initial=Mapping(linear)), decided(side, _STRIPPED)


def _with_dark_rim(part: Volume, outline: Volume, depth: Volume, width: float) -> Volume:
    """The rim stands for the fluid and bone around a brain, and shows the search where it ends."""
    rim = Volume((depth.array <= max(_RIM * width, voxel_size(depth.grid).min())).view(np.uint8), depth.grid)
    within = warp_volume(rim, part.grid, Mapping(np.eye(4)), "nearest", 0).array
    return replace(part, array=np.where(outline.array, part.array, np.where(within, np.float32(0), np.nan)))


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
