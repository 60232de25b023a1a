"""Which images are filled with air."""

import numpy as np
import pytest

from attgan.images.resample import background

SHAPE = (20, 40, 40)
RADIUS = np.hypot(*(np.indices(SHAPE)[1:] - 19.5))


def noise(sigma, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, SHAPE)


CTS = {
    "brain": np.where(RADIUS < 5, 5, 33) + noise(5),
    "brain and skull": np.where(RADIUS > 22, 1100, 30) + noise(9),
    "muscle and fat": np.where(RADIUS > 14, -100, 50) + noise(20),
    "enhanced liver and fat": np.where(RADIUS > 22, -95, 125) + noise(15),
    "a little gas": np.where(RADIUS < 2, -820, 45) + noise(12),
    "padded, without air": np.where(RADIUS > 19, -3024, np.where(RADIUS > 16, -100, 40) + noise(12)),
}
OTHERS = {
    "MR": np.abs(np.where(RADIUS < 15, 45, 0) + noise(8)),
    "resampled MR with a noisy background": np.where(RADIUS < 16, 700 + noise(90), 25 + noise(10)),
    "z-scores": np.where(RADIUS < 15, 1, -0.8) + noise(0.3),
    "PET": np.where(RADIUS < 3, 900, 40) * np.exp(noise(0.2)),
    "phase": np.random.default_rng(0).uniform(-2048, 2047, SHAPE),
    "phase of a flow": np.where(RADIUS < 15, noise(60), np.random.default_rng(0).uniform(-4096, 4095, SHAPE)),
    "subtraction": np.where(RADIUS < 4, 600, 0) + noise(15),
    "noisy subtraction": np.where(RADIUS < 9, 80, 0) + noise(70),
    "labels": np.digitize(RADIUS, [5, 10, 30]) * 20.0,
}


@pytest.mark.parametrize("dtype", ["int16", "float32"])
@pytest.mark.parametrize("name", CTS)
def test_a_ct_is_known_by_its_tissues(name, dtype):
    assert background(CTS[name].astype(dtype)) == -1000


@pytest.mark.parametrize("name", OTHERS)
def test_other_images_keep_a_value_of_their_own(name):
    assert background(OTHERS[name]) in OTHERS[name]


def test_the_modality_overrules_the_values():
    assert background(40 + noise(3), "CT") == -1000
    assert background(CTS["brain"], "MR") == CTS["brain"].min()


@pytest.mark.parametrize(("dtype", "fill"), [("uint8", 0), ("uint16", 0), ("int8", -128), ("int32", -1000)])
def test_air_does_not_wrap_round_in_a_narrow_type(dtype, fill):
    assert background((60 + noise(5)).astype(dtype), "CT") == fill


@pytest.mark.parametrize("air", [-1024, -125, 0])
def test_a_ct_keeps_the_value_that_it_has_for_air(air):
    assert background(np.where(RADIUS < 12, CTS["brain"], air)) == air
