"""The links that the entries of an ITK transform file stand for."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from attgan.chains import Chain, Link
from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import header_checks, lps
from attgan.io.fields import warp_from_vectors
from attgan.io.itk_entries import DAMAGED, Entry, read_entries
from attgan.io.itk_messages import captured_messages
from attgan.io.itk_paths import ascii_folder
from attgan.io.thin_plates import thin_plate_warp
from attgan.links import Warp, spline_warp

_OLD_SPLINE = "BSplineDeformableTransform"  # ITK 3's
_MOST_LINEAR_PARAMETERS = 24


def read_itk_transform(path: Path) -> list[Link]:
    entries = read_entries(path)
    kinds = [entry.kind for entry in entries]
    if kinds[:1] == ["CompositeTransform"]:
        del entries[0]
    elif len(entries) == 2 and kinds[0] == _OLD_SPLINE:
        bulk = _matrix(entries[1])  # ITK 3 adds the spline's displacement to this: the same as undoing it on each knot.
        chain = Chain((_spline(entries[0], np.linalg.inv(bulk[:3, :3])), bulk))
        return list((chain.inverted() if entries[0].backwards else chain).links)
    elif len(entries) > 1:
        raise InputError("the file lists several transforms without joining them; save each in a file of its own")
    if not entries:
        raise InputError(DAMAGED)
    return [_link(entry) for entry in reversed(entries)]  # ITK applies the last one first.


def checked_matrix(matrix: np.ndarray) -> np.ndarray:
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise InputError("the matrix flattens space, or holds values that are not numbers")
    return matrix


def _link(entry: Entry) -> Link:
    if entry.kind.endswith("DisplacementFieldTransform"):
        grid = _grid(entry)
        warp = warp_from_vectors(entry.parameters.reshape(-1, entry.dimension), grid)
    elif entry.kind in ("BSplineTransform", _OLD_SPLINE):
        warp = _spline(entry, np.eye(3))
    elif entry.kind == "ThinPlateSplineKernelTransform":
        warp = _thin_plate(entry)
    else:
        return _matrix(entry)
    return warp.inverted() if entry.backwards else warp


def _matrix(entry: Entry) -> np.ndarray:
    """Read off from where points land. SimpleITK builds most of ITK's linear classes only from a file."""
    size, matrix = entry.dimension, np.eye(4)
    unknown = InputError(f"the class {entry.kind} is not supported; save it as a displacement field")
    if entry.backwards or "Kernel" in entry.kind or entry.parameters.size > _MOST_LINEAR_PARAMETERS:
        raise unknown
    parameters, fixed = (" ".join(map(repr, numbers.tolist())) for numbers in (entry.parameters, entry.fixed))
    with ascii_folder() as folder, captured_messages():
        file = folder / "linear.tfm"
        file.write_text(
            f"Transform: {entry.kind}_double_{size}_{size}\nParameters: {parameters}\nFixedParameters: {fixed}\n"
        )
        try:
            transform = sitk.ReadTransform(str(file))
        except RuntimeError as error:
            raise (unknown if "Could not create an instance" in str(error) else InputError(DAMAGED)) from error
    if not transform.IsLinear():
        raise unknown
    centre = min(size, transform.GetNumberOfFixedParameters())
    if entry.parameters.size < transform.GetNumberOfParameters() or entry.fixed.size < centre:
        raise InputError(DAMAGED)
    origin, *ends = np.array([transform.TransformPoint(point) for point in np.eye(size + 1, size, -1).tolist()])
    with np.errstate(all="ignore"):  # The check refuses what is not a number.
        matrix[:size, :size], matrix[:size, 3] = (ends - origin).T, origin
        return checked_matrix(lps.FLIP @ matrix @ lps.FLIP)


def _grid(entry: Entry) -> Grid:
    """That of a field's voxels or a B-spline's knots. Early versions of ITK 3 stored no directions."""
    size, ijk_to_lps = entry.dimension, np.eye(4)
    if entry.fixed.size not in (3 * size, (3 + size) * size):
        raise InputError(DAMAGED)
    counts, origin, spacing, *directions = entry.fixed.reshape(-1, size)
    if (counts < 1).any() or (counts % 1).any() or counts.prod() * size != entry.parameters.size:
        raise InputError(DAMAGED)
    ijk_to_lps[:size, :size], ijk_to_lps[:size, 3] = (directions or np.eye(size)) * spacing, origin
    return Grid.from_ijk(header_checks.array_shape(counts.astype(int).tolist()), lps.FLIP @ ijk_to_lps)


def _spline(entry: Entry, turn: np.ndarray) -> Warp:
    knots, size = _grid(entry), entry.dimension
    if min(knots.shape[-size:]) <= entry.order:
        raise InputError("the B-spline has too few knots")
    coefficients = np.tensordot((turn * lps.SIGNS)[:, :size], entry.parameters.reshape(size, *knots.shape), 1)
    return spline_warp(coefficients, knots, entry.order)


def _thin_plate(entry: Entry) -> Warp:
    size = entry.dimension
    if entry.parameters.size != entry.fixed.size or entry.fixed.size % size:
        raise InputError(DAMAGED)
    to_ras = np.diag(lps.SIGNS)[:size]
    return thin_plate_warp(entry.parameters.reshape(-1, size) @ to_ras, entry.fixed.reshape(-1, size) @ to_ras)
