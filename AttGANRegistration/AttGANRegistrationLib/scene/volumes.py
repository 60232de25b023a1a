"""Volume nodes, placed where the views show them."""

from __future__ import annotations

import slicer
import vtk
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.images.resample import background
from AttGANRegistrationLib.scene.dicom_tags import frame_of_reference_of, modality_of, read_patient
from AttGANRegistrationLib.scene.image_data import array_of, grid_of
from AttGANRegistrationLib.scene.resampling import harden, hardened_grid
from AttGANRegistrationLib.scene.routes import Frame, route_to


def check_volume(node: slicer.vtkMRMLScalarVolumeNode, role: str) -> None:
    """Raise `InputError` unless the node is one image, or one label map, in the scene."""
    if not isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        message = _("the {role} input must be a scalar volume or label map node, not a {kind}")
        raise InputError(message.format(role=role, kind=type(node).__name__))
    check_voxels(node)
    if node.IsA("vtkMRMLMultiVolumeNode"):
        raise InputError(_('"{name}" is a series of volumes; extract one frame first').format(name=node.GetName()))
    if node.IsA("vtkMRMLTensorVolumeNode") or node.GetImageData().GetNumberOfScalarComponents() != 1:
        message = _('"{name}" has several values in each voxel; convert it to a scalar volume first')
        raise InputError(message.format(name=node.GetName()))


def check_voxels(node: slicer.vtkMRMLVolumeNode) -> None:
    check_in_scene(node)
    image = node.GetImageData()
    if image is None or not image.GetNumberOfPoints() or not image.GetPointData().GetNumberOfArrays():
        raise InputError(_('"{name}" has no voxels').format(name=node.GetName()))


def check_in_scene(node: slicer.vtkMRMLNode) -> None:
    """A node that has left the scene has lost its parent transform too."""
    if not slicer.mrmlScene.IsNodePresent(node):
        raise InputError(_('"{name}" is not in the scene').format(name=node.GetName()))


def read_volume(node: slicer.vtkMRMLScalarVolumeNode, frame: Frame | None = None) -> Volume:
    """A copy in the frame: the same voxels if the way there is linear, and otherwise hardened."""
    volume = own_volume(node)
    push = route_to(node, frame)
    is_labels = bool(node.IsA("vtkMRMLLabelMapVolumeNode"))
    fill = 0 if is_labels or push.is_linear else background(volume.array, volume.modality)
    return harden(volume, push, nearest=is_labels, fill=fill)


def read_grid(node: slicer.vtkMRMLVolumeNode, frame: Frame | None = None) -> Grid:
    """The grid of `read_volume(node, frame)`, without reading a voxel."""
    return hardened_grid(own_grid(node), route_to(node, frame))


def own_volume(node: slicer.vtkMRMLScalarVolumeNode) -> Volume:
    """In the node's own coordinates. The array is the node's memory, to be read only."""
    return Volume(
        array_of(node.GetImageData()),
        own_grid(node),
        node.GetName(),
        modality=modality_of(node),
        frame_of_reference=frame_of_reference_of(node),
        patient_id=read_patient(node).id,
    )


def own_grid(node: slicer.vtkMRMLVolumeNode) -> Grid:
    ijk_to_ras = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    return grid_of(node.GetImageData(), slicer.util.arrayFromVTKMatrix(ijk_to_ras))
