"""The single VTK transforms that a transform node is made of."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
import slicer
import vtk
from scipy import ndimage
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid
from AttGANRegistrationLib.scene.image_data import array_of, grid_of, image_from

Link: TypeAlias = vtk.vtkAbstractTransform
_GAP = 1e30


def copy_links(transform: Link | None, name: str = "", *, share: bool = False) -> list[Link]:
    """Deep copies in the order a point passes them, in forms that Slicer can save as parts of a chain.

    With `share`, a field's copy may use the original's memory.
    """
    links = vtk.vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(links, transform)
    return [copy for link in links for copy in _copy(link, name, share)]


def is_linear(link: Link) -> bool:
    return bool(link.IsA("vtkLinearTransform"))


def is_iterative(link: Link) -> bool:
    """Whether the link is stored the other way round, so that VTK has to search for each point."""
    link.Update()
    return bool(link.IsA("vtkWarpTransform") and link.GetInverseFlag())


def linear_link(matrix: np.ndarray) -> vtk.vtkTransform:
    link = vtk.vtkTransform()
    link.SetMatrix(matrix.ravel())
    return link


def matrix_of(link: vtk.vtkLinearTransform) -> np.ndarray:
    return slicer.util.arrayFromVTKMatrix(link.GetMatrix())


def stored_vectors(link: Link) -> vtk.vtkImageData | None:
    """The displacements of a field, or the coefficients of a B-spline."""
    return link.GetDisplacementGrid() if link.IsA("vtkGridTransform") else link.GetCoefficientData()


def stored_grid(link: Link) -> Grid:
    """Where `stored_vectors` lie."""
    image = stored_vectors(link)
    matrix = np.eye(4)
    assert image is not None
    matrix[:3, :3] = _optional_matrix(link, "GetGridDirectionMatrix")[:3, :3] * image.GetSpacing()
    matrix[:3, 3] = image.GetOrigin()
    return grid_of(image, matrix)


def _copy(link: Link, name: str, share: bool) -> list[Link]:
    if is_linear(link):
        return [linear_link(_usable(matrix_of(link), name))]
    if link.IsA("vtkGridTransform") or link.IsA("vtkBSplineTransform"):
        copies = _copy_gridded(link, name, share)
        if is_iterative(link):
            for copy in copies:
                copy.Inverse()
            copies = [linear_link(matrix_of(copy)) if is_linear(copy) else copy for copy in reversed(copies)]
        return copies
    link.Update()
    if link.IsA("vtkThinPlateSplineTransform"):
        landmarks = link.GetSourceLandmarks()
        if landmarks is None or not landmarks.GetNumberOfPoints():
            return []
    copy = link.NewInstance()
    slicer.vtkMRMLTransformNode.DeepCopyTransform(copy, link)
    return [copy]


def _copy_gridded(link: Link, name: str, share: bool) -> list[Link]:
    """The link as it is stored. A B-spline's bulk matrix becomes a link of its own, or a chain could not be saved."""
    link.Update()
    bulk = _usable(_optional_matrix(link, "GetBulkTransformMatrix"), name)
    image = stored_vectors(link)
    after = [] if np.array_equal(bulk, np.eye(4)) else [linear_link(bulk)]
    if image is None or image.GetPointData().GetScalars() is None or not image.GetNumberOfPoints():
        return after
    vectors = array_of(image)
    scale = link.GetDisplacementScale()
    if vectors.shape[3:] != (3,):
        raise InputError(_('"{name}" does not hold three components for each displacement').format(name=name))
    stored = vectors
    vectors = _without_gaps(vectors, stored_grid(link), name)
    if link.IsA("vtkGridTransform"):
        copy = slicer.vtkOrientedGridTransform()
        copy.SetInterpolationMode(link.GetInterpolationMode())
        is_plain = vectors.dtype in (np.float32, np.float64) and (scale, link.GetDisplacementShift()) == (1, 0)
        if share and is_plain and vectors is stored:
            field = vtk.vtkImageData()
            field.SetDimensions(image.GetDimensions())
            field.GetPointData().SetScalars(image.GetPointData().GetScalars())
        elif is_plain:
            field = image_from(vectors)
        else:
            vectors = np.multiply(vectors, scale, dtype=np.result_type(vectors, np.float32))
            field = image_from(vectors + link.GetDisplacementShift())
        copy.SetDisplacementGridData(place_on(field, stored_grid(link), copy))
    else:
        copy = slicer.vtkOrientedBSplineTransform()
        copy.SetBorderMode(link.GetBorderMode())
        vectors = scale * vectors.astype(float) @ np.linalg.inv(bulk[:3, :3]).T
        copy.SetCoefficientData(place_on(image_from(vectors), stored_grid(link), copy))
    return [copy, *after]


def _without_gaps(vectors: np.ndarray, grid: Grid, name: str) -> np.ndarray:
    """ANTs writes the largest float where it has no displacement. The nearest one stands in, as off the grid."""
    largest = np.abs([float(vectors.min()), float(vectors.max())]).max()
    if largest < _GAP:
        return vectors
    gaps = (np.abs(vectors) >= _GAP).any(-1)
    if not np.isfinite(largest) or gaps.all():
        raise InputError(_('"{name}" holds displacements that are not numbers').format(name=name))
    nearest = ndimage.distance_transform_edt(gaps, grid.spacing, return_distances=False, return_indices=True)
    return vectors[tuple(nearest)]


def place_on(image: vtk.vtkImageData, grid: Grid, link: Link) -> vtk.vtkImageData:
    """VTK keeps the origin and spacing on the image, and the directions on the link."""
    direction = np.eye(4)
    image.SetSpacing(grid.spacing[::-1])
    image.SetOrigin(grid.ijk_to_ras[:3, 3])
    direction[:3, :3] = grid.ijk_to_ras[:3, :3] / grid.spacing[::-1]
    link.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(direction))
    return image


def _optional_matrix(link: Link, getter: str) -> np.ndarray:
    """Only Slicer's oriented subclasses have these matrices, and there they may be unset."""
    matrix = getattr(link, getter)() if hasattr(link, getter) else None
    return np.eye(4) if matrix is None else slicer.util.arrayFromVTKMatrix(matrix)


def _usable(matrix: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise InputError(_('"{name}" holds a matrix that cannot be inverted').format(name=name))
    return matrix
