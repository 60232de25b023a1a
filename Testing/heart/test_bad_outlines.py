import sys

import numpy as np
import pytest

from attgan import tasks
from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.heart.analysis import analyse
from attgan.heart.outlines import onto_grid
from attgan.heart.roles import Roles
from attgan.job import no_progress
from heart.hearts import drawn, heart, labels, motion, outline

GRID = heart().cine.grid
FAR = GRID.part(np.array([50, 0, 0]), np.array([54, 96, 96]))


def test_labels_on_another_grid_are_brought_onto_the_cines():
    part = GRID.part(np.array([0, 10, 12]), np.array([4, 90, 92]))
    flipped = part.index_to_world @ [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 79], [0, 0, 0, 1]]
    (layer,) = onto_grid((Volume(labels(2)[:, 10:90, 91:11:-1].astype(float), Grid(part.shape, flipped)),), GRID)
    assert layer.array.dtype == np.uint8
    np.testing.assert_array_equal(layer.array, labels(2))


@pytest.mark.parametrize(
    ("outlines", "roles", "message"),
    [
        ({2: outline(labels(2) * 0)}, Roles(), "is empty"),
        ({2: ()}, Roles(), "is empty"),
        ({2: (Volume(labels(2), FAR, "far.nrrd"),)}, Roles(), "far.nrrd does not overlap"),
        ({2: outline(labels(2) / 2)}, Roles(), "not whole numbers"),
        ({12: outline(labels(2))}, Roles(), "no frame 12"),
        (drawn(2), Roles(cavity=4), "cavity cannot be label 4: the outlines hold only 1, 2, 3"),
        (drawn(2), Roles(myocardium=0), "myocardium cannot be label 0"),
        ({}, Roles(cavity=3), "nothing is drawn"),
        (drawn(2), Roles(cavity=3, right_ventricle=3), "both the cavity and the right ventricle"),
        (drawn(2), Roles(excluded_slices=(4,)), "slices 0 to 3"),
        (drawn(2), Roles(excluded_slices=(-1,)), "slices 0 to 3"),
        (drawn(2), Roles(cavity=3, excluded_slices=(0, 1, 2, 3)), "all of the cavity lies in the excluded slices"),
        ({}, Roles(end_diastole=12), "frames 0 to 11"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_registration(outlines, roles, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "attgan.pipeline.cine", None)
    with pytest.raises(InputError, match=message):
        tasks.sequence(heart().cine, 2, None, outlines, roles, no_progress)


def test_the_motion_of_another_cine_is_refused():
    with pytest.raises(InputError, match="another grid"):
        analyse(heart().cine, motion(2, shape=(1, 140, 110), spacing=(8, 1.0, 1.3)), {}, Roles())
