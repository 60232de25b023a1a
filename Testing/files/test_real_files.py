"""Files written by other people's software, with the traps that they hold."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan.io import read_labels, read_points, read_volume
from files.samples import ijk_to_ras_of


@pytest.mark.parametrize(
    "name",
    [
        "acdc/005_ed.nii.gz",
        "cine/scd1_ed_labels.nii.gz",
        "heads/pd.nii.gz",
        "lung/baseline.mha",
        "train/IXI012.nii.gz",
        "formats/ants_warp_3d/t2.nii.gz",
        "formats/mha/mha.mha",
        "formats/nifti/anatomical.nii",
        "formats/nifti/ras.hdr",
        "formats/nifti/zstat1.nii.gz",
        "formats/nrrd/FLAIR.nrrd",
    ],
)
def test_real_images_are_read_silently_and_as_simpleitk_reads_them(shared_data, capfd, name):
    volume = read_volume(shared_data / name)
    assert capfd.readouterr() == ("", "")
    oracle = sitk.ReadImage(shared_data / name)
    assert_array_equal(volume.array, sitk.GetArrayFromImage(oracle), strict=True)
    assert_allclose(volume.grid.ijk_to_ras, ijk_to_ras_of(oracle), atol=1e-6)


def test_pixdim_wins_over_the_scale_of_the_sform(shared_data):
    path = shared_data / "acdc/005_ed.nii.gz"
    assert_allclose(nibabel.affines.voxel_sizes(nibabel.load(path).affine), 1)
    assert_allclose(read_volume(path).grid.spacing, [10, 1.40625, 1.40625])


def test_a_segmentation_without_overlap_is_a_label_map(shared_data):
    labels = read_labels(shared_data / "formats/nrrd/Segmentation.seg.nrrd")
    assert np.unique(labels.array).tolist() == list(range(8))


def test_an_old_ras_fcsv_and_its_lps_json_twin_agree(shared_data):
    old, new = (read_points(shared_data / "formats/markups" / name) for name in ("midsag.fcsv", "midsag.mrk.json"))
    assert old.positions.shape == (56, 3)
    assert_array_equal(old.positions, new.positions)
