"""Images and transforms as ITK stores them. The paths are in a staging folder and have lower-case suffixes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.images.resample import same_grid, slabs
from attgan.io import lps
from attgan.io.images.shear import grid_for_file, loses_shear
from attgan.io.images.text_headers import header, space_axes
from attgan.io.itk import captured_messages, itk_output_path
from attgan.system.threads import one_ahead

IMAGE_SUFFIXES = (".nrrd", ".nii", ".nii.gz", ".mha")
FIELD_SUFFIXES = (*IMAGE_SUFFIXES, ".h5")
LINEAR_NOTE = "attgan_linear_part"  # A 4 x 4 LPS matrix, by rows. Only NRRD and MetaImage keep it.
IMAGE_NOTE = "attgan_image_grid"  # Of a coarse field: its image's size, and the field's strides in that, by i, j, k.
SPLIT_NOTE = "attgan_split_voxels"  # Of a fine field: its voxels to each of its image's, by i, j, k.
NEAREST_ITK_TYPE = {"bool": "uint8", "float16": "float32"}
VECTOR = np.dtype("<f4")
_DISK_BLOCK_BYTES = 4096
_HDF5_OVERHEAD_BYTES = 2**20


def write_image(volume: Volume, path: Path, notes: dict[str, str] | None = None) -> None:
    dtype = volume.array.dtype.name
    voxels = np.ascontiguousarray(volume.array, np.dtype(NEAREST_ITK_TYPE.get(dtype, dtype)).newbyteorder("<"))
    if path.suffix == ".nrrd":  # ITK would need a copy
        with path.open("wb") as file:
            file.write(header(voxels.dtype, volume.grid, space_axes(volume.grid), {"encoding": "raw"}, notes or {}))
            file.write(voxels.data)
    else:
        _write_noted(_image(voxels, volume.grid, path), notes or {}, path)


def write_field(mapping: Mapping, grid: Grid, path: Path, made_for: Grid | None = None) -> None:
    """The whole mapping as LPS displacements on the grid, which may be coarser or finer than its image's."""
    grid = grid_for_file(grid, path)
    notes = field_notes(mapping, path)
    if made_for and (split := split_note(grid, made_for)):
        notes[SPLIT_NOTE] = split
    elif made_for:
        notes[IMAGE_NOTE] = image_note(grid, made_for)
    if path.suffix == ".nrrd":  # ITK would need the whole field twice more
        with path.open("wb") as file:
            file.write(field_header(grid, notes))
            for _, vectors in _slabs_of_vectors(mapping, grid):
                file.write(vectors.data)
    elif path.suffix == ".h5":
        vectors = _all_vectors(mapping, grid)
        transform = sitk.DisplacementFieldTransform(_image(vectors.astype(np.float64), grid, path))
        with _writing(path) as name:
            # After a failed write HDF5 crashes the process as it exits, so make sure of the room first.
            _require_room_after(Path(name), 2 * vectors.nbytes + _HDF5_OVERHEAD_BYTES)
            sitk.WriteTransform(transform, name)
    else:
        _write_noted(_image(_all_vectors(mapping, grid), grid, path), notes, path)


def image_note(field: Grid, image: Grid) -> str:
    return " ".join(map(str, (*image.shape[::-1], *image.strides_of(field)[::-1])))


def field_header(grid: Grid, notes: dict[str, str]) -> bytes:
    """Of a NRRD file."""
    return header(VECTOR, grid, [(3, "none", "vector"), *space_axes(grid)], {"encoding": "raw"}, notes)


def _all_vectors(mapping: Mapping, grid: Grid) -> np.ndarray:
    whole = np.empty((*grid.shape, 3), VECTOR)
    for rows, vectors in _slabs_of_vectors(mapping, grid):
        whole[rows] = vectors
    return whole


def _slabs_of_vectors(mapping: Mapping, grid: Grid) -> Iterator[tuple[slice, np.ndarray]]:
    def convert(slab: tuple[slice, Grid]) -> tuple[slice, np.ndarray]:
        rows, part = slab
        return rows, _lps_vectors(_on_rows(mapping, grid, rows, part), part)

    return one_ahead(convert, list(slabs(grid, least_rows=8)))


def _on_rows(mapping: Mapping, grid: Grid, rows: slice, part: Grid) -> Mapping:
    """At its own voxels, a field then needs no interpolation."""
    if mapping.field and same_grid(mapping.field.grid, grid):
        return Mapping(mapping.linear, Field(mapping.field.steps[:, rows], part))
    return mapping


def _lps_vectors(mapping: Mapping, grid: Grid) -> np.ndarray:
    vectors = mapping.displacement(grid).astype(VECTOR, copy=False)
    vectors.reshape(-1, 3 * grid.shape[2])[:] *= np.tile(lps.SIGNS.astype(VECTOR), grid.shape[2])  # By rows: fast.
    return vectors


def _write_noted(image: sitk.Image, notes: dict[str, str], path: Path) -> None:
    for key, text in notes.items():
        image.SetMetaData(key, text)
    with _writing(path) as name:
        sitk.WriteImage(image, name)


def split_note(field: Grid, image: Grid) -> str:
    """Empty unless the field is finer than its image."""
    parts = np.array(field.shape) // image.shape
    return " ".join(map(str, parts[::-1])) if parts.prod() > 1 else ""


def field_notes(mapping: Mapping, path: Path) -> dict[str, str]:
    notes = {LINEAR_NOTE: " ".join(map(repr, (lps.FLIP @ mapping.linear @ lps.FLIP).ravel().tolist()))}
    if path.suffix == ".nrrd":  # Slicer knows a transform by this code. In NIfTI, ITK would turn the vectors for it.
        notes["intent_code"] = "1006"
    return notes


def write_affine(linear: np.ndarray, path: Path) -> None:
    matrix = lps.FLIP @ linear @ lps.FLIP
    with _writing(path) as name:
        sitk.WriteTransform(sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist()), name)


def refuse_lost_shear(grid: Grid, path: Path) -> None:
    if loses_shear(grid, path):
        raise InputError(f"{path.name}: Slicer and ITK would drop this grid's shear from a NIfTI file; write NRRD")


def _image(array: np.ndarray, grid: Grid, path: Path) -> sitk.Image:
    refuse_lost_shear(grid, path)
    return itk_image(array, lps.Geometry.of(grid))


def itk_image(array: np.ndarray, geometry: lps.Geometry) -> sitk.Image:
    """A copy of an array indexed [..., k, j, i]. One axis more than the geometry has holds the parts of a vector."""
    image = sitk.GetImageFromArray(array, isVector=array.ndim > len(geometry.origin))
    image.SetSpacing(geometry.spacing)
    image.SetDirection(geometry.direction.ravel().tolist())
    image.SetOrigin(geometry.origin)
    return image


@contextmanager
def _writing(path: Path) -> Iterator[str]:
    """Yield the name for ITK. Its writers miss some failed writes and name the cause of none, so ask the disk."""
    with itk_output_path(path) as place:
        try:
            with captured_messages():
                yield str(place)
        except RuntimeError as error:
            _require_room_after(place)
            raise OSError(f"ITK failed to write {path.name}") from error
        _require_room_after(place)
        if not place.stat().st_size:
            raise OSError(f"ITK wrote nothing to {path.name}")


def _require_room_after(path: Path, room: int = _DISK_BLOCK_BYTES) -> None:
    """Raise the system's own error if the file cannot grow by this many bytes."""
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(room))
        file.flush()
        file.truncate(size)
