"""Where a NIfTI image lies. Its header can say so in three ways that disagree; this picks as Slicer and ITK do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.quaternions import quat2mat

from attgan.errors import InputError
from attgan.io import lps

_SCANNER = 1
_MILLIMETRES_PER_UNIT = {1: 1000.0, 3: 0.001}  # Metres and microns. Any other code means millimetres.
_ROUNDING_COSINE = 1e-4  # Up to here ITK takes two axes for perpendicular.
_HARMLESS_SHEAR_VOXELS = 0.1


def ijk_to_ras(header: Nifti1Header, size: Sequence[int]) -> np.ndarray:
    """Directions and origin come from the sform or the qform, but the spacing always comes from pixdim."""
    matrix = _directions_and_origin(header, size)
    spacing = header["pixdim"][1:4]
    matrix[:3, :3] *= np.where(np.isfinite(spacing) & (spacing != 0), spacing, 1)
    matrix[:3] *= _MILLIMETRES_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    if len(size) == 2 and np.allclose(matrix[2, :2], 0, atol=1e-6):
        matrix[:3, 2], matrix[2, 3] = (0, 0, 1), 0  # Slicer puts an axial 2D image at S = 0, 1 mm thick.
    return matrix


def is_sheared(axes: np.ndarray) -> bool:
    """Whether these columns stray from right angles by more than rounding explains."""
    return _shear_cosine(axes) > _ROUNDING_COSINE


def _shear_cosine(axes: np.ndarray) -> float:
    directions = axes / np.linalg.norm(axes, axis=0)
    return float(np.abs(directions.T @ directions - np.eye(3)).max())


def _directions_and_origin(header: Nifti1Header, size: Sequence[int]) -> np.ndarray:
    has_qform = header["qform_code"] > 0
    if header["sform_code"] <= 0:
        return _qform(header) if has_qform else lps.FLIP.copy()
    sform: np.ndarray = header.get_sform()
    axes = sform[:3, :3]
    if not np.isfinite(sform).all() or np.linalg.matrix_rank(axes) < 3:
        if has_qform:
            return _qform(header)
        raise InputError("the orientation in the header (sform) is zero or not a number")
    if is_sheared(axes) and _shear_cosine(axes) * max(size) > _HARMLESS_SHEAR_VOXELS:
        raise InputError(
            f"the header (sform) is sheared by {np.degrees(np.arcsin(_shear_cosine(axes))):.2g} degrees, as from a "
            "tilted gantry, and Slicer and ITK would ignore that; resample the image onto a rectangular grid"
        )
    if has_qform and (header["sform_code"] != _SCANNER or is_sheared(axes)):
        return _qform(header)
    sform[:3, :3] /= np.linalg.norm(axes, axis=0)
    return sform


def _qform(header: Nifti1Header) -> np.ndarray:
    vector = np.array([header[f"quatern_{part}"] for part in "bcd"], float)
    scalar_squared = 1 - vector @ vector  # Float32 rounding leaves a half turn a little off zero, on either side.
    matrix = np.eye(4)
    matrix[:3, :3] = quat2mat([np.sqrt(scalar_squared) if scalar_squared > 1e-7 else 0, *vector])
    matrix[:3, 2] *= -1 if header["pixdim"][0] < 0 else 1
    matrix[:3, 3] = [header[f"qoffset_{axis}"] for axis in "xyz"]
    return matrix
