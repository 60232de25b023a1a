"""Turns the engine's mappings into transform nodes."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from attgan.geometry import Field, Transform
from AttGANRegistrationLib.writing.nodes import add_node

_LINEAR_INTERPOLATION = "AttGANRegistration.LinearInterpolation"


def add_transform_pair(
    transform: Transform, moving_to_world: np.ndarray, name: str
) -> tuple[slicer.vtkMRMLTransformNode, slicer.vtkMRMLTransformNode]:
    """The node that aligns the moving volume, and its inverse.

    The engine works in the world. The first node takes the place of the moving volume's parent, so it leads into that
    volume's own coordinates, and the second starts from them.
    """
    forward, inverse = transform.forward, transform.inverse
    into_moving = np.linalg.inv(moving_to_world) @ forward.linear
    if forward.field is None or inverse.field is None:
        return (
            _add_linear(into_moving, f"{name} transform"),
            _add_linear(inverse.linear @ moving_to_world, f"{name} inverse"),
        )
    out_of_moving = [] if np.array_equal(moving_to_world, np.eye(4)) else [_linear_link(moving_to_world)]
    return (
        _add_chain([_field_link(forward.field), _linear_link(into_moving)], f"{name} transform"),
        _add_chain([*out_of_moving, _field_link(inverse.field), _linear_link(inverse.linear)], f"{name} inverse"),
    )


def restore_interpolation() -> None:
    """Slicer reads every field back as cubic, which can fold one that was checked as linear."""
    for node in slicer.util.getNodesByClass("vtkMRMLTransformNode"):
        if node.GetAttribute(_LINEAR_INTERPOLATION):
            for field in field_links(node.GetTransformFromParent()):
                field.SetInterpolationModeToLinear()
            node.TransformModified()


def field_links(transform: vtk.vtkAbstractTransform) -> list[slicer.vtkOrientedGridTransform]:
    links = vtk.vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(links, transform)
    return [link for link in links if link.IsA("vtkGridTransform")]


def _add_linear(from_parent: np.ndarray, name: str) -> slicer.vtkMRMLLinearTransformNode:
    node = add_node("vtkMRMLLinearTransformNode", name)
    node.SetMatrixTransformFromParent(slicer.util.vtkMatrixFromArray(from_parent))
    return node


def _add_chain(from_parent: list[vtk.vtkAbstractTransform], name: str) -> slicer.vtkMRMLTransformNode:
    """A point passes the links in the order given."""
    chain = vtk.vtkGeneralTransform()
    chain.PostMultiply()
    for link in from_parent:
        chain.Concatenate(link)
    node = add_node("vtkMRMLTransformNode", name)
    node.SetAttribute(_LINEAR_INTERPOLATION, "true")
    node.SetAndObserveTransformFromParent(chain)
    return node


def _linear_link(matrix: np.ndarray) -> vtk.vtkTransform:
    link = vtk.vtkTransform()
    link.SetMatrix(matrix.ravel())
    return link


def _field_link(field: Field) -> slicer.vtkOrientedGridTransform:
    ijk_to_ras, spacing = field.grid.ijk_to_ras, field.grid.spacing[::-1]
    vectors = vtk.vtkImageData()
    vectors.SetDimensions(field.grid.shape[::-1])
    vectors.SetSpacing(spacing)
    vectors.SetOrigin(ijk_to_ras[:3, 3])
    vectors.GetPointData().SetScalars(numpy_to_vtk(field.to_millimetres().reshape(-1, 3), deep=True))
    direction = np.eye(4)
    direction[:3, :3] = ijk_to_ras[:3, :3] / spacing
    link = slicer.vtkOrientedGridTransform()
    link.SetDisplacementGridData(vectors)
    link.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(direction))
    link.SetInterpolationModeToLinear()
    return link
