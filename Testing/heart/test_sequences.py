from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from attgan.heart.analysis import analyse
from attgan.heart.roles import Roles
from attgan.images.resample import warp_volume
from heart.hearts import drawn, heart, labels, motion


@pytest.mark.parametrize("kind", [np.int16, np.uint8, np.float32, np.float64])
def test_corrected_frames_are_pulled_onto_the_reference_in_their_own_type(kind):
    cine = replace(heart().cine, frames=(heart().cine.frames // 4).astype(kind))
    before, found = cine.frames.copy(), motion(7)
    corrected = analyse(cine, found, {}, Roles()).corrected
    assert (corrected.frames.dtype, corrected.time_unit) == (kind, "ms")
    np.testing.assert_array_equal(corrected.times, cine.times)
    np.testing.assert_array_equal(cine.frames, before)
    np.testing.assert_array_equal(corrected.frames[7], before[7])
    expected = warp_volume(cine.frame(2), cine.grid, found.transforms[2].inverse).array
    np.testing.assert_allclose(corrected.frames[2].astype(float), expected, atol=0.01 if kind(0.5) else 1)
    assert (corrected.frames - before[7].astype(float)).std() < 0.25 * (before - before[7].astype(float)).std()


@pytest.mark.parametrize("reference", [2, 4, 7])
def test_jacobians_show_size_relative_to_end_diastole_on_each_frames_own_voxels(reference):
    jacobians = analyse(heart().cine, motion(reference), drawn(reference), heart().roles).jacobians.frames
    assert (jacobians[2] == 1).all()
    assert (jacobians[:, :, 0, 0] == 1).all()
    wall, pool = (ndimage.minimum_filter(labels(7) == label, (1, size, size)) for label, size in ((2, 3), (3, 9)))
    np.testing.assert_allclose(jacobians[7][wall], 1, atol=0.05)
    # The phantom takes all that is ejected from within 0.9 of the cavity's radius.
    np.testing.assert_allclose(jacobians[7][pool], 1 - 0.6 / 0.9**2, atol=0.01)
