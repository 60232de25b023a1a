"""Carries meshes, and points, lines, angles, curves, planes and ROIs."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from attgan.errors import InputError
from attgan.geometry import Grid, transform_points
from attgan.transforms.sampling import best_affine
from AttGANRegistrationLib.carrying.display import add_like, drop_stale_attributes, show_like
from AttGANRegistrationLib.carrying.route import NodeRoute
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.scene.routes import Route, no_vtk_warnings
from AttGANRegistrationLib.scene.vtk_transforms import linear_link

_FIT_STEPS = 100
_ON_SURFACE = slicer.vtkCurveGenerator.CURVE_TYPE_SHORTEST_DISTANCE_ON_SURFACE


def carry_markups(node: slicer.vtkMRMLMarkupsNode, node_route: NodeRoute, name: str) -> slicer.vtkMRMLMarkupsNode:
    """Points that are not placed keep their rows."""
    rows = range(node.GetNumberOfControlPoints())
    placed = [row for row in rows if node.GetNthControlPointPositionStatus(row) == node.PositionDefined]
    if not placed:
        raise InputError(_('"{name}" has no points').format(name=node.GetName()))
    points = slicer.util.arrayFromMarkupsControlPoints(node)[placed]
    route = node_route.push_for(points)

    copy = add_node(node.GetClassName(), name)
    with slicer.util.NodeModify(copy):
        copy.CopyContent(node)
        drop_stale_attributes(copy)
        box = _box(node)
        copy.ApplyTransform(linear_link(route.matrix if box is None else _straightened(route, box)))
        if not node.IsA("vtkMRMLMarkupsROINode"):
            for row, point in zip(placed, route(points), strict=True):
                copy.SetNthControlPointPosition(row, *point)
        if node.IsA("vtkMRMLMarkupsCurveNode") and node.GetCurveType() == _ON_SURFACE:
            _pin_course(copy, node, node_route)
    show_like(copy, node)
    return copy


def _pin_course(
    copy: slicer.vtkMRMLMarkupsCurveNode, node: slicer.vtkMRMLMarkupsCurveNode, node_route: NodeRoute
) -> None:
    """The surface that the curve finds its way on stays behind, so the way is fixed by more control points."""
    copy.SetCurveTypeToLinear()
    if node.GetCurvePoints() is None or not node.GetCurvePoints().GetNumberOfPoints():
        return
    course = slicer.util.arrayFromMarkupsCurvePoints(node)
    given = slicer.util.arrayFromMarkupsControlPoints(node)
    stops = np.linalg.norm(course - given[:, None], axis=-1).argmin(1)
    landed = node_route.push_for(course)(course)
    copy.SetFixedNumberOfControlPoints(False)
    for step in reversed(range(len(course))):
        if not (course[step] == course[stops]).all(1).any():
            copy.InsertControlPoint(int((stops < step).sum()), vtk.vtkVector3d(landed[step]))


def _box(node: slicer.vtkMRMLMarkupsNode) -> Grid | None:
    """The extent of an ROI or a plane, in the node's own coordinates."""
    if node.IsA("vtkMRMLMarkupsROINode"):
        object_to_node = node.GetObjectToNodeMatrix()
        size = np.array(node.GetSize())
    elif node.IsA("vtkMRMLMarkupsPlaneNode") and node.GetIsPlaneValid():
        object_to_node = vtk.vtkMatrix4x4()
        size = np.array([*node.GetSize(), 0])
        node.GetObjectToNodeMatrix(object_to_node)
    else:
        return None
    steps = np.diag([*np.maximum(size, 1e-2) / _FIT_STEPS, 1])
    steps[:3, 3] = -steps.diagonal()[:3] * _FIT_STEPS / 2
    return Grid((_FIT_STEPS + 1,) * 3, slicer.util.arrayFromVTKMatrix(object_to_node) @ steps)


def _straightened(route: Route, box: Grid) -> np.ndarray:
    """A box cannot bend. Slicer would use the slope at its centre, which in a detailed field can be anything."""
    matrix = best_affine(route, box)
    matrix[:3, 3] += route(box.centre) - transform_points(matrix, box.centre)
    return matrix


def carry_model(node: slicer.vtkMRMLModelNode, node_route: NodeRoute, name: str) -> slicer.vtkMRMLModelNode:
    if node.GetMesh() is None or not node.GetMesh().GetNumberOfPoints():
        raise InputError(_('"{name}" has no points').format(name=node.GetName()))
    mesh = push_mesh(node.GetMesh(), node_route)
    copy = add_like(node, name)
    copy.SetAndObserveMesh(mesh)
    show_like(copy, node)
    return copy


def push_mesh(mesh: vtk.vtkPointSet, node_route: NodeRoute) -> vtk.vtkPointSet:
    """A copy that shares nothing with the mesh. Normals and the active vectors turn with it."""
    if not mesh.GetNumberOfPoints():
        return mesh.NewInstance()
    route = node_route.push_for(vtk_to_numpy(mesh.GetPoints().GetData()))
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
    mover = vtk.vtkTransformFilter()
    copy = mesh.NewInstance()
    mover.SetInputData(mesh)
    mover.SetTransform(route.as_vtk())
    with no_vtk_warnings():
        mover.Update()
    copy.DeepCopy(mover.GetOutput())
    return copy
