"""FreeSurfer's MGH and MGZ, through nibabel. An image lies in scanner RAS, as in Slicer."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from nibabel.freesurfer.mghformat import DATA_OFFSET, MGHHeader, header_dtype

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io.images import limits, raw_voxels

SUFFIXES = (".mgz", ".mgh", ".mgh.gz")


def read_header(path: Path) -> tuple[MGHHeader, list[int]]:
    """With the size along (i, j, k, frames)."""
    block = raw_voxels.read_start(path, DATA_OFFSET)
    stated = np.frombuffer(block, header_dtype, 1)[0] if len(block) == DATA_OFFSET else None
    # Newer versions of FreeSurfer keep the image's purpose in the higher bytes of the version.
    if stated is None or stated["version"] & 0xFF != 1:
        raise InputError("this is not an MGH or MGZ file, or its header is truncated or damaged")
    if stated["goodRASFlag"] <= 0:  # nibabel would make one up, and not the one that FreeSurfer makes up.
        raise InputError("the header states no spacing or orientation; set them with FreeSurfer's mri_convert")
    return MGHHeader(block[: header_dtype.itemsize], check=False), stated["dims"].tolist()


def grid_of(header: MGHHeader, size: Sequence[int]) -> Grid:
    shape = limits.array_shape(size[:3] if size[3:] == [1] else size)
    with np.errstate(all="ignore"):  # The grid refuses what is not a number.
        return Grid.from_ijk(shape, header.get_vox2ras())


def read_voxels(path: Path, header: MGHHeader, shape: tuple[int, ...]) -> np.ndarray:
    try:
        dtype = header.get_data_dtype()
    except KeyError:
        raise InputError(f"the header gives the unknown voxel type {header['type']}") from None
    return raw_voxels.read_voxels(path, shape, dtype, DATA_OFFSET)
