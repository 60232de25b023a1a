"""ITK's transform files, through SimpleITK."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from attgan.chains import Chain, Link
from attgan.errors import InputError
from attgan.io import lps
from attgan.io.fields import warp_from_vectors
from attgan.io.itk_messages import captured_messages
from attgan.io.itk_reading import grid_of
from attgan.links import Warp, spline_warp

SUFFIXES = (".tfm", ".txt", ".mat", ".h5", ".hdf5")
_WARP_CLASS = re.compile(rb"(Inverse)?(DisplacementField|BSpline)(Deformable)?(Transform_(?:double|float)_\d_\d)")
_FIRST_IN_TEXT = re.compile(rb"^Transform: \w+(_(?:double|float)_\d_\d)", re.MULTILINE)
_TO_GRID = "convert it to a grid transform in Slicer's Transforms module, and save that"


def read_itk_transform(path: Path) -> list[Link]:
    """SimpleITK lacks Slicer's Inverse... classes and ITK 3's B-spline. Each has the parameters of a class that it
    knows, so it is handed a copy with those names, and what the names meant is put back here."""
    content, suffix = path.read_bytes(), path.suffix.lower()
    is_text = suffix in (".tfm", ".txt")
    if b"(Transform " in content[:4096] and is_text:
        raise InputError("this is an Elastix parameter file; run `transformix -def all` on it and give that field")
    classes = [(bool(found[1]), bool(found[3])) for found in _WARP_CLASS.finditer(content)]
    is_list = is_text and b"CompositeTransform" not in content
    if is_list:  # Of a plain list SimpleITK would keep only the first.
        content = _FIRST_IN_TEXT.sub(rb"Transform: CompositeTransform\1\n\g<0>", content, count=1)
    padding = b" " if is_text else b"\0"
    parts = _parts(_read(_WARP_CLASS.sub(lambda x: (x[2] + x[4]).ljust(len(x[0]), padding), content), suffix))
    if len(classes) != sum(not part.IsLinear() for part in parts):
        raise InputError(f"the file holds a kind of transform that cannot be read here; {_TO_GRID}")
    if is_list and len(parts) > 1:
        if len(parts) > 2 or parts[0].IsLinear() or not parts[1].IsLinear() or not classes[0][1]:
            raise InputError("the file lists several transforms without joining them; save each in a file of its own")
        bulk = _matrix(parts[1])  # ITK 3 adds the spline's displacement to this: the same as undoing it on each knot.
        chain = Chain((_spline(parts[0], np.linalg.inv(bulk[:3, :3])), bulk))
        return list((chain.inverted() if classes[0][0] else chain).links)
    backwards = (is_inverse for is_inverse, _ in classes)
    links = [_matrix(part) if part.IsLinear() else _warp(part, next(backwards)) for part in parts]
    return links[::-1]  # ITK applies the last one first.


def _read(content: bytes, suffix: str) -> sitk.Transform:
    with tempfile.TemporaryDirectory() as folder, captured_messages() as printed:
        copy = Path(folder, f"transform{suffix}")
        copy.write_bytes(content)
        try:
            transform = sitk.ReadTransform(str(copy))
        except RuntimeError as error:
            unknown = re.search(r'Could not create an instance of "([A-Za-z0-9]+)_', str(error))
            if unknown:
                kind = "a thin-plate spline" if "ThinPlate" in unknown[1] else f"the class {unknown[1]}"
                raise InputError(f"SimpleITK cannot read {kind}; {_TO_GRID}") from error
            raise InputError(
                "this is not an ITK transform file, or it is truncated or damaged "
                "(a bare matrix, as from FSL or NiftyReg, does not say which coordinates it uses)"
            ) from error
        if "more than one transform" in printed():
            raise InputError(f"SimpleITK would read only the first of the transforms in this file; {_TO_GRID}")
    return transform


def _parts(transform: sitk.Transform) -> list[sitk.Transform]:
    if not isinstance(transform, sitk.CompositeTransform):
        return [transform]
    inner = (transform.GetNthTransform(place).Downcast() for place in range(transform.GetNumberOfTransforms()))
    return [part for each in inner for part in _parts(each)]


def _matrix(transform: sitk.Transform) -> np.ndarray:
    """Read off from where points land, which serves every linear class."""
    size, matrix = transform.GetDimension(), np.eye(4)
    origin, *ends = np.array([transform.TransformPoint(point) for point in np.eye(size + 1, size, -1).tolist()])
    matrix[:size, :size], matrix[:size, 3] = (ends - origin).T, origin
    return checked_matrix(lps.FLIP @ matrix @ lps.FLIP)


def checked_matrix(matrix: np.ndarray) -> np.ndarray:
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise InputError("the matrix flattens space, or holds values that are not numbers")
    return matrix


def _warp(transform: sitk.Transform, backwards: bool) -> Warp:
    if isinstance(transform, sitk.BSplineTransform):
        warp = _spline(transform, np.eye(3))
    elif isinstance(transform, sitk.DisplacementFieldTransform):
        image = transform.GetDisplacementField()
        warp = warp_from_vectors(sitk.GetArrayViewFromImage(image), grid_of(image, image.GetSize()))
    else:
        raise InputError(f"the class {transform.GetName()} is not supported; save it as a displacement field")
    return warp.inverted() if backwards else warp


def _spline(transform: sitk.BSplineTransform, turn: np.ndarray) -> Warp:
    images = transform.GetCoefficientImages()
    knots = grid_of(images[0], images[0].GetSize())
    parameters = np.reshape(transform.GetParameters(), (len(images), *knots.shape))
    if not np.isfinite(parameters).all():
        raise InputError("the B-spline holds values that are not numbers")
    return spline_warp(np.tensordot((turn * lps.SIGNS)[:, : len(images)], parameters, 1), knots, transform.GetOrder())
