"""Files, and the images of other libraries, in and out. What cannot be used raises `InputError`.

LPS coordinates, SimpleITK, nibabel, ANTs, pydicom, highdicom and h5py appear only here, and torch never does.
"""

from attgan.io.formats import image_stem, is_image
from attgan.io.images.cines import read_cine
from attgan.io.images.stack_writing import write_stack
from attgan.io.images.stacks import read_stack
from attgan.io.images.volumes import (
    read_grid,
    read_labels,
    read_mask,
    read_moving_labels,
    read_structures,
    read_volume,
    write_volume,
)
from attgan.io.points.point_lists import read_points
from attgan.io.results.folder import check_output_folder
from attgan.io.results.pair import write_results
from attgan.io.transforms.read import read_transform

__all__ = [
    "check_output_folder",
    "image_stem",
    "is_image",
    "read_cine",
    "read_grid",
    "read_labels",
    "read_mask",
    "read_moving_labels",
    "read_points",
    "read_stack",
    "read_structures",
    "read_transform",
    "read_volume",
    "write_results",
    "write_stack",
    "write_volume",
]
