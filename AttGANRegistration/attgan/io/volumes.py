"""Images and label maps."""

from __future__ import annotations

from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk

from attgan.geometry import Grid, Volume


def read_volume(path: str | Path) -> Volume:
    """A scalar 3D image, with the geometry that Slicer gives it."""
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    if ".nii" in str(path):
        array = np.asarray(nibabel.load(path, mmap=False).dataobj).T  # type: ignore[attr-defined]
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    else:
        array = sitk.GetArrayFromImage(reader.Execute())
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3] = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
    ijk_to_lps[:3, 3] = reader.GetOrigin()
    return Volume(array, Grid.from_ijk(array.shape, np.diag([-1, -1, 1, 1]) @ ijk_to_lps), str(path))


def read_labels(path: str | Path) -> Volume:
    """A label map."""
    volume = read_volume(path)
    return Volume(volume.array.astype(np.int32), volume.grid, volume.name)
