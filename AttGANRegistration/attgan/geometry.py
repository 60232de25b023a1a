"""Grids, volumes and transforms, in RAS millimetres.

There is one axis order: index 0 runs along array axis 0. Slicer and SimpleITK hand over arrays as [k, j, i] with a
matrix for (i, j, k), so `Grid.from_ijk` and `Grid.ijk_to_ras` turn the matrix round at the border.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np

from attgan.errors import InputError
from attgan.system.interpolation import interpolate
from attgan.system.threads import piece_by_piece

Shape = tuple[int, int, int]
PointMap = Callable[[np.ndarray], np.ndarray]
"""Any transform, as a function of RAS points shaped [..., 3]."""
_REVERSE_AXES = [2, 1, 0, 3]
_STRAIGHT = 1e-9  # voxels aside, for each voxel along an axis
_WORTH_A_THREAD = 30  # pieces of a field


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 matrix to points shaped [..., 3]."""
    # Each coordinate gets a run of memory to itself: numpy is slow on rows of three.
    parts = np.ascontiguousarray(np.moveaxis(np.asarray(points), -1, 0), float)
    moved = np.einsum("ab,b...->a...", matrix[:3, :3], parts)
    moved += matrix[:3, 3].reshape(3, *[1] * (moved.ndim - 1))
    return np.moveaxis(moved, 0, -1)


def transform_voxels(matrix: np.ndarray, shape: Shape, first_row: int = 0) -> np.ndarray:
    """Apply a 4 x 4 matrix to the indices of all voxels, giving [3, *shape]. It is a sum of a term for each axis."""
    along = [matrix[:3, axis, None] * np.arange(size, dtype=float) for axis, size in enumerate(shape)]
    rows = along[0] + (matrix[:3, 0] * first_row + matrix[:3, 3])[:, None]
    return rows[:, :, None, None] + (along[1][:, :, None] + along[2][:, None])[:, None]


def at_right_angles(axes: np.ndarray) -> np.ndarray:
    """The nearest orthogonal matrix, which mirrors if this one does."""
    left, _, right = np.linalg.svd(axes)
    return np.asarray(left @ right)


def scales_along_axes(matrix: np.ndarray) -> np.ndarray | None:
    """Of a matrix between indices. None if it mixes the axes."""
    scales = matrix.diagonal()[:3]
    is_straight = np.abs(matrix[:3, :3] - np.diag(scales)).max() < _STRAIGHT
    return scales if is_straight and np.isfinite(matrix).all() else None


def within(shape: tuple[int, ...], indices: np.ndarray) -> np.ndarray:
    """Whether each of the continuous indices, shaped [3, ...], lies in a voxel."""
    inside = np.asarray((indices >= -0.5).all(0))
    for part, size in zip(indices, shape, strict=True):
        inside &= part < size - 0.5
    return inside[()]


def _vectors(steps: np.ndarray, axes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.empty((*steps.shape[1:], 3), np.float32) if out is None else out
    parts = steps.reshape(3, -1)
    vectors = out.reshape(-1, 3)
    turn = axes.T.astype(np.float32)

    piece_by_piece(lambda piece: np.matmul(parts[:, piece].T, turn, vectors[piece]), len(vectors), _WORTH_A_THREAD)
    return out


def _sizes(shape: Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, shape))
    except TypeError:
        raise InputError(f"the shape of a grid is three whole numbers, not {shape!r}") from None


def _matrix(given: np.ndarray) -> np.ndarray:
    with suppress(TypeError, ValueError):
        if (matrix := np.asarray(given, float)).shape == (4, 4):
            return matrix
    raise InputError("a grid is placed by a 4 x 4 matrix from indices to RAS millimetres")


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxel centres of an array lie in the world.

    Args:
        shape: The array's three sizes. A 2D image is one slice.
        index_to_world: The 4 x 4 matrix from array indices, in the array's own order, to RAS millimetres.
            For an array from nibabel, that is its affine. For one indexed [k, j, i], see `from_ijk`.
    """

    shape: Shape
    index_to_world: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", _sizes(self.shape))  # It is frozen.
        object.__setattr__(self, "index_to_world", _matrix(self.index_to_world))
        if len(self.shape) != 3 or min(self.shape) < 1:
            raise InputError(f"a volume needs three axes with voxels along each, not the shape {self.shape}")
        if not np.isfinite(self.index_to_world).all() or np.linalg.matrix_rank(self.axes) < 3:
            raise InputError("the voxel spacing or orientation is zero or not a number")

    @classmethod
    def from_ijk(cls, shape: tuple[int, ...], ijk_to_ras: np.ndarray) -> Grid:
        """The grid of an array indexed [k, j, i], as Slicer and SimpleITK give it.

        Args:
            shape: That array's shape.
            ijk_to_ras: The 4 x 4 matrix from (i, j, k) to RAS millimetres.
        """
        return cls(tuple(map(int, shape)), _matrix(ijk_to_ras)[:, _REVERSE_AXES])  # type: ignore[arg-type]

    @property
    def ijk_to_ras(self) -> np.ndarray:
        """The 4 x 4 matrix from (i, j, k) to RAS millimetres, where i runs along the array's last axis."""
        return self.index_to_world[:, _REVERSE_AXES]

    @cached_property
    def world_to_index(self) -> np.ndarray:
        """The 4 x 4 matrix from RAS millimetres to array indices."""
        return np.linalg.inv(self.index_to_world)

    @property
    def axes(self) -> np.ndarray:
        """Column n is the world step from one voxel to the next along array axis n."""
        return self.index_to_world[:3, :3]

    @property
    def spacing(self) -> np.ndarray:
        """The voxel's size in millimetres along each array axis."""
        return np.linalg.norm(self.axes, axis=0)

    @property
    def centre(self) -> np.ndarray:
        """In RAS millimetres."""
        return transform_points(self.index_to_world, (np.array(self.shape) - 1) / 2)

    def points(self) -> np.ndarray:
        """The world position of every voxel, shaped [*shape, 3]."""
        return np.moveaxis(transform_voxels(self.index_to_world, self.shape), 0, -1)

    def part(self, start: np.ndarray, stop: np.ndarray) -> Grid:
        """The grid of `array[start[0]:stop[0], ...]`."""
        matrix = self.index_to_world.copy()
        matrix[:3, 3] = transform_points(matrix, start)
        return Grid(tuple((stop - start).tolist()), matrix)

    def split(self, parts: np.ndarray) -> Grid:
        """The same box, with each voxel cut into so many `parts` along each axis."""
        if (parts == 1).all():
            return self
        matrix = np.diag([*1 / parts, 1])
        matrix[:3, 3] = (1 / parts - 1) / 2
        return Grid(tuple((parts * self.shape).tolist()), self.index_to_world @ matrix)

    def every(self, strides: np.ndarray) -> Grid:
        """Every nth voxel along each axis, on to the first one at or beyond this grid's end."""
        if (strides == 1).all():
            return self
        shape = 1 - (1 - np.array(self.shape)) // strides
        return Grid(tuple(shape.tolist()), self.index_to_world @ np.diag([*strides, 1]))

    def strides_of(self, other: Grid) -> np.ndarray:
        """For a part of `every(strides)`, those strides."""
        return np.rint(other.spacing / self.spacing).astype(int).clip(1)

    def is_finer_than(self, other: Grid) -> bool:
        """Whether `other` lies on every nth of its voxels, with an n above 1."""
        return bool(self.strides_of(other).max() > 1)

    def part_under(self, other: Grid) -> Grid:
        """The part whose voxels are those of `other`, which may have its axes in another order."""
        corners = np.outer((0, 1), np.array(other.shape) - 1)
        ends = np.rint(transform_points(other.index_to_index(self), corners)).astype(int)
        return self.part(ends[0], ends[1] + 1)

    def index_of(self, points: np.ndarray) -> np.ndarray:
        """The continuous indices of world points shaped [..., 3]."""
        return transform_points(self.world_to_index, points)

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each of the world points, shaped [..., 3], lies in a voxel."""
        return within(self.shape, np.moveaxis(self.index_of(points), -1, 0))

    def index_to_index(self, other: Grid, linear: np.ndarray | None = None) -> np.ndarray:
        """The matrix from this grid's indices to the other's, through a linear world map if there is one."""
        return other.world_to_index @ (self.index_to_world if linear is None else linear @ self.index_to_world)


@dataclass(frozen=True, eq=False)
class Volume:
    """An image or a label map.

    Args:
        array: The voxels, with three axes. Those of a file are indexed [k, j, i].
        grid: Where they lie, in RAS millimetres.
        name: What messages call it.
    """

    array: np.ndarray
    grid: Grid
    name: str = ""
    _: KW_ONLY
    modality: str = ""  # as DICOM names it, if the source says
    frame_of_reference: str = field(default="", repr=False)  # DICOM's UID; it names a patient, so no result holds it
    patient_id: str = field(default="", repr=False)  # DICOM's; nor does any result hold this
    notices: tuple[str, ...] = ()  # how it was read: sentences that lack their subject, such as "The fixed image"

    def __post_init__(self) -> None:
        if not isinstance(self.array, np.ndarray) or not isinstance(self.grid, Grid):
            given = f"{type(self.array).__name__} and {type(self.grid).__name__}"
            raise InputError(f"a Volume is made of a numpy array and a Grid, not of {given}")
        if self.array.shape != self.grid.shape:
            raise InputError(f"{self.name or 'a volume'} has the shape {self.array.shape}, its grid {self.grid.shape}")


@dataclass(frozen=True, eq=False)
class Field:
    """A displacement at each voxel: float32 `steps[axis, ...]`, in voxels of its own grid.

    It is trilinear between voxels and keeps its edge values beyond the grid, as in Slicer.
    """

    steps: np.ndarray
    grid: Grid

    @classmethod
    def from_millimetres(cls, vectors: np.ndarray, grid: Grid) -> Field:
        """From RAS vectors shaped [*shape, 3]."""
        steps = np.empty((3, *grid.shape), np.float32)
        parts, rows, turn = steps.reshape(3, -1), vectors.reshape(-1, 3), np.linalg.inv(grid.axes)

        def fill(piece: slice) -> None:
            parts[:, piece] = turn @ rows[piece].T

        piece_by_piece(fill, parts.shape[1], _WORTH_A_THREAD)
        return cls(steps, grid)

    def to_millimetres(self, out: np.ndarray | None = None) -> np.ndarray:
        """Float32 RAS vectors shaped [*shape, 3]; or in `out`, which is contiguous."""
        return _vectors(self.steps, self.grid.axes, out)

    def on_voxels_of(self, grid: Grid) -> Field:
        """Without interpolation, on a grid that holds this one's voxels, in any order of axes. Elsewhere it is 0."""
        matrix = np.rint(self.grid.index_to_index(grid)).astype(int)
        order = matrix[:3, :3].argmax(1)
        steps = np.zeros((3, *grid.shape), np.float32)
        box = tuple(
            slice(start, start + self.grid.shape[axis]) for start, axis in zip(matrix[:3, 3], order, strict=True)
        )
        steps[(slice(None), *box)] = self.steps[order].transpose(0, *(order + 1))
        return Field(steps, grid)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The RAS displacement at world points shaped [..., 3]."""
        steps = interpolate(self.steps, np.moveaxis(self.grid.index_of(points), -1, 0))
        return np.moveaxis(np.einsum("ab,b...->a...", self.grid.axes, steps), 0, -1)


@dataclass(frozen=True, eq=False)
class Mapping:
    """One direction of a transform: x goes to linear(x + field(x)). Call it with points shaped [..., 3].

    Args:
        linear: A 4 x 4 matrix. Like the points, it is in RAS millimetres.
        field: The displacement that comes before the matrix. A linear result has none.
    """

    linear: np.ndarray
    field: Field | None = None

    def __call__(self, points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, float)
        return transform_points(self.linear, points if self.field is None else points + self.field.at(points))

    def between(self, first: np.ndarray, last: np.ndarray) -> Mapping:
        """The matrix `first`, then this mapping, then the matrix `last`. Exact: only the field's grid moves."""
        field = self.field
        if field is not None:
            field = Field(field.steps, Grid(field.grid.shape, np.linalg.inv(first) @ field.grid.index_to_world))
        return Mapping(last @ self.linear @ first, field)

    def displacement(self, grid: Grid) -> np.ndarray:
        """The whole mapping, linear part included, as contiguous float32 RAS vectors shaped [*grid.shape, 3]."""
        if self.field is None:
            vectors = np.zeros((*grid.shape, 3), np.float32)
        elif self.field.grid is grid:
            vectors = _vectors(self.field.steps, self.linear[:3, :3] @ grid.axes)
        elif (start := _start_of_part(self.field.grid, grid)) is not None:
            part = _vectors(self.field.steps, self.linear[:3, :3] @ grid.axes)
            after = np.array(grid.shape) - start - self.field.grid.shape
            vectors = np.pad(part, [*zip(start, after, strict=True), (0, 0)], "edge")
        else:
            points = grid.points()
            return (self(points) - points).astype(np.float32, order="C")
        if np.array_equal(self.linear, np.eye(4)):
            return vectors
        # The linear part is a sum of one term for each axis, which spares an array of all positions.
        slope = ((self.linear - np.eye(4)) @ grid.index_to_world)[:3]
        along = [np.arange(size)[:, None] * slope[:, axis] for axis, size in enumerate(grid.shape)]
        vectors += (along[1][:, None] + along[2]).astype(np.float32)
        by_rows = vectors.reshape(*grid.shape[:2], -1)  # numpy is slow on rows of three
        by_rows += np.tile((along[0] + slope[:, 3]).astype(np.float32), grid.shape[2])[:, None]
        return vectors


def _start_of_part(part: Grid, whole: Grid) -> np.ndarray | None:
    """The index at which `part` begins, if it is a part of `whole`."""
    matrix = part.index_to_index(whole)
    start = np.rint(matrix[:3, 3]).astype(int)
    matrix[:3, 3] -= start
    inside = (start >= 0).all() and (start + part.shape <= whole.shape).all()
    return start if inside and np.allclose(matrix, np.eye(4), atol=1e-7) else None


@dataclass(frozen=True, eq=False)
class Transform:
    """A mapping with its inverse, in RAS millimetres.

    Args:
        forward: Takes a fixed point to the same anatomy in the moving image. The moving image is pulled through it.
        inverse: Takes a moving point back. Points drawn on the moving image travel through it.
    """

    forward: Mapping
    inverse: Mapping
