"""Where a NIfTI image lies. Its header can say so in three ways that disagree; this picks as Slicer and ITK do."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.quaternions import quat2mat
from scipy.linalg import polar

from attgan.errors import InputError
from attgan.io import lps
from attgan.io.shear import HARMLESS_VOXELS, is_sheared, shear_cosine

_SCANNER = 1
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
    sform, qform = header.get_sform(), _spaced(_qform(header), header)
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
    qform, lengths = _spaced(_qform(header), header), np.linalg.norm(axes, axis=0)
    if not np.allclose(lengths[:2], np.abs(header["pixdim"][1:3]), rtol=_ROUNDING_SHARE, atol=0):
        return False
    if header["sform_code"] in (_SCANNER, header["qform_code"]):
        leeway = np.arcsin(shear_cosine(axes)) * np.linalg.norm(lengths * (*size, 1)[:3])
        return bool(_most_apart(sform, qform, size) <= leeway)
    derived = sform.copy()  # the qform that nibabel and niftilib make of this sform
    derived[:3, :3] = polar(axes / lengths)[0] * lengths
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
