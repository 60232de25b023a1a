"""Images and transforms as ITK stores them. The paths are in a staging folder and have lower-case suffixes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.io import lps
from attgan.io.itk_messages import captured_messages
from attgan.io.nifti_geometry import is_sheared

IMAGE_SUFFIXES = (".nrrd", ".nii", ".nii.gz", ".mha")
FIELD_SUFFIXES = (*IMAGE_SUFFIXES, ".h5")
LINEAR_NOTE = "attgan_linear_part"  # A 4 x 4 LPS matrix, by rows. Only NRRD and MetaImage keep it.
IMAGE_NOTE = "attgan_image_grid"  # Of a coarse field: its image's size, and the field's strides in that, by i, j, k.
_NEAREST_ITK_TYPE = {"bool": "uint8", "float16": "float32"}
_DISK_BLOCK_BYTES = 4096
_HDF5_OVERHEAD_BYTES = 2**20


def write_image(volume: Volume, path: Path, notes: dict[str, str] | None = None) -> None:
    dtype = volume.array.dtype.name
    image = _image(np.ascontiguousarray(volume.array, _NEAREST_ITK_TYPE.get(dtype, dtype)), volume.grid, path)
    for key, text in (notes or {}).items():
        image.SetMetaData(key, text)
    with _writing(path):
        sitk.WriteImage(image, str(path))


def write_field(mapping: Mapping, grid: Grid, path: Path, finer: Grid | None = None) -> None:
    """The whole mapping as LPS displacements on the grid, which may be every nth voxel of a `finer` one."""
    vectors = mapping.displacement(grid)
    vectors.reshape(-1, 3 * grid.shape[2])[:] *= np.tile(lps.SIGNS.astype(np.float32), grid.shape[2])  # By rows: fast.
    if path.suffix == ".h5":
        transform = sitk.DisplacementFieldTransform(_image(vectors.astype(np.float64), grid, path))
        # After a failed write HDF5 crashes the process as it exits, so make sure of the room first.
        _require_room_after(path, 2 * vectors.nbytes + _HDF5_OVERHEAD_BYTES)
        with _writing(path):
            sitk.WriteTransform(transform, str(path))
    else:
        image = _image(vectors, grid, path)
        image.SetMetaData(LINEAR_NOTE, linear_note(mapping))
        if finer:
            strides = np.rint(grid.spacing / finer.spacing).astype(int)
            image.SetMetaData(IMAGE_NOTE, " ".join(map(str, (*finer.shape[::-1], *strides[::-1]))))
        with _writing(path):
            sitk.WriteImage(image, str(path))


def linear_note(mapping: Mapping) -> str:
    return " ".join(map(repr, (lps.FLIP @ mapping.linear @ lps.FLIP).ravel().tolist()))


def write_affine(linear: np.ndarray, path: Path) -> None:
    matrix = lps.FLIP @ linear @ lps.FLIP
    with _writing(path):
        sitk.WriteTransform(sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist()), str(path))


def refuse_lost_shear(grid: Grid, path: Path) -> None:
    if path.name.endswith((".nii", ".nii.gz")) and is_sheared(grid.axes):
        raise InputError(f"{path.name}: Slicer and ITK would drop this grid's shear from a NIfTI file; write NRRD")


def _image(array: np.ndarray, grid: Grid, path: Path) -> sitk.Image:
    refuse_lost_shear(grid, path)
    ijk_to_lps = lps.FLIP @ grid.ijk_to_ras
    spacing = grid.spacing[::-1]
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((ijk_to_lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(ijk_to_lps[:3, 3].tolist())
    return image


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """ITK's writers miss some failed writes and name the cause of none, so ask the disk once they are done."""
    try:
        with captured_messages():
            yield
    except RuntimeError as error:
        _require_room_after(path)
        raise OSError(f"ITK failed to write {path.name}") from error
    _require_room_after(path)


def _require_room_after(path: Path, room: int = _DISK_BLOCK_BYTES) -> None:
    """Raise the system's own error if the file cannot grow by this many bytes."""
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(room))
        file.flush()
        file.truncate(size)
