"""Builders of the nodes that users have in their scenes. Each adds its node to the scene and returns it.

Every transform is stored from its parent (a fixed point goes to a moving point), unless `to_parent` is set.
Everything lies within 50 mm of the origin.
"""

import numpy as np
import slicer
import vtk
from scipy.spatial.transform import Rotation
from vtk.util.numpy_support import numpy_to_vtk

from module.helpers import oblique_grid

FIELD_GRID = oblique_grid((26, 28, 30), (-4, 4.2, 4.4), (10, -15, 25))
TERMINOLOGY = (
    "Segmentation category and type - 3D Slicer General Anatomy list~SCT^123037004^Anatomical Structure"
    "~SCT^10200004^Liver~^^~Anatomic codes - DICOM master list~^^~^^"
)
# By ID: name, colour, centre and radius. The tumour lies partly in the liver.
SEGMENTS = {
    "liver": ("Liver", (0.8, 0.4, 0.2), (4, 0, 0), 14),
    "empty": ("Not drawn yet", (0.9, 0.9, 0.1), (0, 0, 0), 0),
    "tumour": ("a/b <i> Pintér 数据", (0.2, 0.8, 0.4), (14, 4, 2), 8),
    "cyst": ("Cyst", (0.2, 0.4, 0.8), (-18, -8, 0), 6),
}
POINTS = np.array([(14.0, 0, 0), (-14, 4, 0), (0, -18, 2), (3, 9, -11)])


def affine(degrees=(6, -4, 10), shift=(3, -5, 2), scale=1.0):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * scale
    matrix[:3, 3] = shift
    return matrix


def bend(points):
    """Smooth, and free of folds."""
    return points + 2.5 * np.sin(points[..., [1, 2, 0]] / 14) + (1.5, -2, 1)


def fold(points):
    """Folds space over along R, within about 5 mm of the origin."""
    return points - 2.5 * points * (1, 0, 0) * np.exp(-np.sum(points**2, -1, keepdims=True) / 128)


def ball(grid, centre, radius):
    return np.linalg.norm(grid.points() - centre, axis=-1) < radius


def linear_link(matrix):
    link = vtk.vtkTransform()
    link.SetMatrix(matrix.ravel())
    return link


def grid_link(mapping=bend, grid=FIELD_GRID):
    link = slicer.vtkOrientedGridTransform()
    link.SetDisplacementGridData(_vector_image(mapping(grid.points()) - grid.points(), grid, link))
    link.SetInterpolationModeToLinear()
    return link


def bspline_link(bulk=None, size=2.0):
    """With `bulk`, as BRAINSFit leaves it."""
    knots, link = oblique_grid((8, 8, 9), (22, 24, 26), (5, 10, -15)), slicer.vtkOrientedBSplineTransform()
    link.SetCoefficientData(_vector_image(np.random.default_rng(1).normal(0, size, (*knots.shape, 3)), knots, link))
    link.SetBorderModeToZero()
    if bulk is not None:
        link.SetBulkTransformMatrix(slicer.util.vtkMatrixFromArray(bulk))
    return link


def thin_plate_link(mapping=bend, landmarks=None):
    landmarks = np.random.default_rng(2).uniform(-40, 40, (12, 3)) if landmarks is None else landmarks
    link = vtk.vtkThinPlateSplineTransform()
    link.SetBasisToR()
    for setter, positions in ((link.SetSourceLandmarks, landmarks), (link.SetTargetLandmarks, mapping(landmarks))):
        points = vtk.vtkPoints()
        points.SetData(numpy_to_vtk(positions, deep=True))
        setter(points)
    return link


def add_transform(*links, name="transform", parent=None, to_parent=False):
    """A point passes the links in the order given."""
    chain = vtk.vtkGeneralTransform()
    chain.PostMultiply()
    for link in links:
        chain.Concatenate(link)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode", name)
    store = node.SetAndObserveTransformToParent if to_parent else node.SetAndObserveTransformFromParent
    store(links[0] if len(links) == 1 else chain)
    return put_under(node, parent)


def add_linear(matrix=None, name="linear", parent=None):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode", name)
    node.SetMatrixTransformFromParent(slicer.util.vtkMatrixFromArray(affine() if matrix is None else matrix))
    return put_under(node, parent)


def add_grid_transform(mapping=bend, grid=FIELD_GRID, name="field", **options):
    return add_transform(grid_link(mapping, grid), name=name, **options)


def add_bspline(bulk=None, name="B-spline", **options):
    return add_transform(bspline_link(bulk), name=name, **options)


def add_thin_plate(mapping=bend, name="thin plate", **options):
    return add_transform(thin_plate_link(mapping), name=name, **options)


def add_chain():
    """Three nodes, of which the lowest is returned: a matrix under a field under a matrix."""
    top = add_linear(affine((-3, 5, 4), (-2, 1, 3), 1.05), "top")
    return add_linear(name="chain", parent=add_grid_transform(parent=top))


def put_under(node, parent):
    node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)
    return node


def from_world(transform, points):
    """Where Slicer takes the points, through the node and its parents."""
    return _between(None, transform, points)


def to_world(transform, points):
    return _between(transform, None, points)


def add_volume(array, grid, name="volume", labels=False):
    kind = "vtkMRMLLabelMapVolumeNode" if labels else "vtkMRMLScalarVolumeNode"
    return slicer.util.addVolumeFromArray(array, grid.ijk_to_ras, name, kind)


def add_segmentation(grid, name="segmentation", segments=SEGMENTS):
    """Balls on `grid`, in two layers."""
    node = _add_shown("vtkMRMLSegmentationNode", name)
    segmentation, matrix = node.GetSegmentation(), slicer.util.vtkMatrixFromArray(grid.ijk_to_ras)
    for key, (_, _, centre, radius) in segments.items():
        image = slicer.vtkOrientedImageData()
        image.SetDimensions(grid.shape[::-1])
        image.SetImageToWorldMatrix(matrix)
        image.GetPointData().SetScalars(numpy_to_vtk(ball(grid, centre, radius).astype("u1").ravel(), deep=True))
        _add_segment(segmentation, key, segments[key], "Binary labelmap", image)
    geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(image)
    segmentation.SetConversionParameter("Reference image geometry", geometry)
    segmentation.CollapseBinaryLabelmaps(False)
    return node


def add_surface_segmentation(name="surfaces", kind="Closed surface"):
    """The same balls as surfaces, without a grid."""
    node = _add_shown("vtkMRMLSegmentationNode", name)
    node.GetSegmentation().SetSourceRepresentationName(kind)
    for key, (_, _, centre, radius) in SEGMENTS.items():
        surface = sphere(centre, radius) if radius else vtk.vtkPolyData()
        _add_segment(node.GetSegmentation(), key, SEGMENTS[key], kind, surface)
    return node


def add_markups(points=POINTS, name="points", kind="Fiducial"):
    node = _add_shown(f"vtkMRMLMarkups{kind}Node", name)
    for row, point in enumerate(points):
        node.AddControlPoint(vtk.vtkVector3d(point), f"P{row}")
        node.SetNthControlPointDescription(row, f"about {row}")
    return node


def add_roi(size=(30, 20, 16), object_to_node=None, name="box"):
    node = _add_shown("vtkMRMLMarkupsROINode", name)
    node.SetSize(size)
    node.SetAndObserveObjectToNodeMatrix(
        slicer.util.vtkMatrixFromArray(affine((10, 20, 30)) if object_to_node is None else object_to_node)
    )
    return node


def add_model(centre=(4, 0, 0), radius=14, name="model"):
    """A sphere with normals, and the point array "height"."""
    node = _add_shown("vtkMRMLModelNode", name)
    node.SetAndObservePolyData(sphere(centre, radius))
    height = numpy_to_vtk(slicer.util.arrayFromModelPoints(node)[:, 2], deep=True)
    height.SetName("height")
    node.GetPolyData().GetPointData().AddArray(height)
    return node


def sphere(centre, radius):
    source = vtk.vtkSphereSource()
    source.SetCenter(centre)
    source.SetRadius(radius)
    source.SetThetaResolution(40)
    source.SetPhiResolution(40)
    source.Update()
    return source.GetOutput()


def _between(source, target, points):
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    moved = [transform.TransformDoublePoint(point) for point in np.reshape(points, (-1, 3)).tolist()]
    return np.reshape(moved, np.shape(points))


def _add_shown(class_name, name):
    node = slicer.mrmlScene.AddNewNodeByClass(class_name, name)
    node.CreateDefaultDisplayNodes()
    return node


def _add_segment(segmentation, key, description, kind, representation):
    segment = slicer.vtkSegment()
    segment.SetName(description[0])
    segment.SetColor(description[1])
    segment.SetTag("TerminologyEntry", TERMINOLOGY)
    segment.SetTag("Reader", f"note on {key}")
    segment.AddRepresentation(kind, representation)
    segmentation.AddSegment(segment, key)


def _vector_image(vectors, grid, link):
    image, direction = vtk.vtkImageData(), np.eye(4)
    image.SetDimensions(grid.shape[::-1])
    image.SetSpacing(grid.spacing[::-1])
    image.SetOrigin(grid.ijk_to_ras[:3, 3])
    image.GetPointData().SetScalars(numpy_to_vtk(vectors.reshape(-1, 3), deep=True))
    direction[:3, :3] = grid.ijk_to_ras[:3, :3] / grid.spacing[::-1]
    link.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(direction))
    return image
