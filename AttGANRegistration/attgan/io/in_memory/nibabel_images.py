"""nibabel's images. Each is placed as its file would be: for a NIfTI that is not always where its `affine` says."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nibabel.analyze import AnalyzeImage
from nibabel.arrayproxy import ArrayProxy
from nibabel.freesurfer.mghformat import MGHImage
from nibabel.nifti1 import Nifti1Image, Nifti1Pair

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io.images import dose_notes, limits, mgh, nifti
from attgan.io.images.stacks import TIME_UNITS, InMemory, Layout, Stack, even_axis, frame_step, nifti_stack
from attgan.io.in_memory.voxels import frame_count, own_copy

# All that places a NIfTI. The rest of a header tells of its own voxels, or of the patient.
_PLACING = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_MGH_TYPES = ("uint8", "int16", "int32", "float32")
_ANALYZE_TYPES = (*_MGH_TYPES, "float64")
_IGNORED_AFFINE = "is an Analyze image. It was placed by its voxel size alone, as in Slicer, and not by its affine."


class _Header(NamedTuple):
    kind: Any  # the image's class
    affine: np.ndarray | None
    header: Any


def read(image: Any) -> InMemory:
    size = tuple(map(int, image.shape))
    limits.array_shape(size[:3])
    affine = None if image.affine is None else np.array(image.affine, float)
    if affine is not None and not (np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3):
        raise InputError("the affine is zero along an axis, or not a number")
    # A new image takes a copy of the header, and brings that into line with the affine, as saving would.
    if isinstance(image, AnalyzeImage | MGHImage):
        twin: Any = type(image)(image.dataobj, affine, image.header)
    else:
        twin = Nifti1Image(image.dataobj, affine, dtype=np.dtype(np.float32))
    if isinstance(twin, MGHImage):
        grid = mgh.grid_of(twin.header, size[:3])
        frames = _frames(image, size, grid)
        stack = Stack(frames, grid, axis=even_axis(len(frames), 0, 1, ""))
    elif isinstance(twin, Nifti1Pair):
        grid = nifti.grid_of(twin.header, size[:3])
        stack = nifti_stack(_frames(image, size, grid), grid, twin.header, size)
    else:
        stack = _analyze_stack(twin, size)
    file = image.get_filename()
    layout = Layout("nibabel", stack.grid, size, _Header(type(twin), affine, twin.header))
    return InMemory(stack, layout, Path(file) if file else None)


def _analyze_stack(image: Any, size: tuple[int, ...]) -> Stack:
    header = nifti.as_nifti(image.header)
    grid = nifti.grid_of(header, size[:3])
    frames = _frames(image, size, grid)
    is_placed = image.affine is not None and not np.allclose(image.affine, image.header.get_base_affine())
    axis = even_axis(len(frames), 0, float(header["pixdim"][4]), "")
    return Stack(frames, grid, axis=axis, notices=(_IGNORED_AFFINE,) if is_placed else ())


def _frames(image: Any, size: tuple[int, ...], grid: Grid) -> np.ndarray:
    shape = (frame_count(size, grid), *grid.shape)
    stored = image.dataobj
    try:
        if type(stored) is ArrayProxy:  # nibabel would scale to float64, and a file is scaled to float32.
            voxels = nifti.scaled(own_copy(stored.get_unscaled().T), float(stored.slope), float(stored.inter))
        else:
            voxels = own_copy(np.asarray(stored).T)
    except (EOFError, zlib.error) as error:
        raise InputError(limits.CUT_SHORT) from error
    return voxels.reshape(shape)


def make(stack: Stack, size: tuple[int, ...], place: Layout | None) -> Any:
    voxels = stack.frames.reshape(size[::-1]).copy().T
    if place is None:
        image = Nifti1Image(voxels, stack.grid.ijk_to_ras, dtype=voxels.dtype)
        image.set_qform(stack.grid.ijk_to_ras, "scanner")
        image.set_sform(stack.grid.ijk_to_ras, "scanner")
        image.header.set_xyzt_units("mm")
    else:
        image = _placed_like(voxels, place.header)
    if isinstance(image, Nifti1Pair):
        _describe(image.header, stack)
    return image


def _placed_like(voxels: np.ndarray, place: _Header) -> Any:
    kind, affine, header = place
    if issubclass(kind, Nifti1Pair):
        header = kind.header_class()
        header.set_data_shape(voxels.shape)
        for name in _PLACING:
            header[name] = place.header[name]
    elif voxels.dtype.name not in (_MGH_TYPES if issubclass(kind, MGHImage) else _ANALYZE_TYPES):
        voxels = voxels.astype(np.float32 if voxels.dtype.kind == "f" else np.int32)
    image = kind(voxels, affine, header)
    image.set_data_dtype(voxels.dtype)
    return image


def _describe(header: Any, stack: Stack) -> None:
    if stack.dose_units:
        header["descrip"] = dose_notes.description(stack.dose_units)
    if stack.axis:
        header["toffset"], header["pixdim"][4] = frame_step(stack.axis)
        time_code = next((code for code, unit in TIME_UNITS.items() if unit == stack.axis.unit), 0)
        header["xyzt_units"] = int(header["xyzt_units"]) & 7 | time_code
