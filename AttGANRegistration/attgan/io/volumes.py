"""Images, label maps and masks, in any format."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.inspection.subject import LabelLayer
from attgan.io import header_checks, itk_reading, itk_writing, mgh, nifti
from attgan.io.image_formats import reading_image
from attgan.io.output_file import require_suffix, staged_file
from attgan.io.segments import Segmentation, as_label_map, layers_of, read_segmentation
from attgan.io.stacks import read_stack


def read_volume(path: str | Path) -> Volume:
    """A scalar image with the geometry that Slicer gives it, and the voxel type of the file."""
    with reading_image(path) as (file, kind):
        if kind == "nifti":
            return Volume(*nifti.read_nifti(file), str(path))
        if kind == "itk":
            return Volume(*itk_reading.read_with_itk(file), str(path))
        if kind == "mgh":
            header, size = mgh.read_header(file)
            grid = mgh.grid_of(header, size)
            return Volume(mgh.read_voxels(file, header, grid.shape), grid, str(path))
        from attgan.io.dicom import find_series

        series = find_series(file)
        if series.times:
            raise InputError(
                f"this is a DICOM cine or other 4D series ({series.grid.shape[0]} slices x {len(series.times)} "
                "phases), not one volume; use `attgan sequence`, or put the files of one phase in a folder of their own"
            )
        return Volume(series.read_frames()[0], series.grid, str(path))


def read_grid(path: str | Path) -> Grid:
    """Where the voxels of an image lie, from its header alone. It may be 4D, or a displacement field."""
    with reading_image(path) as (file, kind):
        if kind == "nifti":
            header, size = nifti.read_header(file)
            return nifti.grid_of(header, size[:3])
        if kind == "itk":
            reader = itk_reading.read_header(file)
            return itk_reading.grid_of(reader, reader.GetSize()[:3])
        if kind == "mgh":
            mgh_header, size = mgh.read_header(file)
            return mgh.grid_of(mgh_header, size[:3])
        from attgan.io.dicom import find_series

        return find_series(file).grid


def read_reference(path: str | Path) -> Grid:
    """As `read_grid`, of a file whose voxels prove to be all there."""
    grid = read_grid(path)
    with reading_image(path) as (file, kind):
        if kind == "nifti":
            nifti.require_whole(file)
        elif kind == "itk":
            reader = itk_reading.read_header(file)
            header_checks.require_frames_fit(math.prod(reader.GetSize()[3:]), grid)
            itk_reading.read_voxels(reader)
    if kind in ("mgh", "dicom"):
        read_stack(path)
    return grid


def read_labels(path: str | Path) -> Volume:
    """A label map. Floats that hold whole numbers become the smallest of uint8, int16 and int32 that fits."""
    stack = read_segmentation(path)
    return _as_integers(as_label_map(stack, allow_overlap=False) if stack else read_volume(path))


def read_moving_labels(path: str | Path) -> Volume:
    """Labels to carry, so not empty. Segments may overlap: `write_results` keeps their layers, names and colours."""
    stack = read_segmentation(path)
    labels = _as_integers(as_label_map(stack, allow_overlap=True) if stack else read_volume(path))
    if not labels.array.any():
        raise InputError(f"{path}: the labels are empty: every voxel is 0")
    return Segmentation(labels.array, labels.grid, labels.name, stack) if stack else labels


def read_structures(path: str | Path) -> tuple[LabelLayer, ...]:
    """A label map as one layer, or the layers of a segmentation with the names of their segments."""
    stack = read_segmentation(path)
    return layers_of(stack) if stack else (LabelLayer(read_labels(path)),)


def read_mask(path: str | Path) -> Volume:
    """uint8: 1 on every label or segment, and wherever an image is a number other than 0."""
    if stack := read_segmentation(path):
        marked, grid = np.asarray(stack.frames.any(0)), stack.grid
    else:
        volume = read_volume(path)
        marked, grid = (volume.array > 0) | (volume.array < 0), volume.grid
    if not marked.any():
        raise InputError(f"{path}: the mask is empty: no voxel is set")
    return Volume(marked.view(np.uint8), grid, str(path))


def _as_integers(volume: Volume) -> Volume:
    values, path = volume.array, volume.name
    if values.dtype.kind != "f":
        return volume
    broken = values != np.rint(values)
    if broken.any():
        raise InputError(f"{path}: a label map holds only whole numbers, and this holds {values.flat[broken.argmax()]}")
    lowest, highest = float(values.min()), float(values.max())
    for dtype in ("uint8", "int16", "int32"):
        if np.iinfo(dtype).min <= lowest and highest <= np.iinfo(dtype).max:
            return replace(volume, array=values.astype(dtype))
    raise InputError(f"{path}: the values run from {lowest:g} to {highest:g}, which is too far for labels")


def write_volume(volume: Volume, path: str | Path) -> None:
    """Write one file, whole or not at all, in place of any that is there."""
    require_suffix(Path(path), itk_writing.IMAGE_SUFFIXES, "an image")
    with staged_file(Path(path)) as staged:
        itk_writing.write_image(volume, staged)
