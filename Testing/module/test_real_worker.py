"""The whole product: panel or console, the real worker and the shipped model."""

import numpy as np
import pytest
import slicer
from scipy import ndimage

from attgan.cli.main import main
from attgan.geometry import transform_points
from attgan.phantom import make_pair
from AttGANRegistration import AttGANRegistrationLogic
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.views.layers import is_reviewing
from harness.example_pairs import add_pair, load_brain_pair
from module.helpers import (
    apply_and_wait,
    choose,
    figures_in,
    grid_of,
    job_folders,
    pick,
    resampled_by_slicer,
    through,
)
from module.view_checks import check_all_four

voxels = slicer.util.arrayFromVolume


@pytest.fixture(scope="module")
def phantom():
    return make_pair(size=64)


def mean_dice(first, second):
    present = np.intersect1d(first, second)[1:]
    return np.mean([2 * np.sum((first == it) & (second == it)) / np.sum([first == it, second == it]) for it in present])


def assert_slicer_resamples_to(warped, moving, transform):
    """Within half a voxel of the moving volume's edge, what a resampler returns is a matter of convention."""
    grid = grid_of(moving)
    ones = slicer.util.addVolumeFromArray(np.pad(np.ones(np.array(grid.shape) - 2, "f4"), 1), grid.ijk_to_ras)
    inside = resampled_by_slicer(ones, transform, warped) > 0
    assert inside.mean() > 0.5
    expected = voxels(warped)[inside].astype(float)
    rounding = 1 if np.issubdtype(voxels(warped).dtype, np.integer) else 0
    resampled = resampled_by_slicer(moving, transform, warped)[inside]
    np.testing.assert_allclose(resampled, expected, rtol=0, atol=1e-3 * np.ptp(expected) + rounding)


def click_apply_and_check(ui, pair):
    """Returns the overlap of the warped labels with the fixed ones."""
    choose(ui, pair)
    apply_and_wait(ui)
    assert ui.statusLabel.text == ""
    result = Parameters(AttGANRegistrationLogic().getParameterNode()).result
    assert result.report["settings"]["method"] == "attgan"
    assert figures_in(ui.summaryLabel)["Folded cells"] == "0"
    assert (result.fixed, result.moving, job_folders()) == (pair.fixed, pair.moving, [])
    for node in (result.warped, result.jacobian, result.labels):
        np.testing.assert_allclose(grid_of(node).ijk_to_ras, grid_of(pair.fixed).ijk_to_ras, atol=1e-6)
    assert voxels(result.warped).dtype == voxels(pair.moving).dtype
    assert voxels(result.jacobian).min() > 0
    assert set(np.unique(voxels(result.labels))) <= set(np.unique(voxels(pair.moving_labels)))
    assert is_reviewing()
    ui.offCompareButton.click()
    # The generated pair hardly shrinks on its midline; a little to the left, both colours show.
    sagittal = slicer.app.layoutManager().sliceWidget("Yellow").mrmlSliceNode()
    sagittal.JumpSliceByOffsetting(*grid_of(pair.fixed).centre - (10, 0, 0))
    check_all_four(ui, result)
    assert_slicer_resamples_to(result.warped, pair.moving, result.transform)
    return mean_dice(voxels(result.labels), voxels(pair.fixed_labels))


def test_apply_registers_the_generated_pair(real_ui, phantom):
    assert click_apply_and_check(real_ui, add_pair(phantom.inputs)) > 0.85


@pytest.mark.thorough
def test_apply_registers_two_real_brains(real_ui, shared_data):
    pick(real_ui.presetComboBox, "brain")
    assert click_apply_and_check(real_ui, load_brain_pair(shared_data / "train")) > 0.55


def test_a_markup_stays_on_its_blob(phantom):
    pair = add_pair(phantom.inputs)
    grid = phantom.inputs.moving.grid
    start = grid.centre + 0.15 * grid.spacing * grid.shape
    blob = np.linalg.norm(grid.points() - start, axis=-1) < 2.5 * grid.spacing.max()
    slicer.util.updateVolumeFromArray(pair.moving_labels, blob.astype(np.uint8))
    markup = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    markup.AddControlPoint(start)

    result = AttGANRegistrationLogic().register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    markup.SetAndObserveTransformNodeID(result.transform.GetID())
    end = slicer.util.arrayFromMarkupsControlPoints(markup, world=True)[0]
    blob_centre = transform_points(grid_of(result.labels).index_to_world, ndimage.center_of_mass(voxels(result.labels)))
    voxel = grid.spacing.max()
    assert np.linalg.norm(end - start) > 2 * voxel
    assert np.linalg.norm(end - blob_centre) < 0.5 * voxel
    assert np.linalg.norm(phantom.truth(end) - start) < voxel
    np.testing.assert_allclose(through(result.inverse.GetTransformFromParent(), [start])[0], end, atol=0.1 * voxel)


def test_the_command_lines_transform_gives_its_warped_volume_in_slicer(phantom, tmp_path):
    pair = add_pair(phantom.inputs)
    fixed, moving, output = (str(tmp_path / name) for name in ("fixed.nrrd", "moving.nii.gz", "out"))
    assert slicer.util.saveNode(pair.fixed, fixed)
    assert slicer.util.saveNode(pair.moving, moving)
    assert main(["register", fixed, moving, "-o", output]) == 0
    transform = slicer.util.loadTransform(f"{output}/transform.nrrd")
    transform.GetTransformFromParent().SetInterpolationModeToLinear()  # Slicer reads any field as cubic
    warped = slicer.util.loadVolume(f"{output}/warped.nrrd")
    assert_slicer_resamples_to(warped, slicer.util.loadVolume(moving), transform)
