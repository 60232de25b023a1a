"""Turns the engine's mappings into transform nodes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from attgan.geometry import Field, Mapping
from AttGANRegistrationLib.scene.nodes import add_node

LINEAR_INTERPOLATION = "AttGANRegistration.LinearInterpolation"  # "last" if our field is the chain's last, else first

Links = Sequence[vtk.vtkAbstractTransform]


def add_transform(mapping: Mapping, name: str, before: Links = (), after: Links = ()) -> slicer.vtkMRMLTransformNode:
    """A node whose from-parent direction takes a point through the links `before`, the mapping and those `after`."""
    field = [] if mapping.field is None else [field_link(mapping.field)]
    links = _join_linear_neighbours([*before, *field, _linear_link(mapping.linear), *after])
    if len(links) == 1:
        node = add_node("vtkMRMLLinearTransformNode", name)
        node.SetMatrixTransformFromParent(links[0].GetMatrix())
        return node
    chain = vtk.vtkGeneralTransform()
    chain.PostMultiply()
    for link in links:
        chain.Concatenate(link)
    node = add_node("vtkMRMLTransformNode", name)
    if field:
        node.SetAttribute(LINEAR_INTERPOLATION, "last" if before else "first")
    node.SetAndObserveTransformFromParent(chain)
    return node


def restore_interpolation() -> None:
    """Slicer reads every field back as cubic, which can fold one that was checked as linear."""
    for node in slicer.util.getNodesByClass("vtkMRMLTransformNode"):
        if which := node.GetAttribute(LINEAR_INTERPOLATION):
            fields = field_links(node.GetTransformFromParent())
            for field in fields[-1:] if which == "last" else fields[:1]:
                field.SetInterpolationModeToLinear()
            node.TransformModified()


def field_links(transform: vtk.vtkAbstractTransform) -> list[slicer.vtkOrientedGridTransform]:
    links = vtk.vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(links, transform)
    return [link for link in links if link.IsA("vtkGridTransform")]


def _join_linear_neighbours(links: Links) -> list[vtk.vtkAbstractTransform]:
    joined: list[vtk.vtkAbstractTransform] = []
    for link in links:
        if joined and link.IsA("vtkLinearTransform") and joined[-1].IsA("vtkLinearTransform"):
            first, second = (slicer.util.arrayFromVTKMatrix(it.GetMatrix()) for it in (joined.pop(), link))
            link = _linear_link(second @ first)
        joined.append(link)
    return joined


def _linear_link(matrix: np.ndarray) -> vtk.vtkTransform:
    link = vtk.vtkTransform()
    link.SetMatrix(matrix.ravel())
    return link


def field_link(field: Field) -> slicer.vtkOrientedGridTransform:
    ijk_to_ras = field.grid.ijk_to_ras
    spacing = field.grid.spacing[::-1]
    vectors = vtk.vtkImageData()
    vectors.SetDimensions(field.grid.shape[::-1])
    vectors.SetSpacing(spacing)
    vectors.SetOrigin(ijk_to_ras[:3, 3])
    vectors.AllocateScalars(vtk.VTK_FLOAT, 3)
    field.to_millimetres(vtk_to_numpy(vectors.GetPointData().GetScalars()))
    direction = np.eye(4)
    direction[:3, :3] = ijk_to_ras[:3, :3] / spacing
    link = slicer.vtkOrientedGridTransform()
    link.SetDisplacementGridData(vectors)
    link.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(direction))
    link.SetInterpolationModeToLinear()
    return link
