"""How each library reads a file and shows its voxels, and the pair that the API's tests share."""

import ants
import nibabel
import numpy as np
import SimpleITK as sitk

from attgan import Volume, io
from attgan.phantom import make_pair

INPUTS = make_pair(24).inputs
QUICK = {"preset": "fast", "effort": 0.1}
READERS = {"SimpleITK": sitk.ReadImage, "nibabel": nibabel.load, "ants": ants.image_read, "Volume": io.read_volume}
TYPES = {"SimpleITK": sitk.Image, "nibabel": nibabel.Nifti1Image, "ants": ants.ANTsImage, "Volume": Volume}


def load(library, path):
    return READERS[library](str(path))


def voxels(image):
    """A copy, indexed [..., k, j, i]."""
    if isinstance(image, sitk.Image):
        return sitk.GetArrayFromImage(image)
    if isinstance(image, ants.ANTsImage):
        return image.numpy().T
    return image.array.copy() if isinstance(image, Volume) else np.asarray(image.dataobj).T.copy()


def place(image):
    """In its own library's terms."""
    if isinstance(image, sitk.Image):
        return image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection()
    if isinstance(image, ants.ANTsImage):
        return image.shape, image.origin, image.spacing, image.direction.tolist()
    if isinstance(image, Volume):
        return image.grid.shape, image.grid.index_to_world.tolist()
    return type(image), image.shape, image.affine.tolist(), image.header.get_zooms()
