"""Puts a pair of images into the scene, for tests and pictures."""

from types import SimpleNamespace

import slicer
from scipy import ndimage


def add_volume(volume, name, class_name="vtkMRMLScalarVolumeNode"):
    return slicer.util.addVolumeFromArray(volume.array, volume.grid.ijk_to_ras, name, class_name)


def add_pair(inputs):
    """From the engine's `Inputs`."""
    return SimpleNamespace(
        fixed=add_volume(inputs.fixed, "fixed"),
        moving=add_volume(inputs.moving, "moving"),
        moving_labels=add_volume(inputs.moving_labels, "moving labels", "vtkMRMLLabelMapVolumeNode"),
        fixed_labels=add_volume(inputs.fixed_labels, "fixed labels", "vtkMRMLLabelMapVolumeNode"),
    )


def load_brain_pair(folder, fixed_name="IXI329", moving_name="IXI334"):
    """Two scans of `folder`, each stripped with its label map. The default two are kept for validation."""
    fixed, fixed_labels = _load_stripped(folder, fixed_name)
    moving, moving_labels = _load_stripped(folder, moving_name)
    return SimpleNamespace(fixed=fixed, moving=moving, moving_labels=moving_labels, fixed_labels=fixed_labels)


def _load_stripped(folder, name):
    scan = slicer.util.loadVolume(folder / f"{name}.nii.gz")
    labels = slicer.util.loadLabelVolume(folder / f"{name}_labels.nii.gz", {"show": False})
    brain = ndimage.binary_fill_holes(ndimage.binary_closing(slicer.util.arrayFromVolume(labels) > 0, iterations=2))
    slicer.util.arrayFromVolume(scan)[~brain] = 0
    slicer.util.arrayFromVolumeModified(scan)
    return scan, labels
