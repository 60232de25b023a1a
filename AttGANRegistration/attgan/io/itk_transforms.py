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
_CLASS_ENDING = re.compile(rb"Transform_(?:double|float)_\d_\d")
_WARP_CLASS = re.compile(rb"(?:Inverse)?(DisplacementField|BSpline)(?:Deformable)?Transform_[a-z]+_\d_\d$")
_FIRST_IN_TEXT = re.compile(rb"^Transform: \w+(_(?:double|float)_\d_\d)", re.MULTILINE)
_LINK_IN_TEXT = re.compile(rb"^Transform: (?!Composite)", re.MULTILINE)
_TO_GRID = "convert it to a grid transform in Slicer's Transforms module, and save that"


def read_itk_transform(path: Path) -> list[Link]:
    content, suffix = path.read_bytes(), path.suffix.lower()
    is_text, is_list = suffix in (".tfm", ".txt"), False
    if is_text:
        if b"(Transform " in content:
            raise InputError("this is an Elastix parameter file; run `transformix -def all` on it and give that field")
        if content.count(b"FixedParameters:") < len(_LINK_IN_TEXT.findall(content)):  # ITK would read an identity.
            raise InputError("the file is truncated or damaged: a transform lacks its FixedParameters")
        if is_list := b"CompositeTransform" not in content:  # Of a plain list SimpleITK would keep only the first.
            content = _FIRST_IN_TEXT.sub(rb"Transform: CompositeTransform\1\n\g<0>", content, count=1)
    renamed, names = _with_known_classes(content, b" " if is_text else b"\0")
    parts = _parts(_read(renamed, suffix))
    if len(names) != sum(not part.IsLinear() for part in parts):
        raise InputError("the file holds a kind of transform that is not supported; save it as a displacement field")
    backwards = (name.startswith(b"Inverse") for name in names)
    if is_list and len(parts) > 1:
        if [part.IsLinear() for part in parts] != [False, True] or b"Deformable" not in names[0]:
            raise InputError("the file lists several transforms without joining them; save each in a file of its own")
        bulk = _matrix(parts[1])  # ITK 3 adds the spline's displacement to this: the same as undoing it on each knot.
        chain = Chain((_spline(parts[0], np.linalg.inv(bulk[:3, :3])), bulk))
        return list((chain.inverted() if next(backwards) else chain).links)
    links = [_matrix(part) if part.IsLinear() else _warp(part, next(backwards)) for part in parts]
    return links[::-1]  # ITK applies the last one first.


def _with_known_classes(content: bytes, padding: bytes) -> tuple[bytearray, list[bytes]]:
    """A copy of the file for SimpleITK, and the class that each warp had.

    SimpleITK lacks Slicer's Inverse... classes and ITK 3's B-spline, but each has the parameters of one that it knows.
    """
    renamed, names = bytearray(content), []
    for ending in _CLASS_ENDING.finditer(content):  # A fixed start is found many times faster than the whole name.
        if name := _WARP_CLASS.search(content, max(ending.start() - 32, 0), ending.end()):
            renamed[name.start() : name.end()] = (name[1] + ending[0]).ljust(len(name[0]), padding)
            names.append(name[0])
    return renamed, names


def _read(content: bytearray, suffix: str) -> sitk.Transform:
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
            raise InputError("SimpleITK would read only the first of its transforms; save it from Slicer as .tfm")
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
