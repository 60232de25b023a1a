"""A wrong argument gets an InputError that names it, before any work."""

import ants
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import attgan
from api.libraries import INPUTS
from attgan.geometry import Mapping

IMAGE = INPUTS.fixed
ARRAY = np.ones((9, 9, 9), np.float32)
SERIES = np.ones((9, 9, 9, 3), np.float32)
STAY = Mapping(np.eye(4))
USUAL = {
    "register": {"fixed": IMAGE, "moving": IMAGE},
    "apply": {"transform": STAY, "image": IMAGE},
    "inspect": {"transform": STAY},
    "register_cine": {"cine": [IMAGE, IMAGE]},
}
REFUSED = [
    ("register", {"fixed": ARRAY}, "fixed must be a path, a SimpleITK, nibabel or ANTs image.*has no geometry"),
    ("register", {"moving": None}, "moving must be a path.*not None"),
    ("register", {"moving": ""}, "moving must be a path, not ''"),
    ("register", {"effort": True}, "effort must be a number"),
    ("register", {"moving": 3}, "moving must be a path.*not 3"),
    ("register", {"fixed_mask": ["a.nii"]}, "fixed_mask must be a path.*list"),
    ("register", {"fixed": sitk.GetImageFromArray(SERIES, True)}, "fixed: each voxel is a colour or a vector of 3"),
    (
        "register",
        {"fixed": nibabel.Nifti1Image(ARRAY.astype([(it, "u1") for it in "RGB"]), np.eye(4))},
        "fixed: each voxel is a colour",
    ),
    ("register", {"fixed": nibabel.Nifti1Image(SERIES[:, :, :, None], np.eye(4))}, "fixed: each voxel is a colour"),
    ("register", {"moving": nibabel.Nifti1Image(SERIES, IMAGE.grid.ijk_to_ras)}, "moving: this is a 4D image"),
    ("register", {"moving": nibabel.Nifti1Image(ARRAY + 1j, np.eye(4))}, "moving: the voxels are complex"),
    ("register", {"moving": sitk.Image()}, "moving: .* no 2D or 3D image"),
    ("register", {"moving_labels": sitk.GetImageFromArray(ARRAY / 2)}, "moving_labels: a label map holds only whole"),
    ("register", {"moving_mask": sitk.GetImageFromArray(ARRAY * 0)}, "moving_mask: the mask is empty"),
    ("register", {"moving_points": np.ones((4, 2))}, r"moving_points must be .*not one shaped \[4, 2\]"),
    ("register", {"moving_points": [[1, 2, 3], [1, 2]]}, "moving_points must be a path, or an array"),
    ("register", {"fixed_guides": [[1, 2, np.nan]]}, "fixed_guides: row 1"),
    ("register", {"initial": np.eye(4)}, "initial must be a result of register"),
    ("register", {"label_names": {"1": "Cortex"}}, "each key of label_names must be a whole number"),
    ("register", {"moving_label": IMAGE}, "no argument 'moving_label'; did you mean 'moving_labels'"),
    ("register", {"preset": "brian"}, "preset must be one of general, brain"),
    ("register", {"preset": ["brain"]}, "preset must be a preset's name"),
    ("register", {"settings": "brain"}, "settings must be an attgan.Settings"),
    ("register", {"settings": attgan.Settings(), "effort": 2}, "give effort there"),
    ("register", {"report": "out.html"}, "report must be True or False"),
    ("register", {"tolerance_dice": 0.5}, "give --report too"),
    ("register", {"image_format": "png"}, "image_format must be one of nrrd, nii.gz"),
    ("register", {"output": ["out"]}, "output must be a path"),
    ("register", {"progress": True}, "progress must be a function"),
    ("apply", {"transform": None}, "transform must be a result"),
    ("apply", {"transform": []}, "transform is an empty list"),
    ("apply", {"image": ARRAY}, "image must be a path.*or an array of points"),
    ("apply", {"invert": "yes"}, "invert must be True, or the numbers"),
    ("apply", {"interpolation": "sinc"}, "interpolation must be one of"),
    ("apply", {"fill": "air"}, "fill must be a number"),
    ("apply", {"inverse": True}, "did you mean 'invert'"),
    ("inspect", {"fixed": IMAGE, "reference": IMAGE}, "give one of them"),
    ("inspect", {"inverse": True}, "inverse must be a result"),
    ("inspect", {"tolerance_dice": 2}, "dice must be from 0 to 1"),
    ("register_cine", {"cine": SERIES}, "cine must be a path, a 4D"),
    ("register_cine", {"cine": IMAGE}, "not a cine"),
    ("register_cine", {"cine": []}, "at least two frames"),
    ("register_cine", {"cine": [IMAGE, sitk.GetImageFromArray(ARRAY)]}, r"cine\[1\]: the frames .* one grid"),
    ("register_cine", {"reference": 1.5}, "reference must be a frame's number"),
    ("register_cine", {"also_labels": "es.nii"}, "also_labels must be a dictionary"),
    ("register_cine", {"method": "rigid"}, "no argument 'method'"),
]


@pytest.mark.parametrize(("name", "wrong", "message"), REFUSED, ids=[f"{it[0]}-{next(iter(it[1]))}" for it in REFUSED])
def test_a_wrong_argument_is_named(name, wrong, message):
    def no_work(stage, share):
        assert stage == "Reading"

    with pytest.raises(attgan.InputError, match=message):
        getattr(attgan, name)(**USUAL[name] | {"progress": no_work} | wrong)


def test_a_vector_image_of_ants_is_refused():
    with pytest.raises(attgan.InputError, match="fixed: each voxel is a colour or a vector"):
        attgan.register(ants.from_numpy(SERIES, has_components=True), IMAGE)


def test_a_volume_needs_an_array_and_a_grid():
    with pytest.raises(attgan.InputError, match="a numpy array and a Grid"):
        attgan.Volume(ARRAY, np.eye(4))
    with pytest.raises(attgan.InputError, match="4 x 4 matrix"):
        attgan.Grid.from_ijk(ARRAY.shape, np.eye(3))


def test_a_file_that_was_cut_short_behind_nibabels_back(files, tmp_path):
    (tmp_path / "cut.nii.gz").write_bytes(files["fixed"].read_bytes()[:-2000])
    with pytest.raises(attgan.InputError, match=r"fixed: .*truncated"):
        attgan.register(nibabel.load(tmp_path / "cut.nii.gz"), IMAGE)
