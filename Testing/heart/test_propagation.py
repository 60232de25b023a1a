import numpy as np
import pytest
from scipy import ndimage

from attgan.geometry import Volume
from attgan.heart.analysis import analyse
from attgan.heart.outlines import mask_of
from attgan.heart.roles import Roles
from heart.hearts import affine_cine, curve, dice, drawn, heart, labels, motion, outline

WEAK = {"ejection_fraction": 0.4}  # a motion that under-contracts


def propagated(outlines, found=None):
    return analyse(heart().cine, found or motion(2), outlines, Roles())


def holes(marked):
    return sum(np.count_nonzero(ndimage.binary_fill_holes(part) & ~part) for part in marked)


def cavity_gaps(cavity, wall):
    """Voxels beside the cavity that are neither."""
    return np.count_nonzero(ndimage.maximum_filter(cavity, (1, 3, 3)) & ~cavity & ~wall)


@pytest.mark.parametrize(("reference", "frames"), [(2, (2,)), (7, (7,)), (4, (2,)), (10, (2, 7)), (2, (2, 5, 7))])
def test_every_frame_gets_the_true_outline_and_drawn_ones_stay_exact(reference, frames):
    outlines = propagated(drawn(*frames), motion(reference)).outlines
    for frame, (layer,) in enumerate(outlines):
        assert layer.array.dtype == np.uint8
        assert min(dice(layer.array == label, labels(frame) == label) for label in (1, 2, 3)) > 0.95
        assert holes(layer.array > 0) == 0
    for frame in frames:
        np.testing.assert_array_equal(outlines[frame][0].array, labels(frame))


def test_label_values_are_kept_and_none_appears():
    values = np.array([0, 3, 2035, 17], np.int16)
    result = propagated({frame: outline(values[labels(frame)]) for frame in (2, 7)})
    assert all(set(np.unique(layer.array)) == set(values) for (layer,) in result.outlines)


def test_touching_segments_in_layers_of_their_own_go_on_tiling():
    layers = {frame: outline(*(labels(frame) * (labels(frame) == n) for n in (3, 2, 1))) for frame in (2, 7)}
    apart, together = (propagated(each, motion(4, **WEAK)).outlines for each in (layers, drawn(2, 7)))
    for several, (one,) in zip(apart, together, strict=True):
        assert [layer.array.max() for layer in several] == [3, 2, 1]
        np.testing.assert_array_equal(sum(layer.array for layer in several), one.array)


def test_segments_that_overlap_on_only_one_drawn_frame_stay_whole():
    filled = outline(np.uint8(3) * (labels(7) == 3), np.uint8(2) * (labels(7) >= 2))
    outlines = propagated({2: outline(labels(2) * (labels(2) > 1)), 7: filled}).outlines
    for label in (2, 3):
        np.testing.assert_array_equal(mask_of(outlines[2], label), labels(2) == label)
        np.testing.assert_array_equal(mask_of(outlines[7], label), mask_of(filled, label))


def test_a_second_outline_corrects_a_motion_that_under_contracts_all_round_the_cycle():
    truth = heart().volumes_ml[3]
    once, twice = (curve(propagated(drawn(*frames), motion(2, **WEAK)).figures, 3) for frames in ((2,), (2, 7)))
    assert once[7] > 1.4 * truth[7]
    assert np.abs(twice - truth).max() < 0.15 * np.abs(once - truth).max()


def test_drawn_frames_are_weighted_by_how_far_the_motion_has_gone():
    gone = np.array([0, 0.9, 1, 0.5, 0.1, 0, 0, 0])
    cine, moved, offsets = affine_cine((1, 80, 80), (8, 1, 1), [1] * 8, gone[:, None] * (0, 0, 6))
    discs = {
        frame: (Volume(np.uint8(np.linalg.norm(offsets - (0, 0, shift), axis=-1) < size), cine.grid),)
        for frame, shift, size in ((0, 0, 24), (2, 6, 12))
    }
    radii = [np.sqrt(layer.array.sum() / np.pi) for (layer,) in analyse(cine, moved, discs, Roles()).outlines]
    np.testing.assert_allclose(radii, 24 - 12 * gone, atol=0.3)


def test_drawn_frames_that_do_not_move_are_blended_by_the_clock():
    cine, still, offsets = affine_cine((1, 60, 60), (8, 1, 1), [1] * 8)
    radius = np.linalg.norm(offsets, axis=-1)
    discs = {frame: (Volume(np.uint8(radius < size), cine.grid),) for frame, size in ((1, 24), (5, 12))}
    radii = [np.sqrt(layer.array.sum() / np.pi) for (layer,) in analyse(cine, still, discs, Roles()).outlines]
    np.testing.assert_allclose(radii, [21, 24, 21, 18, 15, 12, 15, 18], atol=0.2)


@pytest.mark.parametrize("gone", [(1, 2, 3), (1,), (2, 3)])
def test_what_leaves_a_basal_slice_dwindles_with_the_contraction(gone):
    systole = labels(7)
    systole[0][np.isin(systole[0], gone)] = 0
    basal = [layer.array[:1] for (layer,) in propagated(drawn(2) | {7: outline(systole)}).outlines]
    areas = np.array([np.isin(each, gone).sum() for each in basal])
    assert areas[7] == 0
    assert (np.diff(areas[2:7]) < 0).all()
    assert (np.diff(np.roll(areas, -8)[:7]) > 0).all()
    assert np.abs(np.diff(areas)).max() < 0.45 * areas[2]
    assert not any(cavity_gaps(each == 3, each == 2) for each in basal if (each == 3).sum() > 60)


def test_an_apex_that_closes_leaves_no_hole():
    systole = labels(7)
    systole[-1][systole[-1] == 3] = 2
    assert not any(holes(layer.array > 0) for (layer,) in propagated(drawn(2) | {7: outline(systole)}).outlines)


def test_a_structure_drawn_once_comes_from_that_frame_alone_and_keeps_touching():
    weak, cavity = motion(2, **WEAK), labels(7) * (labels(7) == 3)
    mixed, once = (propagated(each, weak).outlines for each in (drawn(2) | {7: outline(cavity)}, drawn(2)))
    np.testing.assert_array_equal(mixed[7][0].array == 3, cavity == 3)
    for (layer,), (alone,) in zip(mixed, once, strict=True):
        assert dice(layer.array == 1, alone.array == 1) > 0.995
        assert dice(layer.array >= 2, alone.array >= 2) > 0.995
        assert holes(layer.array > 0) == 0


@pytest.mark.parametrize(("inner", "outer"), [(0, 4.2), (0, 15), (14, 16), (14, 15.1)])
def test_shifts_by_parts_of_a_voxel_keep_the_volume_of_small_and_thin_structures(inner, outer):
    shifts = np.random.default_rng(0).uniform(-2, 2, (30, 3)) * (0, 1, 1)
    shifts[0] = 0
    cine, moved, offsets = affine_cine((1, 48, 48), (8, 1, 1), [1] * 30, shifts)
    radius = np.linalg.norm(offsets - (0, 0.3, 0.1), axis=-1)
    ring = (Volume(np.uint8((radius >= inner) & (radius < outer)), cine.grid),)
    volumes = curve(analyse(cine, moved, {0: ring}, Roles()).figures, 1)
    assert volumes[1:].mean() == pytest.approx(volumes[0], rel=0.02 if outer - inner >= 2 else 0.1)


def test_a_volume_moves_along_all_three_axes():
    scales = np.array([(1, 1, 1), (0.8, 0.9, 0.95), (0.7, 0.8, 0.8)])
    cine, shrinking, offsets = affine_cine((40, 40, 40), (2, 2, 2), scales)
    ball = (Volume(np.uint8(np.linalg.norm(offsets - 0.2, axis=-1) < 12), cine.grid),)
    result = analyse(cine, shrinking, {0: ball}, Roles(cavity=1))
    np.testing.assert_allclose(curve(result.figures, 1) / curve(result.figures, 1)[0], scales.prod(1), rtol=0.015)
    np.testing.assert_allclose(result.jacobians.frames[:, 20, 20, 20], scales.prod(1), rtol=1e-4)


def test_a_structure_outside_the_moving_part_stays_as_drawn():
    marks = np.zeros(heart(shape=(2, 128, 128)).cine.grid.shape, np.uint8)
    marks[0, :9, 3:8] = marks[1, 120, 100:] = 5
    wide = heart(shape=(2, 128, 128))
    for (layer,) in analyse(wide.cine, wide.motion(4), {2: (Volume(marks, wide.cine.grid),)}, Roles()).outlines:
        np.testing.assert_array_equal(layer.array, marks)
