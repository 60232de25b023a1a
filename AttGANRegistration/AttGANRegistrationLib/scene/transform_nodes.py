"""Turns the engine's mappings into transform nodes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import slicer
import vtk

from attgan.geometry import Grid
from attgan.worker.packing import PackedMapping
from AttGANRegistrationLib.scene.image_data import image_from
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.scene.vtk_transforms import linear_link, place_on

LINEAR_INTERPOLATION = "AttGANRegistration.LinearInterpolation"  # "last" if our field is the chain's last, else first

Links = Sequence[vtk.vtkAbstractTransform]


def add_transform(
    mapping: PackedMapping, name: str, before: Links = (), after: Links = ()
) -> slicer.vtkMRMLTransformNode:
    """A node whose from-parent direction takes a point through the links `before`, the mapping and those `after`."""
    field = [] if mapping.field is None else [field_link(*mapping.field)]
    links = _join_linear_neighbours([*before, *field, linear_link(mapping.linear), *after])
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
            link = linear_link(second @ first)
        joined.append(link)
    return joined


def field_link(grid: Grid, vectors: np.ndarray) -> slicer.vtkOrientedGridTransform:
    """`vectors` are RAS millimetres, shaped [*grid.shape, 3]."""
    link = slicer.vtkOrientedGridTransform()
    link.SetDisplacementGridData(place_on(image_from(vectors), grid, link))
    link.SetInterpolationModeToLinear()
    return link
