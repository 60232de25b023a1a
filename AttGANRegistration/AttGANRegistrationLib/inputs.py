"""Turns the user's nodes into the engine's volumes, placed where the views show them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.job import Inputs


@dataclass(frozen=True)
class InputNodes:
    fixed: slicer.vtkMRMLScalarVolumeNode
    moving: slicer.vtkMRMLScalarVolumeNode
    moving_labels: slicer.vtkMRMLLabelMapVolumeNode | None = None
    fixed_labels: slicer.vtkMRMLLabelMapVolumeNode | None = None

    def check(self) -> None:
        """Raise `InputError` for the first reason why these nodes cannot be registered."""
        for role in ("fixed", "moving"):
            if getattr(self, role) is None:
                raise InputError(f"choose a {role} volume")
        if self.fixed is self.moving:
            raise InputError("choose two different volumes as fixed and moving")
        for role, node in self.by_role().items():
            _check_volume(node, role.replace("_", " "))

    def read(self) -> Inputs:
        """The arrays are the nodes' own memory, to be read only."""
        self.check()
        volumes = {role: _read_volume(node) for role, node in self.by_role().items()}
        return Inputs(volumes["fixed"], volumes["moving"], volumes.get("moving_labels"), volumes.get("fixed_labels"))

    def moving_to_world(self) -> np.ndarray:
        return _parent_to_world(self.moving)

    def all_in_scene(self) -> bool:
        return all(slicer.mrmlScene.IsNodePresent(node) for node in self.by_role().values())

    def by_role(self) -> dict[str, slicer.vtkMRMLScalarVolumeNode]:
        return {role: node for role, node in vars(self).items() if node is not None}


def _check_volume(node: slicer.vtkMRMLScalarVolumeNode, role: str) -> None:
    if not isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        raise InputError(f"the {role} input must be a scalar volume or label map node, not a {type(node).__name__}")
    name, image, parent = node.GetName(), node.GetImageData(), node.GetParentTransformNode()
    if not slicer.mrmlScene.IsNodePresent(node):
        raise InputError(f'"{name}" is not in the scene')
    if image is None or not image.GetNumberOfPoints() or image.GetPointData().GetScalars() is None:
        raise InputError(f'"{name}" has no voxels')
    if image.GetNumberOfScalarComponents() != 1:
        raise InputError(f'"{name}" has several values in each voxel; convert it to a scalar volume first')
    if parent and not parent.IsTransformToWorldLinear():
        raise InputError(
            f'"{name}" is under a non-linear transform; in the Data module, harden the transform or take it off'
        )


def _read_volume(node: slicer.vtkMRMLScalarVolumeNode) -> Volume:
    image = node.GetImageData()
    array = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    ijk_to_parent = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_parent)
    ijk_to_world = _parent_to_world(node) @ slicer.util.arrayFromVTKMatrix(ijk_to_parent)
    return Volume(array, Grid.from_ijk(array.shape, ijk_to_world), node.GetName())


def _parent_to_world(node: slicer.vtkMRMLTransformableNode) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    if parent := node.GetParentTransformNode():
        parent.GetMatrixTransformToWorld(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)
