"""Segmentations as label maps and as masks."""

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal

from attgan import io
from attgan.geometry import Field, Mapping, Transform
from attgan.job import Inputs, Result
from engine.commands import apply, array_of
from files.samples import save_segmentation, save_with_itk, voxels

NUMBERS = voxels()
LOW, HIGH = NUMBERS < 30, NUMBERS > 60


def test_layers_that_do_not_overlap_are_one_label_map(tmp_path):
    middle = NUMBERS == 50
    path = save_segmentation(tmp_path / "a.seg.nrrd", [LOW, HIGH + 2 * middle], [(0, 1), (1, 1), (1, 2)])
    assert middle.any()
    assert_array_equal(io.read_labels(path).array, LOW + 3 * HIGH + 2 * middle)


def test_overlapping_segments_are_a_mask_but_no_label_map(tmp_path, refusal):
    path = save_segmentation(tmp_path / "a.seg.nrrd", [LOW, HIGH | (NUMBERS < 9)], [(0, 1), (1, 1)])
    assert "overlapping segments, such as 'A' and 'B'" in refusal(io.read_labels, path)
    assert_array_equal(io.read_mask(path).array, LOW | HIGH)


@pytest.mark.parametrize("bent", [False, True])
def test_a_registration_keeps_all_layers_names_and_colours(tmp_path, bent):
    path = save_segmentation(tmp_path / "a.seg.nrrd", [LOW, NUMBERS < 9], [(0, 1), (1, 1)])
    labels = io.read_moving_labels(path)
    assert_array_equal(labels.array, LOW.astype(int) + (NUMBERS < 9))
    grid, linear, steps = labels.grid, np.eye(4), np.zeros((3, *NUMBERS.shape), np.float32)
    linear[:3, 3], steps[1] = grid.axes[:, 2], 1
    forward = Mapping(linear, Field(steps, grid) if bent else None)
    result = Result(Transform(forward, forward), labels, labels, labels, None, {})
    io.write_results(tmp_path / "out", Inputs(labels, labels, labels), result)
    carried = sitk.ReadImage(tmp_path / "out/labels.seg.nrrd")
    assert_array_equal(array_of(carried)[:, : 5 - bent, :-1], array_of(path)[:, int(bent) :, 1:])
    assert [carried.GetMetaData(f"Segment1_{key}") for key in ("Name", "Color")] == ["B", "1 0.5 0"]
    assert_array_equal(array_of(apply(tmp_path / "out", path, to=tmp_path / "b.seg.nrrd")), array_of(carried))


def test_a_mask_may_be_all_ones_but_not_empty(tmp_path, refusal):
    assert io.read_mask(save_with_itk(tmp_path / "a.nrrd", np.ones((2, 3, 4), np.uint8))).array.all()
    assert "empty" in refusal(io.read_mask, save_with_itk(tmp_path / "a.nrrd", np.zeros((2, 3, 4), np.uint8)))


def test_nan_is_off_a_mask_and_any_other_number_but_0_is_on_it(tmp_path):
    path = save_with_itk(tmp_path / "a.nrrd", np.array([[[np.nan, 0, 0.25, -1, 256]]]))
    assert io.read_mask(path).array.tolist() == [[[0, 0, 1, 1, 1]]]
