"""ITK's transform files, read entry by entry. SimpleITK's reader lacks many classes that Slicer saves."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import lps
from attgan.io.images import limits
from attgan.io.images.limits import MAX_VOXELS
from attgan.io.itk import ascii_folder, captured_messages
from attgan.io.transforms.fields import warp_from_vectors
from attgan.transforms.chain import Chain, Link, Warp, spline_warp
from attgan.transforms.sampling import grid_around

DAMAGED = (
    "this is not an ITK transform file, or it is truncated or damaged "
    "(a bare matrix, as from FSL or NiftyReg, does not say which coordinates it uses)"
)
_CLASS = re.compile(r"([A-Za-z0-9]+)_(?:double|float)_([23])_\2(?:_([0-3]))?")
_KEY_AND_VALUE = re.compile(rb"^[ \t]*(Transform|Parameters|FixedParameters)[ \t]*:(.*)", re.MULTILINE)
_FLAT = 1e-5  # of the landmarks' length; Slicer rounds them to float32
_DISTANCES_AT_ONCE = 2**20
_OLD_SPLINE = "BSplineDeformableTransform"  # ITK 3's
_MOST_LINEAR_PARAMETERS = 24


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
    content = path.read_bytes()
    found = list[tuple[str, dict[str, np.ndarray]]]()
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


def thin_plate_warp(sources: np.ndarray, targets: np.ndarray) -> Warp:
    """The 3D thin-plate spline of ITK and Slicer, whose kernel is the distance, through pairs of RAS landmarks.

    Landmarks that all have a coordinate of 0, as on a 2D image, leave that coordinate alone.
    """
    from scipy.spatial.distance import cdist

    used = sources.any(0) | targets.any(0)
    spread = sources - sources[:1]
    if len(sources) < 3 or np.linalg.matrix_rank(spread, _FLAT * np.linalg.norm(spread)) < max(used.sum(), 2):
        raise InputError("the landmarks of the thin-plate spline lie in one plane, so it is undefined off that plane")

    def terms(points: np.ndarray) -> np.ndarray:
        return np.column_stack([cdist(points, sources), np.ones(len(points)), (points - sources[0])[:, used]])

    rows = terms(sources)
    count = len(sources)
    system = np.vstack([rows, np.pad(rows[:, count:].T, ((0, 0), (0, 1 + used.sum())))])
    # By least squares, since a landmark may be there twice.
    weights = np.linalg.lstsq(system, np.pad(targets - sources, ((0, 1 + used.sum()), (0, 0))), rcond=None)[0]

    def spline(points: np.ndarray) -> np.ndarray:
        flat = np.reshape(points, (-1, 3))
        batches = np.array_split(flat, len(flat) * count // _DISTANCES_AT_ONCE + 1)
        return points + np.concatenate([terms(batch) @ weights for batch in batches]).reshape(np.shape(points))

    return Warp(spline, grid_around(sources))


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
    size = entry.dimension
    matrix = np.eye(4)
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
    size = entry.dimension
    ijk_to_lps = np.eye(4)
    if entry.fixed.size not in (3 * size, (3 + size) * size):
        raise InputError(DAMAGED)
    counts, origin, spacing, *directions = entry.fixed.reshape(-1, size)
    if (counts < 1).any() or (counts % 1).any() or counts.prod() * size != entry.parameters.size:
        raise InputError(DAMAGED)
    ijk_to_lps[:size, :size], ijk_to_lps[:size, 3] = (directions or np.eye(size)) * spacing, origin
    return Grid.from_ijk(limits.array_shape(counts.astype(int).tolist()), lps.FLIP @ ijk_to_lps)


def _spline(entry: Entry, turn: np.ndarray) -> Warp:
    knots = _grid(entry)
    size = entry.dimension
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
