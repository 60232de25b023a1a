"""Arrays come through VTK's images unchanged."""

import numpy as np
import pytest

from AttGANRegistrationLib.scene import image_data


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 5, 6), (7, 5, 6, 3), (2, 0, 3)], ids=str)
def test_a_copy_in_slabs_is_whole_and_its_own(monkeypatch, shape):
    monkeypatch.setattr(image_data, "_COPIED_AT_A_TIME", 70)
    array = np.random.default_rng(0).random(shape, np.float32)[::-1]
    copy = image_data.array_of(image_data.image_from(array))
    np.testing.assert_array_equal(copy, array, strict=True)
    assert not np.shares_memory(copy, array)
