"""Flags on structures whose fate is known by construction."""

import numpy as np
import pytest

from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.images.resample import warp_volume
from attgan.transforms.structure_flags import Flags, View, flag_labels, push_against

GRID = Grid((20, 64, 64), np.diag([3.0, 2, 2, 1]))


def labels_in(*boxes, grid=GRID):
    array = np.zeros(grid.shape, np.uint8)
    for label, box in enumerate(boxes, 1):
        array[box] = label
    return Volume(array, grid)


def shift(slices):
    matrix = np.eye(4)
    matrix[0, 3] = 3 * slices
    return Mapping(matrix)


def shifted_flags(labels, slices):
    warped = warp_volume(labels, GRID, shift(-slices), "nearest", 0)
    return flag_labels(labels, shift(slices), View(GRID), warped)


def test_a_structure_is_whole_cut_or_gone():
    flags = shifted_flags(labels_in(np.s_[2:6, :8, :8], np.s_[12:16, :8, :8], np.s_[16:, :8, :8]), 5)
    assert flags == {1: Flags(), 2: Flags(False, 0.25, 0.25), 3: Flags(True, 1, 1)}
    assert [bool(each) for each in flags.values()] == [False, True, True]
    assert [each.words for each in flags.values()] == [
        "",
        "cut: 25% falls off the grid; 25% outside the other scan's view",
        "empty: all of it falls off the grid; wholly outside the other scan's view",
    ]


@pytest.mark.parametrize(("slices", "share"), [(0, 0), (0.6, 0), (-0.9, 0), (1, 0.05), (-1, 0.05)])
def test_a_fraction_of_a_voxel_past_the_edge_is_no_flag(slices, share):
    assert shifted_flags(labels_in(np.s_[:, :8, :8]), slices)[1] == Flags(False, share, share)


def test_a_structure_between_coarser_voxels_and_one_that_never_had_any_are_empty():
    labels, coarse = labels_in(np.s_[5, 5, 5]), Grid((10, 32, 32), np.diag([6.0, 4, 4, 1]))
    flags = flag_labels(labels, shift(0), None, warp_volume(labels, coarse, shift(0), "nearest", 0), expected=[1, 7])
    assert flags == {1: Flags(empty=True), 7: Flags(empty=True)}
    assert flags[1].words == "empty"
    assert flag_labels(labels_in(), shift(0), None) == {}


@pytest.mark.parametrize("padding", [-3024, np.nan])
def test_padding_is_outside_the_view_but_cuts_nothing(padding):
    rows, columns = np.ogrid[:64, :64]
    scan = np.random.default_rng(0).normal(0, 50, GRID.shape)
    scan[:, np.hypot(rows - 31.5, columns - 31.5) > 24] = padding  # along the middle rows it sees columns 8 to 55
    labels = labels_in(np.s_[8:12, 28:36, 28:36], np.s_[8:12, 30:34, 4:20], np.s_[8:12, :6, :6])
    flags = flag_labels(labels, shift(0), View.of(Volume(scan, GRID)), labels)
    assert flags == {1: Flags(), 2: Flags(outside_view=0.25), 3: Flags(outside_view=1)}


def test_the_mapping_that_pulls_images_is_enough():
    steps = np.zeros((3, *GRID.shape), np.float32)
    steps[0] = -3
    push = push_against(Mapping(shift(-2).linear, Field(steps, GRID)))
    assert flag_labels(labels_in(np.s_[12:16, :8, :8]), push, View(GRID)) == {1: Flags(outside_view=0.25)}


def test_large_structures_are_sampled():
    grid, counts = Grid((100, 135, 100), GRID.index_to_world), []
    labels = Volume(np.broadcast_to(np.arange(1, 136, dtype=np.int16)[:, None], grid.shape), grid)

    def push(points):
        counts.append(len(points))
        return shift(30)(points)

    shares = [each.outside_view for each in flag_labels(labels, push, View(grid)).values()]
    assert counts == [135_000]
    assert shares == pytest.approx([0.3] * 135, abs=0.05)


def test_a_share_is_never_rounded_to_none_or_all():
    assert Flags(cut=0.001).words == "cut: under 1% falls off the grid"
    assert Flags(outside_view=0.999).words == "over 99% outside the other scan's view"
