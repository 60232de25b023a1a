"""Carries meshes."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from attgan.errors import InputError
from AttGANRegistrationLib.carrying.likeness import add_like, show_like
from AttGANRegistrationLib.carrying.passage import Passage
from AttGANRegistrationLib.reading.routes import Route, no_vtk_warnings


def carry_model(node: slicer.vtkMRMLModelNode, passage: Passage, name: str) -> slicer.vtkMRMLModelNode:
    if node.GetMesh() is None or not node.GetMesh().GetNumberOfPoints():
        raise InputError(_('"{name}" has no points').format(name=node.GetName()))
    mesh = push_mesh(node.GetMesh(), passage)
    copy = add_like(node, name)
    copy.SetAndObserveMesh(mesh)
    show_like(copy, node)
    return copy


def push_mesh(mesh: vtk.vtkPointSet, passage: Passage) -> vtk.vtkPointSet:
    """A copy that shares nothing with the mesh. Normals and the active vectors turn with it."""
    if not mesh.GetNumberOfPoints():
        return mesh.NewInstance()
    route = passage.push_for(vtk_to_numpy(mesh.GetPoints().GetData()))
    pushed = _through(mesh, route)
    if not route.is_linear and mesh.GetCellData().GetNormals():  # VTK turns these only by a matrix
        centres = vtk.vtkCellCenters()
        centres.SetInputData(mesh)
        centres.Update()
        pushed.GetCellData().SetNormals(_through(centres.GetOutput(), route).GetPointData().GetNormals())
    if pushed.IsA("vtkPolyData") and np.linalg.det(route.matrix) < 0:  # a mirror turns faces inside out
        reverse = vtk.vtkReverseSense()
        reverse.SetInputData(pushed)
        reverse.Update()
        return reverse.GetOutput()
    return pushed


def _through(mesh: vtk.vtkPointSet, route: Route) -> vtk.vtkPointSet:
    mover, copy = vtk.vtkTransformFilter(), mesh.NewInstance()
    mover.SetInputData(mesh)
    mover.SetTransform(route.as_vtk())
    with no_vtk_warnings():
        mover.Update()
    copy.DeepCopy(mover.GetOutput())
    return copy
