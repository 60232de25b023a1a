"""Displacement fields stored as vector images."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping
from attgan.io import lps
from attgan.io.images import limits, nifti, nrrd_mha
from attgan.io.images.itk_writing import (
    IMAGE_NOTE,
    LINEAR_NOTE,
    SPLIT_NOTE,
    VECTOR,
    field_header,
    field_notes,
    image_note,
)
from attgan.io.images.text_headers import header_text
from attgan.transforms.chain import Warp, field_warp, with_linear_part

_RAS_VECTORS = 1006  # NIfTI's intent codes, as ITK reads them
_LPS_VECTORS = 1007
_UNDEFINED = 1e30  # ANTs writes the largest float where a composed transform leaves one of its fields.
_OTHER_CONVENTIONS = {b"NREG_TRANS": "NiftyReg", b"Mapping": "SPM"}
_NOT_A_FIELD = "this is an image with {} in each voxel, not a transform or a displacement field"
_ITK_FIELD = "convert it to an ITK displacement field"
_DIRECTION_NOTE = "displacement field type"
_MEASUREMENT_FRAME = re.compile(rb"^measurement frame:(.*)", re.MULTILINE)
_PLAIN = {b"type: float", b"kinds: vector domain domain domain", b"endian: little", b"encoding: raw"}
_ELSEWHERE = re.compile(rb"^(data ?file|line ?skip|byte ?skip):", re.MULTILINE | re.IGNORECASE)


def read_nifti_field(path: Path) -> Warp:
    header, size = nifti.read_header(path)
    frames, components = (*size[3:], 1, 1)[:2]
    tool = _OTHER_CONVENTIONS.get(header["intent_name"].item())
    if tool:
        raise InputError(f"this field follows the conventions of {tool}, not those of ITK; {_ITK_FIELD}")
    if (frames, components) == (3, 1):
        raise InputError(
            f"this is a series of three volumes; if it is a field from FSL or MRtrix, {_ITK_FIELD}, "
            "since the file does not say what its vectors mean"
        )
    _require_vectors(components if frames == 1 else 1, size)
    intent = int(header["intent_code"])
    if intent not in (_RAS_VECTORS, _LPS_VECTORS):
        raise InputError(f"the intent code is {intent}, so the vectors could be RAS (1006) or LPS (1007); set it")
    grid = nifti.grid_of(header, size[:components])
    vectors = np.moveaxis(nifti.read_voxels(path, header, (components, *grid.shape)), 0, -1)
    # ITK turns only vectors of three parts.
    return warp_from_vectors(vectors, grid, is_lps=intent == _LPS_VECTORS or components == 2)


def read_itk_field(path: Path) -> tuple[Warp, np.ndarray | None]:
    """With its linear part, if attgan noted that in the header."""
    reader = nrrd_mha.read_header(path)
    notes = nrrd_mha.notes_of(reader)
    size = reader.GetSize()
    _require_vectors(reader.GetNumberOfComponents(), size)
    if any(key.startswith(("Segment0_", "axis 0 index", "axis 3 index")) for key in notes):
        raise InputError("this is a segmentation or a sequence of images, not a transform")
    if "NRRD_measurement frame" in notes:
        _require_lps_frame(path)
    grid = nrrd_mha.grid_of(reader, size)
    if "unsigned" in sitk.GetPixelIDValueAsString(reader.GetPixelID()):
        raise InputError(_NOT_A_FIELD.format("a colour or other unsigned numbers"))
    image = noted_image_grid(grid, notes)
    parts = reader.GetNumberOfComponents()
    warp = replace(_warp_from_planes(_planes_of(reader, (*grid.shape, parts)), parts, grid), image_grid=image)
    direction = notes.get(_DIRECTION_NOTE, "resampling").strip()
    if direction == "modeling":  # It takes moving points to fixed ones, as Slicer saves an inverted grid transform.
        return warp.inverted(), None
    if direction != "resampling":
        raise InputError(
            f"the {_DIRECTION_NOTE} is {direction[:40]!r}; without resampling or modeling, its direction is unknown"
        )
    if LINEAR_NOTE not in notes:
        return warp, None
    try:
        return warp, lps.FLIP @ np.array(notes[LINEAR_NOTE].split(), float).reshape(4, 4) @ lps.FLIP
    except ValueError:
        raise InputError(f"the header is damaged: {LINEAR_NOTE} is not 16 numbers") from None


def _planes_of(reader: nrrd_mha.Reader, shape: tuple[int, ...]) -> Iterable[np.ndarray]:
    """ITK would hold the whole field twice, so one that is stored as we store it is read without ITK."""
    text = header_text(reader.path)
    if not _PLAIN.issubset(text.splitlines()) or _ELSEWHERE.search(text):
        return nrrd_mha.read_voxels(reader).reshape(shape)
    count = math.prod(shape[1:])
    starts = range(len(text), len(text) + math.prod(shape) * VECTOR.itemsize, count * VECTOR.itemsize)
    if reader.path.stat().st_size < starts.stop:
        raise InputError(limits.CUT_SHORT)
    return (np.fromfile(reader.path, VECTOR, count, offset=start).reshape(shape[1:]) for start in starts)


def noted_image_grid(field: Grid, notes: dict[str, str]) -> Grid | None:
    """That of the image which a coarser or finer field was made for."""
    return _image_grid(field, notes.get(IMAGE_NOTE, "")) or before_the_split(field, notes.get(SPLIT_NOTE, ""))


def _image_grid(field: Grid, note: str) -> Grid | None:
    """None unless the note fits the field, which another tool may have cropped or resampled since."""
    if not re.fullmatch(r"[1-9]\d{0,5}( [1-9]\d{0,5}){5}", note):
        return None
    strides, shape = np.array(note.split()[::-1], int).reshape(2, 3)
    fits = (-((1 - shape) // strides) + 1 == field.shape).all()
    return Grid(tuple(shape.tolist()), field.index_to_world @ np.diag([*1 / strides, 1])) if fits else None


def before_the_split(field: Grid, note: str) -> Grid | None:
    """The image's grid, from the note of a finer field. None unless that fits the field."""
    if not re.fullmatch(r"[1-9] [1-9] [1-9]", note):
        return None
    parts = np.array(note.split()[::-1], int)
    if (field.shape % parts).any():
        return None
    matrix = np.diag([*parts, 1.0])
    matrix[:3, 3] = (parts - 1) / 2
    return Grid(tuple((field.shape // parts).tolist()), field.index_to_world @ matrix)


def warp_from_vectors(vectors: np.ndarray, grid: Grid, is_lps: bool = True) -> Warp:
    """From millimetres along the last axis, in two parts or three."""
    parts = vectors.shape[-1]
    return _warp_from_planes(vectors.reshape(*grid.shape, parts), parts, grid, is_lps)


def _warp_from_planes(planes: Iterable[np.ndarray], parts: int, grid: Grid, is_lps: bool = True) -> Warp:
    """One at a time, since a field can fill most of the memory."""
    to_steps = (np.linalg.inv(grid.axes) * (lps.SIGNS if is_lps else 1))[:, :parts].astype(np.float32)
    steps = np.empty((3, *grid.shape), np.float32)
    gaps = np.zeros(grid.shape, bool)
    for number, vectors in enumerate(planes):
        if not np.isfinite(vectors).all():
            raise InputError("the field holds values that are not numbers")
        if vectors.max() > _UNDEFINED:
            gaps[number] = vectors.max(-1) > _UNDEFINED
            vectors = np.where(gaps[number, ..., None], 0, vectors)
        by_part = np.moveaxis(vectors, -1, 0).astype(np.float32, order="C")
        np.einsum("ab,bjk->ajk", to_steps, by_part, out=steps[:, number])
    if not gaps.any():
        return field_warp(Field(steps, grid), planar=parts == 2, gaps=None)
    bridged = np.moveaxis(_bridged(np.moveaxis(steps, 0, -1), gaps, grid.spacing), -1, 0)
    return field_warp(Field(np.ascontiguousarray(bridged), grid), planar=parts == 2, gaps=gaps)


def _bridged(vectors: np.ndarray, gaps: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """With the gaps filled in smoothly, about the field's linear trend, so that they add no folds."""
    known = np.argwhere(~gaps)
    if not known.size:
        raise InputError("the field is undefined in every voxel")
    known = known[:: len(known) // 10_000 + 1]
    slope = np.linalg.lstsq(known - known.mean(0), vectors[tuple(known.T)], rcond=None)[0]
    trend = np.tensordot(np.indices(gaps.shape, np.float32), slope.astype(np.float32), (0, 0))
    nearest = ndimage.distance_transform_edt(gaps, spacing, return_distances=False, return_indices=True)
    rest = (vectors - trend)[tuple(nearest)]
    for _ in range(5):
        rest[gaps] = ndimage.gaussian_filter(rest, (*spacing.min() / spacing, 0))[gaps]
    return np.where(gaps[..., None], rest + trend, vectors)


def _require_vectors(components: int, size: list[int]) -> None:
    is_planar = (*size, 1)[2] == 1
    if components != 3 and not (components == 2 and is_planar):
        raise InputError(_NOT_A_FIELD.format("one value" if components == 1 else f"{components} values"))


def _require_lps_frame(path: Path) -> None:
    """SimpleITK tells only that there is a frame. ITK would ignore it, and Slicer refuses any but this one."""
    with path.open("rb") as stream:
        header = stream.read(2**16).partition(b"\n\n")[0]
    frame = _MEASUREMENT_FRAME.search(header)
    numbers = [float(part) for part in re.findall(rb"[^\s(),]+", frame[1])] if frame else []
    if numbers != np.eye(3).ravel().tolist() or not re.search(rb"(?im)^space: *(left-posterior|LPS)", header):
        raise InputError("the measurement frame of the vectors is not LPS, and ITK would ignore that; save it as LPS")


def stored_grid(mapping: Mapping, image: Grid) -> Grid:
    """A field that is coarser or finer than the image stays so. A finer one could fold on the image's grid."""
    if mapping.field and (np.abs(np.log(mapping.field.grid.spacing / image.spacing)) > np.log(1.5)).any():
        return mapping.field.grid
    return image


def as_stored(mapping: Mapping, image: Grid) -> Warp:
    """One direction of a result as its file would read, so that a result and its folder give the same answers."""
    grid = stored_grid(mapping, image)
    whole = warp_from_vectors(mapping.displacement(grid), grid, is_lps=False).smooth
    assert isinstance(whole, Mapping)
    assert whole.field
    return Warp(with_linear_part(whole.field, mapping.linear, in_place=True), grid, image_grid=image)


def write_frame_field(mapping: Mapping, cine: Grid, path: Path) -> None:
    """On the whole grid, or every nth voxel of it, from a `Motion`'s field on a part of that.

    A cine's fields fill hundreds of megabytes, mostly with zeros. Only the rows that move are written: what is
    skipped in a file reads as zeros.
    """
    assert mapping.field
    part = mapping.field.grid
    grid = cine.every(cine.strides_of(part))
    notes = field_notes(mapping, path) | ({} if grid is cine else {IMAGE_NOTE: image_note(grid, cine)})
    first_slice, first_row, first_column = np.rint(grid.index_of(part.index_to_world[:3, 3])).astype(int).tolist()
    rows = np.zeros((part.shape[1], grid.shape[2], 3), VECTOR)
    signs = np.tile(lps.SIGNS, (part.shape[2], 1))
    with path.open("wb") as file:
        start = file.write(field_header(grid, notes))
        for number, vectors in enumerate(mapping.field.to_millimetres(), first_slice):
            rows[:, first_column : first_column + part.shape[2]] = vectors * signs
            file.seek(start + (number * grid.shape[1] + first_row) * rows[0].nbytes)
            file.write(rows.data)
        file.truncate(start + grid.shape[0] * grid.shape[1] * rows[0].nbytes)
