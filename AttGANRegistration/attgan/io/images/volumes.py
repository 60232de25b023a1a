"""Images, label maps and masks, in any format."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.images.label_maps import off_value, smallest_integers, whole_numbers
from attgan.inspection.subject import LabelLayer
from attgan.io.formats import format_of, reading_image
from attgan.io.images import itk_writing, limits, mgh, nifti, nrrd_mha, png_tiff
from attgan.io.images.nifti import geometry_notices
from attgan.io.images.segments import as_label_map, layers_of, read_segmentation
from attgan.io.images.shear import shear_notices
from attgan.io.images.stacks import InMemory, Source, Wanted, read_stack
from attgan.io.in_memory.conversion import as_source
from attgan.io.results.folder import require_suffix, staged_file

_LABELS = Wanted(one_volume=True, labels=True)


def read_volume(path: Source | Any) -> Volume:
    """Read a scalar 2D or 3D image.

    Args:
        path: An image file, a DICOM folder, or a SimpleITK, nibabel or ANTs image.

    Returns:
        Its voxels in their own type, indexed [k, j, i], on the grid that Slicer gives them, in RAS millimetres.
    """
    return read_stack(_source(path), Wanted(one_volume=True)).volume()


def _source(image: object) -> Source:
    """A path stays as it was typed, for messages."""
    return image if isinstance(image, str) else as_source(image, "the image")


def read_grid(path: Source) -> Grid:
    """Read where the voxels of an image lie, in RAS millimetres, from its header alone.

    Args:
        path: An image file or a DICOM folder. It may be 4D, or a displacement field.
    """
    if isinstance(path, InMemory):
        return path.stack.grid
    with reading_image(path) as (file, kind):
        if kind == "nifti":
            header, size = nifti.read_header(file)
            return nifti.grid_of(header, size[:3])
        if kind == "itk":
            reader = nrrd_mha.read_header(file)
            return nrrd_mha.grid_of(reader, reader.GetSize()[:3])
        if kind == "mgh":
            mgh_header, size = mgh.read_header(file)
            return mgh.grid_of(mgh_header, size[:3])
        if kind == "picture":
            return png_tiff.read_grid(file)
        from attgan.io.dicom.series import find_series

        return find_series(file).grid


class Reference(NamedTuple):
    grid: Grid
    notices: tuple[str, ...]
    frame_of_reference: str = ""


def read_reference(path: Source) -> Reference:
    """The grid of a file whose voxels prove to be all there, and what there is to say of it."""
    if isinstance(path, InMemory) or format_of(Path(path)) not in ("nifti", "itk"):
        stack = read_stack(path)
        return Reference(stack.grid, stack.notices, stack.frame_of_reference)
    grid = read_grid(path)  # These formats may also hold a field, which is no stack.
    notices = shear_notices(grid)
    with reading_image(path) as (file, kind):
        if kind == "nifti":
            nifti.require_whole(file)
            header, size = nifti.read_header(file)
            notices = geometry_notices(header, size[:3]) + notices
        else:
            reader = nrrd_mha.read_header(file)
            limits.require_frames_fit(math.prod(reader.GetSize()[3:]), grid)
            nrrd_mha.read_voxels(reader)
    return Reference(grid, notices)


def read_labels(path: Source | Any) -> Volume:
    """Read a label map, or a .seg.nrrd, RT structure set or DICOM segmentation whose segments do not overlap.

    Args:
        path: As for `read_volume`.

    Returns:
        Integers. Floats that stand for whole numbers become the smallest of uint8, int16 and int32 that fits.
    """
    path = _source(path)
    stack = read_segmentation(path)
    return _as_integers(as_label_map(stack, allow_overlap=False) if stack else read_stack(path, _LABELS).volume())


def read_moving_labels(path: Source | Any) -> Volume:
    """Read labels to carry, as `read_labels` does, but refuse empty ones.

    Args:
        path: As for `read_volume`. Segments may overlap: `write_results` keeps their layers, names and colours.
    """
    path = _source(path)
    stack = read_segmentation(path)
    labels = _as_integers(as_label_map(stack, allow_overlap=True) if stack else read_stack(path, _LABELS).volume())
    if not labels.array.any():
        raise InputError(f"{path}: the labels are empty: every voxel is 0")
    return labels


def read_structures(path: Source | Any, most_voxels: int = limits.MAX_VOXELS) -> tuple[LabelLayer, ...]:
    """Read a label map as one layer, or the layers of a segmentation with the names of their segments.

    Args:
        path: As for `read_volume`.
        most_voxels: A file with more, in all its layers together, is refused.
    """
    path = _source(path)
    if stack := read_segmentation(path, most_voxels):
        return layers_of(stack)
    return (LabelLayer(_as_integers(read_stack(path, replace(_LABELS, most_voxels=most_voxels)).volume())),)


def read_mask(path: Source | Any) -> Volume:
    """Read a mask, and refuse an empty one.

    Args:
        path: As for `read_volume`.

    Returns:
        uint8: 1 on every label or segment, and wherever an image is a number other than 0.
    """
    path = _source(path)
    stack = read_segmentation(path) or read_stack(path, _LABELS)
    values = whole_numbers(stack.frames)
    off = off_value(values)
    marked = np.asarray(((values > off) | (values < off)).any(0))
    if not marked.any():
        raise InputError(f"{path}: the mask is empty: no voxel is set")
    return replace(stack.volume(), array=marked.view(np.uint8))


def _as_integers(volume: Volume) -> Volume:
    values = whole_numbers(volume.array)
    path = volume.name
    if values.dtype.kind != "f":
        return volume
    broken = values != np.rint(values)
    if broken.any():
        raise InputError(f"{path}: a label map holds only whole numbers, and this holds {values.flat[broken.argmax()]}")
    if (integers := smallest_integers(values)) is values:
        raise InputError(f"{path}: the values run from {values.min():g} to {values.max():g}, too far for labels")
    return replace(volume, array=integers)


def write_volume(volume: Volume, path: str | Path) -> None:
    """Write one file, whole or not at all, in place of any that is there.

    Args:
        volume: It keeps its voxel type and its place.
        path: Its suffix is its format: .nrrd, .nii, .nii.gz or .mha.
    """
    require_suffix(Path(path), itk_writing.IMAGE_SUFFIXES, "an image")
    with staged_file(Path(path)) as staged:
        itk_writing.write_image(volume, staged)
