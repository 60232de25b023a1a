"""NIfTI-1, NIfTI-2 and Analyze, through nibabel: ITK turns NaN into 0 and does not notice a truncated .nii.gz."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from nibabel.analyze import AnalyzeHeader
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import header_checks, raw_voxels
from attgan.io.input_file import suffix_among
from attgan.io.nifti_geometry import ijk_to_ras

_PARTNERS = {".hdr": ".img", ".img": ".hdr", ".hdr.gz": ".img.gz", ".img.gz": ".hdr.gz"}
SUFFIXES = (".nii", ".nii.gz", *_PARTNERS)


def volume_grid(header: Nifti1Header, size: Sequence[int]) -> Grid:
    """Of a file that has to be one scalar volume."""
    if len(size) > 4 and size[3] == 1:  # NIfTI keeps the parts of a vector along the fifth axis.
        header_checks.require_scalar(math.prod(size[4:]))
    return grid_of(header, size)


def read_header(path: Path) -> tuple[Nifti1Header, list[int]]:
    """With the size along (i, j, k, ...)."""
    header_file, voxel_file = _header_and_voxel_files(path)
    header = _read_header(header_file)
    if header_file != voxel_file:
        raw_voxels.length_of(header_file)  # Only at its end is the checksum of a gzipped one compared.
    return header, header["dim"][1 : header["dim"][0] + 1].tolist()


def grid_of(header: Nifti1Header, size: Sequence[int]) -> Grid:
    with np.errstate(all="ignore"):  # The grid refuses what is not a number.
        return Grid.from_ijk(header_checks.array_shape(size), ijk_to_ras(header, size))


def read_voxels(path: Path, header: Nifti1Header, shape: tuple[int, ...]) -> np.ndarray:
    header_file, voxel_file = _header_and_voxel_files(path)
    voxels = raw_voxels.read_voxels(voxel_file, shape, _voxel_type(header), _offset(header, voxel_file == header_file))
    return _scaled(voxels, float(header["scl_slope"]), float(header["scl_inter"]))


def require_whole(path: Path) -> None:
    """For voxels of any type and number, none of which are kept."""
    (header, size), (header_file, voxel_file) = read_header(path), _header_and_voxel_files(path)
    end = _offset(header, voxel_file == header_file) + math.prod(size) * int(header["bitpix"]) // 8
    if raw_voxels.length_of(voxel_file) < end:
        raise InputError(header_checks.CUT_SHORT)


def _header_and_voxel_files(path: Path) -> tuple[Path, Path]:
    suffix = suffix_among(path, _PARTNERS)
    if suffix is None:
        return path, path
    stem, ending = path.name[: -len(suffix)], path.name[-len(suffix) :]
    partner = path.with_name(stem + (_PARTNERS[suffix].upper() if ending[:4].isupper() else _PARTNERS[suffix]))
    if not partner.is_file():
        raise InputError(f"its other half, {partner.name}, is missing")
    if not partner.stat().st_size:
        raise InputError(f"its other half, {partner.name}, is empty")
    return (path, partner) if suffix.startswith(".hdr") else (partner, path)


def _read_header(path: Path) -> Nifti1Header:
    block = raw_voxels.read_start(path, Nifti2Header.sizeof_hdr)
    for kind in (Nifti2Header, Nifti1Header):
        if kind.may_contain_header(block):
            return kind(block[: kind.sizeof_hdr], check=False)  # nibabel's checks print, and alter the geometry.
    if suffix_among(path, _PARTNERS) and AnalyzeHeader.may_contain_header(block):
        return _as_nifti(AnalyzeHeader(block[: AnalyzeHeader.sizeof_hdr], check=False))
    raise InputError("this is not a NIfTI or Analyze file, or its header is truncated or damaged")


def _as_nifti(analyze: AnalyzeHeader) -> Nifti1Header:
    """Slicer and ITK read Analyze as a NIfTI without an orientation. They ignore SPM's origin and scale factor."""
    header = Nifti1Header(endianness=analyze.endianness)
    for name in ("dim", "datatype", "bitpix", "pixdim", "vox_offset"):
        header[name] = analyze[name]
    header["dim"][4:] = np.maximum(header["dim"][4:], 1)  # Many writers count four axes, and leave the last at 0.
    return header


def _voxel_type(header: Nifti1Header) -> np.dtype:
    try:
        dtype: np.dtype = header.get_data_dtype()
    except KeyError:
        raise InputError(f"the header gives the unknown voxel type {header['datatype']}") from None
    if dtype.names:
        header_checks.require_scalar(len(dtype.names))
    if dtype.kind == "c":
        raise InputError(header_checks.COMPLEX)
    if dtype.kind not in "iuf" or dtype.itemsize > 8:
        raise InputError(f"the voxel type {header.get_value_label('datatype')} is not supported")
    return dtype


def _offset(header: Nifti1Header, follows_header: bool) -> int:
    if not 0 <= header["vox_offset"] < 2**32:
        raise InputError(f"the header is damaged: it has the voxels start at byte {header['vox_offset']}")
    return max(header.get_data_offset(), header.single_vox_offset if follows_header else 0)  # Some writers leave 0.


def _scaled(voxels: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """Scaled voxels are float32, as in Slicer, unless they were stored as float64."""
    intercept = intercept if math.isfinite(intercept) else 0.0
    if slope == 0 or not math.isfinite(slope) or (slope, intercept) == (1, 0):
        return voxels
    voxels = voxels.astype(np.float64 if voxels.dtype == np.float64 else np.float32, copy=False)
    voxels *= slope
    voxels += intercept
    return voxels
