"""One array saved in each format that is read, and ways to damage it."""

import gzip
import re

import nibabel
import numpy as np
import pydicom

from files.dicom_samples import save_volume
from files.samples import save_mgh, save_segmentation, save_with_itk

AXIAL = np.diag([-1.25, -1.5, 2, 1])  # Analyze can state no other place.
FORMATS = [
    *("a.nii", "a.nii.gz", "nifti2.nii", "pair.hdr", "analyze.hdr", "analyze.hdr.gz", "a.mgz", "a.mgh"),
    *("a.nrrd", "packed.nrrd", "a.nhdr", "a.mha", "packed.mha", "a.mhd", "dicom", "dicom/IM2"),
]
_KINDS = {"nifti2": nibabel.Nifti2Image, "pair": nibabel.Nifti1Pair, "analyze": nibabel.AnalyzeImage}


def save_as(folder, name, array):
    """uint16 voxels on the grid AXIAL."""
    path, stem = folder / name, name.partition(".")[0]
    if name.startswith("dicom"):
        tags = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        save_volume(folder / "dicom", array, lambda k: {"ImagePositionPatient": [0, 0, 2 * k], **tags})
    elif name.endswith(".seg.nrrd"):
        save_segmentation(path, [array > 30, array > 60], [(0, 1), (1, 1)], AXIAL)
    elif ".mg" in name:
        save_mgh(path, array.astype(np.int16), AXIAL)
    elif stem in _KINDS:
        image = _KINDS[stem](array.T.astype(np.int16), AXIAL)
        image.to_filename(path)
    else:
        save_with_itk(path, array, AXIAL, compress=stem == "packed")
    return path


def file_with_voxels(path):
    if path.is_dir():
        return path / "IM1"
    return path.with_name(path.name.replace(".hdr", ".img").replace(".nhdr", ".raw").replace(".mhd", ".raw"))


def claim_too_many_voxels(path, size=30000):
    """Change only the size in the header."""
    if "dicom" in (path.name, path.parent.name):
        for file in (path if path.is_dir() else path.parent).iterdir():
            data = pydicom.dcmread(file)
            data.Rows = data.Columns = size
            data.save_as(file)
    elif path.suffix in (".nrrd", ".nhdr", ".mha", ".mhd"):
        sizes = rb"(?m)^((?:sizes:|DimSize =)(?: \d+)??)(?: \d+){3}$"
        path.write_bytes(re.sub(sizes, rb"\1" + b" %d" % size * 3, path.read_bytes(), count=1))
    else:
        with (gzip.open if path.suffix in (".gz", ".mgz") else open)(path, "rb") as file:
            content = file.read()
        start, dtype = (4, ">i4") if ".mg" in path.name else (24, "i8") if "nifti2" in path.name else (42, "i2")
        sizes = np.full(3, size, dtype).tobytes()
        content = content[:start] + sizes + content[start + len(sizes) :]
        path.write_bytes(gzip.compress(content) if path.suffix in (".gz", ".mgz") else content)
