"""NIfTI-1, NIfTI-2 and Analyze, through nibabel: ITK turns NaN into 0 and does not notice a truncated .nii.gz.

A header can say where the image lies in three ways that disagree. This picks as Slicer and ITK do.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from nibabel.analyze import AnalyzeHeader
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.quaternions import quat2mat

from attgan.errors import InputError
from attgan.geometry import Grid, at_right_angles
from attgan.io import lps
from attgan.io.images import limits, raw_voxels
from attgan.io.images.shear import HARMLESS_VOXELS, is_sheared, shear_cosine
from attgan.io.input_file import suffix_among

_PARTNERS = {".hdr": ".img", ".img": ".hdr", ".hdr.gz": ".img.gz", ".img.gz": ".hdr.gz"}
SUFFIXES = (".nii", ".nii.gz", *_PARTNERS)
_SCANNER = 1  # the code of a sform or qform in the scanner's coordinates
_MILLIMETRES_PER_UNIT = {1: 1000.0, 3: 0.001}  # Metres and microns. Any other code means millimetres.
_SAME_PLACE_VOXELS = 0.5  # A quaternion near a half turn is rounded by nearly that much, across a large image.
_ROUNDING_SHARE = 1e-3


def ijk_to_ras(header: Nifti1Header, size: Sequence[int]) -> np.ndarray:
    """Directions and origin come from the sform or the qform, and the spacing from pixdim.

    A tilted scan takes all from its sform. ITK fails on that, or puts the voxels where they were not taken.
    """
    matrix = header.get_sform() if _keeps_shear(header, size) else _spaced(_directions_and_origin(header), header)
    matrix[:3] *= _unit(header)
    if len(size) == 2 and np.allclose(matrix[2, :2], 0, atol=1e-6):
        matrix[:3, 2], matrix[2, 3] = (0, 0, 1), 0  # Slicer puts an axial 2D image at S = 0, 1 mm thick.
    return matrix


def geometry_notices(header: Nifti1Header, size: Sequence[int]) -> tuple[str, ...]:
    """Other programs choose otherwise between a sform and a qform that differ."""
    if header["qform_code"] <= 0 or not _has_sform(header):
        return ()
    sform = header.get_sform()
    qform = _spaced(_qform(header), header)
    apart = _most_apart(sform, qform, size)
    if not apart > _SAME_PLACE_VOXELS * np.linalg.norm(qform[:3, :2], axis=0).min():
        return ()
    if _keeps_shear(header, size):
        reading = "sform, which alone can hold its shear. Slicer and SimpleITK go by the qform"
    elif _goes_by_qform(header):
        reading = "qform, as in Slicer and SimpleITK. nibabel, FSL and SPM go by the sform"
    else:
        reading = "sform and the voxel size in pixdim, as in Slicer and SimpleITK. Other programs may differ"
    return (f"has a sform and a qform up to {apart * _unit(header):.3g} mm apart. It was placed by the {reading}.",)


def _unit(header: Nifti1Header) -> float:
    return _MILLIMETRES_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)


def _spaced(directions_and_origin: np.ndarray, header: Nifti1Header) -> np.ndarray:
    spacing = header["pixdim"][1:4]
    return directions_and_origin * (*np.where(np.isfinite(spacing) & (spacing != 0), spacing, 1), 1)


def _most_apart(first: np.ndarray, second: np.ndarray, size: Sequence[int]) -> float:
    corners = np.array(list(product(*((0, count - 1) for count in (*size, 1)[:3]), (1,))))
    return float(np.linalg.norm(corners @ (first - second).T, axis=1).max())


def _has_sform(header: Nifti1Header) -> bool:
    sform = header.get_sform()
    return bool(header["sform_code"] > 0 and np.isfinite(sform).all() and np.linalg.matrix_rank(sform[:3, :3]) == 3)


def _goes_by_qform(header: Nifti1Header) -> bool:
    if header["qform_code"] <= 0:
        return False
    return not _has_sform(header) or header["sform_code"] != _SCANNER or is_sheared(header.get_sform()[:3, :3])


def _keeps_shear(header: Nifti1Header, size: Sequence[int]) -> bool:
    """Whether the shear is the scan's own, and any qform only the nearest that a qform can come to it.

    A sform that a registration to a template left is sheared too, but there the qform still has the scanner's place.
    """
    sform = header.get_sform()
    axes = sform[:3, :3]
    if not _has_sform(header) or not is_sheared(axes) or shear_cosine(axes) * max(size) <= HARMLESS_VOXELS:
        return False
    if header["qform_code"] <= 0:
        return True
    qform = _spaced(_qform(header), header)
    lengths = np.linalg.norm(axes, axis=0)
    if not np.allclose(lengths[:2], np.abs(header["pixdim"][1:3]), rtol=_ROUNDING_SHARE, atol=0):
        return False
    if header["sform_code"] in (_SCANNER, header["qform_code"]):
        leeway = np.arcsin(shear_cosine(axes)) * np.linalg.norm(lengths * (*size, 1)[:3])
        return bool(_most_apart(sform, qform, size) <= leeway)
    derived = sform.copy()  # the qform that nibabel and niftilib make of this sform
    derived[:3, :3] = at_right_angles(axes / lengths) * lengths
    return bool(np.allclose(derived, qform, rtol=0, atol=_ROUNDING_SHARE * lengths.min()))


def _directions_and_origin(header: Nifti1Header) -> np.ndarray:
    if _goes_by_qform(header):
        return _qform(header)
    if header["sform_code"] <= 0:
        return lps.FLIP.copy()
    if not _has_sform(header):
        raise InputError("the orientation in the header (sform) is zero or not a number")
    sform: np.ndarray = header.get_sform()
    sform[:3, :3] /= np.linalg.norm(sform[:3, :3], axis=0)
    return sform


def _qform(header: Nifti1Header) -> np.ndarray:
    vector = np.array([header[f"quatern_{part}"] for part in "bcd"], float)
    scalar_squared = 1 - vector @ vector  # Float32 rounding leaves a half turn a little off zero, on either side.
    matrix = np.eye(4)
    matrix[:3, :3] = quat2mat([np.sqrt(scalar_squared) if scalar_squared > 1e-7 else 0, *vector])
    matrix[:3, 2] *= -1 if header["pixdim"][0] < 0 else 1
    matrix[:3, 3] = [header[f"qoffset_{axis}"] for axis in "xyz"]
    return matrix


def volume_grid(header: Nifti1Header, size: Sequence[int]) -> Grid:
    """Of a file that has to be one scalar volume."""
    if len(size) > 4 and size[3] == 1:  # NIfTI keeps the parts of a vector along the fifth axis.
        limits.require_scalar(math.prod(size[4:]))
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
        return Grid.from_ijk(limits.array_shape(size), ijk_to_ras(header, size))


def read_voxels(path: Path, header: Nifti1Header, shape: tuple[int, ...]) -> np.ndarray:
    header_file, voxel_file = _header_and_voxel_files(path)
    voxels = raw_voxels.read_voxels(voxel_file, shape, _voxel_type(header), _offset(header, voxel_file == header_file))
    return scaled(voxels, float(header["scl_slope"]), float(header["scl_inter"]))


def require_whole(path: Path) -> None:
    """For voxels of any type and number, none of which are kept."""
    (header, size), (header_file, voxel_file) = read_header(path), _header_and_voxel_files(path)
    end = _offset(header, voxel_file == header_file) + math.prod(size) * int(header["bitpix"]) // 8
    if raw_voxels.length_of(voxel_file) < end:
        raise InputError(limits.CUT_SHORT)


def _header_and_voxel_files(path: Path) -> tuple[Path, Path]:
    suffix = suffix_among(path, _PARTNERS)
    if suffix is None:
        return path, path
    stem = path.name[: -len(suffix)]
    ending = path.name[-len(suffix) :]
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
        return as_nifti(AnalyzeHeader(block[: AnalyzeHeader.sizeof_hdr], check=False))
    raise InputError("this is not a NIfTI or Analyze file, or its header is truncated or damaged")


def as_nifti(analyze: AnalyzeHeader) -> Nifti1Header:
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
        limits.require_scalar(len(dtype.names))
    if dtype.kind == "c":
        raise InputError(limits.COMPLEX)
    if dtype.kind not in "iuf" or dtype.itemsize > 8:
        raise InputError(f"the voxel type {header.get_value_label('datatype')} is not supported")
    return dtype


def _offset(header: Nifti1Header, follows_header: bool) -> int:
    if not 0 <= header["vox_offset"] < 2**32:
        raise InputError(f"the header is damaged: it has the voxels start at byte {header['vox_offset']}")
    return max(header.get_data_offset(), header.single_vox_offset if follows_header else 0)  # Some writers leave 0.


def scaled(voxels: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """Scaled voxels are float32, as in Slicer, unless they were stored as float64."""
    intercept = intercept if math.isfinite(intercept) else 0.0
    if slope == 0 or not math.isfinite(slope) or (slope, intercept) == (1, 0):
        return voxels
    voxels = voxels.astype(np.float64 if voxels.dtype == np.float64 else np.float32, copy=False)
    voxels *= slope
    voxels += intercept
    return voxels
