"""Generated images for the file tests, built with SimpleITK and nibabel alone."""

import nibabel
import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

LPS = np.array([-1.0, -1.0, 1.0])


def placed(axes, origin=(11.5, -23.0, 37.25)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = axes, origin
    return matrix


IJK_TO_RAS = {
    "RAS": placed(np.diag([1.0, 2, 3])),
    "LAS": placed(np.diag([-1.0, 2, 3])),
    "LPS": placed(np.diag([-1.0, -2, 3])),
    "permuted": placed([[0, 0, 3], [1, 0, 0], [0, 2, 0]]),
    "left-handed": placed([[0, 2, 0], [1, 0, 0], [0, 0, 3]]),
    "oblique": placed(Rotation.from_rotvec(np.radians(30) * np.array([2, 1, 2]) / 3).as_matrix() * [0.7, 0.7, 3]),
}
SHEARED = placed([[1, 0, 0], [0, 2, 1], [0, 0, 3]])


def voxels(shape=(4, 5, 6), dtype="int16"):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


def save_with_itk(path, array, ijk_to_ras=IJK_TO_RAS["oblique"], compress=False):
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    spacing = np.linalg.norm(ijk_to_ras[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((LPS[:, None] * ijk_to_ras[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin((LPS * ijk_to_ras[:3, 3]).tolist())
    sitk.WriteImage(image, str(path), compress)
    return path


def save_with_nibabel(path, array, ijk_to_ras=IJK_TO_RAS["oblique"], kind=nibabel.Nifti1Image):
    kind(array.T, ijk_to_ras, dtype=array.dtype).to_filename(path)
    return path


def save_mgh(path, array, ijk_to_ras=IJK_TO_RAS["oblique"]):
    nibabel.MGHImage(array.T, ijk_to_ras).to_filename(path)
    return path


def save_segmentation(path, layers, values, ijk_to_ras=IJK_TO_RAS["oblique"]):
    """`values` has the layer and the label value of each segment. They are named A, B and so on."""
    array = np.stack(layers, -1).astype(np.uint8) if len(layers) > 1 else layers[0].astype(np.uint8)
    image = sitk.ReadImage(save_with_itk(path, array, ijk_to_ras))
    for number, (layer, value) in enumerate(values):
        notes = {"ID": f"id{number}", "Name": "ABCDEF"[number], "Layer": layer, "LabelValue": value, "Color": "1 0.5 0"}
        for key, note in notes.items():
            image.SetMetaData(f"Segment{number}_{key}", str(note))
    sitk.WriteImage(image, path, True)
    return path


def change_header(path, **fields):
    """Set fields of an uncompressed NIfTI-1 file, without nibabel correcting them."""
    content = path.read_bytes()
    header = nibabel.Nifti1Header(content[:348], check=False)
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock + content[348:])
    return path


def ijk_to_ras_of(image):
    """Where SimpleITK puts a 3D image."""
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return placed(LPS[:, None] * axes, LPS * image.GetOrigin())
