"""The class names and numbers in ITK's transform files. SimpleITK's reader lacks many classes that Slicer saves."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attgan.errors import InputError
from attgan.io.header_checks import MAX_VOXELS

DAMAGED = (
    "this is not an ITK transform file, or it is truncated or damaged "
    "(a bare matrix, as from FSL or NiftyReg, does not say which coordinates it uses)"
)
_CLASS = re.compile(r"([A-Za-z0-9]+)_(?:double|float)_([23])_\2(?:_([0-3]))?")
_KEY_AND_VALUE = re.compile(rb"^[ \t]*(Transform|Parameters|FixedParameters)[ \t]*:(.*)", re.MULTILINE)


class Entry(NamedTuple):
    kind: str  # such as AffineTransform, without Slicer's prefix "Inverse"
    backwards: bool
    dimension: int
    order: int  # of a B-spline
    parameters: np.ndarray
    fixed: np.ndarray


def read_entries(path: Path) -> list[Entry]:
    try:
        return list(_READERS[path.suffix.lower()](path))
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(DAMAGED) from error


def _entry(name: str, arrays: dict[str, np.ndarray]) -> Entry:
    parts = _CLASS.fullmatch(name)
    if not parts:
        raise InputError(f"{name[:80]!r} is not the class of a 2D or 3D ITK transform")
    kind = parts[1].removeprefix("Inverse")
    keys = ("Parameters", "FixedParameters")
    parameters, fixed = (np.empty(0) if kind == "CompositeTransform" else np.ravel(arrays[key]) for key in keys)
    if parameters.dtype.kind != "f" or fixed.dtype.kind != "f":
        raise InputError(DAMAGED)
    if not (np.isfinite(parameters).all() and np.isfinite(fixed).all()):
        raise InputError("the transform holds values that are not numbers")
    return Entry(kind, kind != parts[1], int(parts[2]), int(parts[3] or 3), parameters, fixed.astype(float))


def _require_room(numbers: int) -> None:
    if numbers > 3 * MAX_VOXELS:
        raise InputError(f"the header gives {numbers:,} numbers, past the limit of a field of {MAX_VOXELS:,} voxels")


def _from_text(path: Path) -> Iterator[Entry]:
    content, found = path.read_bytes(), list[tuple[str, dict[str, np.ndarray]]]()
    if b"(Transform " in content:
        raise InputError("this is an Elastix parameter file; run `transformix -def all` on it and give that field")
    for line in _KEY_AND_VALUE.finditer(content):
        if line[1] == b"Transform":
            found.append((line[2].decode().strip(), {}))
        else:
            found[-1][1][line[1].decode()] = np.fromiter((float(n[0]) for n in re.finditer(rb"\S+", line[2])), float)
    # ITK ends every line. Only a linear transform, with its few fixed parameters, may have been typed in.
    if not content.endswith(b"\n") and len(found[-1][1]["FixedParameters"]) > 4:
        raise InputError(DAMAGED)
    return (_entry(name, arrays) for name, arrays in found)


def _from_hdf5(path: Path) -> Iterator[Entry]:
    import h5py

    with h5py.File(path, "r", locking=False) as file:  # Network drives often refuse a lock.
        groups = file["TransformGroup"]
        for group in (groups[str(place)] for place in range(len(groups))):
            _require_room(max(group[key].size for key in group))
            # Older versions of ITK misspell these names as "Tranform...".
            arrays = {re.sub("^Trans?form", "", key): group[key][()] for key in group if key.endswith("Parameters")}
            yield _entry(group["TransformType"][0].decode(), arrays)


def _from_matlab(path: Path) -> Iterator[Entry]:
    from scipy.io import matlab

    try:
        listed = matlab.whosmat(path)
        _require_room(max(math.prod(shape) for _, shape, _ in listed))
        (name, *_), (fixed, *_) = listed  # ITK can store only one transform this way.
        arrays = matlab.loadmat(path)
    except matlab.MatReadError as error:
        raise InputError(DAMAGED) from error
    yield _entry(name, {"Parameters": arrays[name], "FixedParameters": arrays[fixed]})


_READERS = {".tfm": _from_text, ".txt": _from_text, ".mat": _from_matlab, ".h5": _from_hdf5, ".hdf5": _from_hdf5}
SUFFIXES = tuple(_READERS)
