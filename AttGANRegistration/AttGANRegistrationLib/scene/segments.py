"""Label maps, segmentations and landmarks, as they are scored."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from scipy import ndimage
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.inspection.subject import LabelLayer
from attgan.job import Points
from AttGANRegistrationLib.scene.image_data import array_of, grid_of
from AttGANRegistrationLib.scene.resampling import harden
from AttGANRegistrationLib.scene.routes import Frame, route_to
from AttGANRegistrationLib.scene.volumes import check_in_scene, check_volume, own_volume

LABELMAP, SURFACE = "Binary labelmap", "Closed surface"
GEOMETRY = "Reference image geometry"
_VOXELS_ACROSS = (128, 512)  # the fewest and the most, for surfaces that come without a grid


@dataclass(frozen=True, eq=False)
class SegmentLayer:
    """Segments that share a label map, in the node's own coordinates. `labels` is None if they are all empty."""

    labels: Volume | None  # cut to the segments, with one empty voxel around them
    values: dict[str, int]  # by segment ID


def segment_layers(node: slicer.vtkMRMLSegmentationNode, spacing: float = np.inf) -> list[SegmentLayer]:
    """Surfaces that come without a grid get voxels no wider than `spacing`."""
    segmentation = node.GetSegmentation()
    if segmentation.GetNumberOfSegments() and not segmentation.ContainsRepresentation(LABELMAP):
        segmentation = copy_segmentation(node)
        if not segmentation.GetConversionParameter(GEOMETRY):
            _give_geometry(segmentation, spacing)
        if not segmentation.CreateRepresentation(LABELMAP):
            message = _('"{name}" is stored as "{kind}", which cannot be converted here; contours need SlicerRT')
            raise InputError(message.format(name=node.GetName(), kind=segmentation.GetSourceRepresentationName()))
    shared: dict[slicer.vtkOrientedImageData, dict[str, int]] = {}
    for segment_id in segmentation.GetSegmentIDs():
        segment = segmentation.GetSegment(segment_id)
        shared.setdefault(segment.GetRepresentation(LABELMAP), {})[segment_id] = segment.GetLabelValue()
    return [SegmentLayer(_cut_out(image, values, node.GetName()), values) for image, values in shared.items()]


def copy_segmentation(node: slicer.vtkMRMLSegmentationNode) -> slicer.vtkSegmentation:
    copy = slicer.vtkSegmentation()
    copy.DeepCopy(node.GetSegmentation())
    return copy


def geometry_text(grid: Grid) -> str:
    """The grid as the value of the conversion parameter `GEOMETRY`."""
    extent = [end for size in grid.shape[::-1] for end in (0, size - 1)]
    matrix = slicer.util.vtkMatrixFromArray(grid.ijk_to_ras)
    return slicer.vtkSegmentationConverter.SerializeImageGeometry(matrix, extent)


def _give_geometry(segmentation: slicer.vtkSegmentation, spacing: float) -> None:
    """Slicer's own default would give each segment 16 million voxels."""
    bounds = np.zeros(6)
    segmentation.GetBounds(bounds)
    sizes = bounds[1::2] - bounds[::2]
    if sizes.max() <= 0:
        bounds = np.zeros(6)
        sizes = np.ones(3)
    spacing = np.clip(spacing, sizes.max() / _VOXELS_ACROSS[1], sizes.max() / _VOXELS_ACROSS[0])
    matrix = np.diag([spacing, spacing, spacing, 1])
    matrix[:3, 3] = bounds[::2] + spacing / 2
    grid = Grid.from_ijk(tuple(sizes[::-1] // spacing + 1), matrix)
    segmentation.SetConversionParameter(GEOMETRY, geometry_text(grid))


def _cut_out(image: slicer.vtkOrientedImageData, values: dict[str, int], name: str) -> Volume | None:
    if image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None:
        return None
    array = array_of(image)
    matrix = vtk.vtkMatrix4x4()
    inside = np.isin(array, list(values.values()))  # a layer can hold voxels that no segment owns
    if not inside.any():
        return None
    (box,) = ndimage.find_objects(inside.view(np.uint8))
    image.GetImageToWorldMatrix(matrix)
    start, stop = np.array([(side.start - 1, side.stop + 1) for side in box]).T
    grid = grid_of(image, slicer.util.arrayFromVTKMatrix(matrix)).part(start, stop)
    return Volume(np.pad(array[box] * inside[box], 1), grid, name)


def read_structures(
    node: slicer.vtkMRMLDisplayableNode, like: Volume | None, frame: Frame | None = None
) -> tuple[LabelLayer, ...]:
    """From a label map or a segmentation, drawn on the image `like`. Each layer keeps its own voxel size."""
    if isinstance(node, slicer.vtkMRMLSegmentationNode):
        return _from_segmentation(node, like, frame)
    if not isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        message = _("structures must be a label map or segmentation node, not a {kind}")
        raise InputError(message.format(kind=type(node).__name__))
    check_volume(node, _("labels"))
    labels = harden(own_volume(node), route_to(node, frame), nearest=True, fill=0)
    values = np.unique(labels.array)
    if not (np.isfinite(values) & (values == np.rint(values))).all():
        raise InputError(_('"{name}" is not a label map: it holds fractions').format(name=node.GetName()))
    return (LabelLayer(labels, label_names(node, [int(value) for value in values if value])),)


def read_points(node: slicer.vtkMRMLMarkupsNode, frame: Frame | None = None) -> Points:
    if not isinstance(node, slicer.vtkMRMLMarkupsNode):
        raise InputError(_("points must be a markups node, not a {kind}").format(kind=type(node).__name__))
    check_in_scene(node)
    name = node.GetName()
    rows = range(node.GetNumberOfControlPoints())
    if not rows:
        raise InputError(_('"{name}" has no points').format(name=name))
    labels = tuple(map(node.GetNthControlPointLabel, rows))
    for row in rows:
        if node.GetNthControlPointPositionStatus(row) != node.PositionDefined:
            message = _('point {row} ("{label}") of "{name}" is not placed, and points are paired by row')
            raise InputError(message.format(row=row + 1, label=labels[row], name=name))
    return Points(route_to(node, frame).place(slicer.util.arrayFromMarkupsControlPoints(node), name), labels)


def _from_segmentation(
    node: slicer.vtkMRMLSegmentationNode, like: Volume | None, frame: Frame | None
) -> tuple[LabelLayer, ...]:
    check_in_scene(node)
    segmentation = node.GetSegmentation()
    push = route_to(node, frame)
    layers = tuple(
        LabelLayer(
            harden(layer.labels, push, nearest=True, fill=0),
            {value: segmentation.GetSegment(key).GetName() or key for key, value in layer.values.items()},
            paired_by_name=True,
        )
        for layer in segment_layers(node, np.inf if like is None else like.grid.spacing.min())
        if layer.labels is not None
    )
    if not layers:
        raise InputError(_('"{name}" is empty').format(name=node.GetName()))
    return layers


def label_names(node: slicer.vtkMRMLScalarVolumeNode, values: list[int]) -> dict[int, str]:
    """Slicer's built-in tables, which no scene saves, would call any label 3 "skin"."""
    table = node.GetDisplayNode() and node.GetDisplayNode().GetColorNode()
    if not node.IsA("vtkMRMLLabelMapVolumeNode") or table is None or not table.GetSaveWithScene():
        return {}
    names = {value: table.GetColorName(value) for value in values if 0 < value < table.GetNumberOfColors()}
    return {value: name for value, name in names.items() if name}
