"""Carries images, label maps and doses."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.images.resample import background
from attgan.transforms.dose import dose_grid, dose_values
from AttGANRegistrationLib.carrying.display import add_like, show_like
from AttGANRegistrationLib.carrying.doses import is_dose
from AttGANRegistrationLib.carrying.route import NodeRoute
from AttGANRegistrationLib.scene.dicom_tags import modality_of
from AttGANRegistrationLib.scene.image_data import array_of, image_from
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.volumes import check_voxels, own_grid


def carry_volume(
    node: slicer.vtkMRMLScalarVolumeNode, node_route: NodeRoute, grid: Grid | None, name: str
) -> slicer.vtkMRMLScalarVolumeNode:
    check_voxels(node)
    if node.GetVoxelVectorType() in (node.VoxelVectorTypeSpatial, node.VoxelVectorTypeSpatialCovariant):
        raise InputError(_('"{name}" holds directions, which carrying would not turn').format(name=node.GetName()))
    source = own_grid(node)
    values = array_of(node.GetImageData())
    if is_dose(node):
        # Far beyond a small view, a stored inverse need not undo the transform that the dose is pulled through.
        grid = dose_grid(source, replace(node_route, stored=None).landing, grid)
        values = dose_values(values)
    grid = grid or node_route.cover(source, node_route.lattice_like(source))
    channels = np.moveaxis(values.reshape(*source.shape, -1), -1, 0)
    carried = np.stack([_pull(Volume(channel, source), node_route, grid, node) for channel in channels], -1)

    copy = add_like(node, name)
    copy.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(grid.ijk_to_ras))
    copy.SetVoxelVectorType(node.GetVoxelVectorType())
    copy.SetAndObserveImageData(image_from(carried))
    copy.SetVoxelValueQuantity(_copy_code(node.GetVoxelValueQuantity()))
    copy.SetVoxelValueUnits(_copy_code(node.GetVoxelValueUnits()))
    take_turn()
    show_like(copy, node)
    take_turn()
    return copy


def _pull(volume: Volume, node_route: NodeRoute, grid: Grid, node: slicer.vtkMRMLScalarVolumeNode) -> np.ndarray:
    is_labels = bool(node.IsA("vtkMRMLLabelMapVolumeNode"))
    fill = 0 if is_labels or is_dose(node) else background(volume.array, modality_of(node))
    if volume.array.dtype.kind == "f":
        volume = Volume(np.where(np.isfinite(volume.array), volume.array, fill), volume.grid)
    return node_route.pull(volume, grid, nearest=is_labels, fill=fill).array


def _copy_code(code: slicer.vtkCodedEntry | None) -> slicer.vtkCodedEntry | None:
    if code is None:
        return None
    copy = slicer.vtkCodedEntry()
    copy.Copy(code)
    return copy
