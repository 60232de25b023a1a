"""Masks. A voxel that is masked out becomes NaN, which every stage and every figure takes as missing."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Mapping, Volume
from attgan.images.resample import warp_volume


def masked(image: Volume, use_only: Volume | None, ignore: Volume | None) -> Volume:
    if use_only is None and ignore is None:
        return image
    used = np.ones(image.grid.shape, bool) if use_only is None else marked(use_only, image)
    if ignore is not None:
        used &= ~marked(ignore, image)
    if not used.any():
        raise InputError(f"the masks leave nothing of {image.name or 'an image'}")
    left = np.where(used, image.array, np.float32(np.nan))
    if np.fmin.reduce(left, None) == np.fmax.reduce(left, None) and image.array.min() < image.array.max():
        raise InputError(f"the masks leave only a blank part of {image.name or 'an image'}")
    return Volume(left, image.grid, image.name, modality=image.modality)


def marked(mask: Volume, image: Volume) -> np.ndarray:
    """The image's voxels that lie on the mask. It may have a grid of its own."""
    marks = Volume((np.nan_to_num(mask.array) != 0).view(np.uint8), mask.grid)
    on_mask = warp_volume(marks, image.grid, Mapping(np.eye(4)), "nearest", 0).array.view(bool)
    if not on_mask.any():
        cause = f"does not overlap {image.name or 'its image'}" if marks.array.any() else "is empty"
        raise InputError(" ".join(filter(None, ("the mask", mask.name, cause))))
    return on_mask
