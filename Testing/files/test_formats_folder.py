"""Every file of the real formats folder is read as an outside tool reads it, or refused with the true cause."""

import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal

from attgan import io
from files.samples import LPS, ijk_to_ras_of

AS_IN_SLICER = [
    *(f"analyze/avg152T1.{half}.gz" for half in ("hdr", "img")),
    *(f"ants_warp_3d/{name}.nii.gz" for name in ("mt1", "mt1_seg", "t2", "t2_seg-manual")),
    *(f"mha/{name}.mha" for name in ("3DCT_lung_baseline_small", "mha")),
    *(f"nifti/{name}" for name in ("anatomical.nii", "ras.hdr", "ras.img", "zstat1.nii.gz")),
    *(f"nrrd/{name}.nrrd" for name in ("CTChest4", "FLAIR", "Segmentation.seg")),
]
MGZ = ["mgz/norm.mgz", "mgz/aparc.a2009s+aseg.mgz"]
FOUR_D = ["mgz/test.mgz", "nifti/example4d.nii.gz", "nifti/example_nifti2.nii.gz"]
NO_VOLUMES = {
    **dict.fromkeys(FOUR_D, "4D image"),
    "ants_warp_3d/warp_t22mt1.nii.gz": "3 values",
    "dicom_cine": "DICOM cine or other 4D series (3 slices x 20 phases)",
    "dicom_cine/101.dcm": "DICOM cine",
    "nrrd/SegmentationOverlapping.seg.nrrd": "overlapping segments",
}
POINTS = ["markups/ACPC.mrk.json", "markups/midsag.fcsv", "markups/midsag.mrk.json"]
TRANSFORMS = [
    "transforms/BSplineLinearCompositeTransform.h5",
    "transforms/Bspline-f-m.tfm",
    "transforms/TpsTransform.h5",
    "transforms/affine-antsComposite.h5",
    "transforms/affine-oblique.itk.tfm",
    "transforms/deform2x2x2_ras.nrrd",
    "transforms/ds-005_sub-01_from-T1_to-OASIS_affine.mat",
]


@pytest.fixture(scope="module")
def formats(shared_data):
    return shared_data / "formats"


@pytest.fixture(scope="module")
def by_slicer(formats, tmp_path_factory):
    folder, here = tmp_path_factory.mktemp("slicer"), Path(__file__).parent
    script = [here.parent / "run_in_slicer.py", "--no-main-window", here / "slicer_reading.py"]
    names = [*AS_IN_SLICER, *POINTS, *TRANSFORMS]
    done = subprocess.run([sys.executable, *script, folder, *(formats / name for name in names)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return {name: folder / f"{number}.npz" for number, name in enumerate(names)}


def test_no_file_is_left_out(formats):
    tested = {*AS_IN_SLICER, *MGZ, *NO_VOLUMES, *POINTS, *TRANSFORMS, "dicom_ct", "nifti/shear.nii.gz"}
    files = [path.relative_to(formats) for path in formats.rglob("*") if path.is_file()]
    assert len(files) > len(tested)
    assert [file for file in files if not {file.as_posix(), file.parent.as_posix()} & tested] == []


@pytest.mark.parametrize("name", AS_IN_SLICER)
def test_an_image_lies_where_slicer_puts_it(formats, by_slicer, capfd, name):
    volume, theirs = io.read_volume(formats / name), np.load(by_slicer[name])
    assert capfd.readouterr() == ("", "")
    voxels, grid = volume.array, volume.grid
    ijk_to_ras = grid.ijk_to_ras.copy()
    if np.linalg.det(ijk_to_ras) < 0:  # Slicer stores such an image with its slices reversed.
        voxels = voxels[::-1]
        ijk_to_ras[:, 3] += ijk_to_ras[:, 2] * (len(voxels) - 1)
        ijk_to_ras[:, 2] *= -1
    assert_array_equal(voxels, theirs["voxels"], strict=True)
    assert_allclose(ijk_to_ras, theirs["ijk_to_ras"], atol=1e-4)
    assert_array_equal(io.read_grid(formats / name).ijk_to_ras, grid.ijk_to_ras)


@pytest.mark.parametrize("name", MGZ)
def test_an_mgz_lies_where_itks_mgh_reader_puts_it(formats, ants, name):
    """The full Slicer has that reader, as ANTs does. The headless one lacks it."""
    volume, theirs = io.read_volume(formats / name), ants.image_read(str(formats / name))
    assert np.array_equal(volume.array, theirs.view().T)
    assert_allclose(volume.grid.ijk_to_ras[:3, :3], LPS[:, None] * theirs.direction * theirs.spacing, atol=1e-5)
    assert_allclose(volume.grid.ijk_to_ras[:3, 3], LPS * theirs.origin, atol=1e-4)


def test_the_compressed_ct_series_is_read_as_simpleitk_reads_it(formats, capfd):
    folder = formats / "dicom_ct"
    volume, grid = io.read_volume(folder), io.read_grid(sorted(folder.iterdir())[7])
    assert capfd.readouterr() == ("", "")
    theirs = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert np.array_equal(volume.array, sitk.GetArrayFromImage(theirs))
    assert (volume.array.dtype, volume.array.min(), grid.shape) == (np.int16, -1024, (20, 512, 512))
    assert_allclose([volume.grid.ijk_to_ras, grid.ijk_to_ras], [ijk_to_ras_of(theirs)] * 2, atol=1e-6)


def test_the_tilted_ct_lies_by_its_sform(formats):
    path = formats / "nifti/shear.nii.gz"
    assert_allclose(io.read_volume(path).grid.ijk_to_ras, nibabel.load(path).get_sform())


@pytest.mark.parametrize("name", NO_VOLUMES)
@pytest.mark.parametrize("read", [io.read_volume, io.read_labels])
def test_what_is_no_volume_is_refused_with_the_true_cause(formats, refusal, read, name):
    assert NO_VOLUMES[name] in refusal(read, formats / name)


@pytest.mark.parametrize("name", FOUR_D)
def test_a_4d_image_is_a_sequence(formats, name):
    stack, theirs = io.read_stack(formats / name), nibabel.load(formats / name)
    assert_array_equal(stack.frames, np.asarray(theirs.dataobj).T)
    assert_allclose(stack.grid.ijk_to_ras, theirs.affine, atol=1e-3)


def test_the_cine_serves_as_a_sequence_and_as_a_reference(formats):
    cine = io.read_cine(formats / "dicom_cine")
    assert np.array_equal(io.read_stack(formats / "dicom_cine").frames, cine.frames)
    assert_array_equal(io.read_grid(formats / "dicom_cine").ijk_to_ras, cine.grid.ijk_to_ras)


def test_the_overlapping_segmentation_is_a_mask_of_all_its_layers(formats):
    path = formats / "nrrd/SegmentationOverlapping.seg.nrrd"
    mask, theirs = io.read_mask(path), sitk.ReadImage(path)
    assert_array_equal(mask.array, sitk.GetArrayFromImage(theirs).any(-1))
    assert_allclose(mask.grid.ijk_to_ras, ijk_to_ras_of(theirs))


@pytest.mark.parametrize("name", POINTS)
def test_points_lie_where_slicer_puts_them(formats, by_slicer, name):
    assert_allclose(io.read_points(formats / name).positions, np.load(by_slicer[name])["positions"], atol=1e-6)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_moves_points_as_in_slicer(formats, by_slicer, name):
    chain, theirs = io.read_transform(formats / name), np.load(by_slicer[name])
    assert_allclose(chain(theirs["points"]), theirs["moved"], atol=0.01)
