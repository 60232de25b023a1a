"""Sequences and segmentations as Slicer stores them. SimpleITK would write their list of volumes as a vector."""

from __future__ import annotations

import gzip
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io.images import itk_writing, png_tiff
from attgan.io.images.dose_notes import description, dose_notes
from attgan.io.images.segments import notes_on_grid
from attgan.io.images.shear import loses_shear, volume_for_file
from attgan.io.images.stacks import TIME_UNITS, FrameAxis, Stack
from attgan.io.images.text_headers import header, space_axes
from attgan.io.results.folder import require_suffix, staged_file

_FAST = 1  # gzip's level


def check_stack_format(stack: Stack, grid: Grid, path: Path) -> str:
    """The suffix of `path`, if that format can hold the stack once it lies on `grid`."""
    if stack.axis is not None:
        suffix = require_suffix(path, (".nrrd", ".nii", ".nii.gz"), "a 4D image")
        if suffix != ".nrrd":
            _start_and_step(stack.axis, path)
        return suffix
    if len(stack.frames) > 1:
        return require_suffix(path, (".nrrd",), "a segmentation with overlapping segments")
    suffix = require_suffix(path, (*itk_writing.IMAGE_SUFFIXES, *png_tiff.SUFFIXES), "an image")
    if suffix in png_tiff.SUFFIXES:
        png_tiff.check_place(grid, path)
        if stack.dose_units:
            raise InputError(f"{path}: a picture cannot say that it is a dose; write .nrrd")
    return suffix


def stack_for_file(stack: Stack, path: Path, interpolation: str, fill: float | None) -> Stack:
    """On a grid that the format can hold."""
    if not loses_shear(stack.grid, path):
        return stack
    volumes = [volume_for_file(stack.volume(frame), path, interpolation, fill) for frame in range(len(stack.frames))]
    return replace(stack, frames=np.stack([volume.array for volume in volumes]), grid=volumes[0].grid)


def write_stack(stack: Stack, path: Path, *, overwrite: bool = True) -> None:
    """Write an image, a sequence or a segmentation, whole or not at all.

    Args:
        stack: As `read_stack` gives it.
        path: Its suffix is its format. Only .nrrd holds overlapping segments and uneven times.
        overwrite: Replace a file that is there.
    """
    itk_writing.refuse_lost_shear(stack.grid, path)
    suffix = check_stack_format(stack, stack.grid, path)
    with staged_file(path, overwrite) as staged:
        if suffix == ".nrrd" and (stack.axis or stack.is_segmentation):
            _write_nrrd(stack, staged)
        elif stack.axis:
            _write_nifti(stack, stack.axis, staged)
        elif suffix in png_tiff.SUFFIXES:
            itk_writing.write_image(png_tiff.as_picture(stack.volume(), path), staged)
        else:
            itk_writing.write_image(stack.volume(), staged, dose_notes(stack.dose_units, staged))


def _write_nifti(stack: Stack, axis: FrameAxis, path: Path) -> None:
    image = nibabel.Nifti1Image(stack.frames.T, None, dtype=stack.frames.dtype)
    image.set_qform(stack.grid.ijk_to_ras, "scanner")
    image.set_sform(stack.grid.ijk_to_ras, "scanner")
    image.header["toffset"], image.header["pixdim"][4] = _start_and_step(axis, path)
    image.header.set_xyzt_units("mm", next((code for code, unit in TIME_UNITS.items() if unit == axis.unit), 0))
    if stack.dose_units:
        image.header["descrip"] = description(stack.dose_units)
    image.to_filename(path)


def _start_and_step(axis: FrameAxis, path: Path) -> tuple[float, float]:
    uneven = InputError(f"{path}: NIfTI cannot hold frames that are not evenly spaced in time; write .seq.nrrd")
    try:
        times = np.array(axis.values, float)
    except ValueError:
        raise uneven from None
    step = (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else 1.0
    if not step > 0 or not np.allclose(np.diff(times), step, rtol=0.01, atol=0):
        raise uneven
    return times[0], step


def _write_nrrd(stack: Stack, path: Path) -> None:
    frames = stack.frames
    listed = (len(stack.frames), "none", "list")
    fields = {}
    axes = space_axes(stack.grid)
    if stack.axis:
        axes.append(listed)
        notes = {"axis 3 index type": "numeric", **stack.notes, "axis 3 index values": " ".join(stack.axis.values)}
        for key, text in (("labels", stack.axis.name), ("units", stack.axis.unit)):
            fields[key] = '"" "" "" "{}"'.format(text.replace('"', '\\"'))
    else:
        notes = notes_on_grid(stack.notes, stack.grid)
        if len(frames) > 1:
            axes = [listed, *axes]
            frames = np.moveaxis(frames, 0, -1)
    voxels = np.ascontiguousarray(frames, frames.dtype.newbyteorder("<")).data.cast("B")  # gzip goes by len()
    fields["encoding"] = "raw" if stack.axis else "gzip"
    with path.open("wb") as file:
        file.write(header(frames.dtype, stack.grid, axes, fields, notes | dose_notes(stack.dose_units, path)))
        file.write(voxels if stack.axis else gzip.compress(voxels, _FAST))
