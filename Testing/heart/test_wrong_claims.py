"""Outlines that are given for another frame, and roles that are given to other structures."""

import itertools

import numpy as np
import pytest

from attgan.errors import InputError
from attgan.heart.anatomy import check_anatomy
from attgan.heart.drawn_frame import check_frame, find_frame
from attgan.heart.roles import Roles
from attgan.images.cine import Cine
from heart.hearts import heart, labels, outline


@pytest.mark.parametrize("frame", [2, 4, 7])
@pytest.mark.parametrize("kept", [(1, 2, 3), (3,)], ids=["all", "the cavity"])
def test_the_frame_that_outlines_fit_is_found_in_bright_or_dark_blood(frame, kept):
    cine, drawn = heart(noise=0.05).cine, outline(labels(frame) * np.isin(labels(frame), kept))
    for frames in (cine.frames, 1000 - cine.frames):
        found = find_frame(Cine(frames, cine.grid, cine.times), drawn)
        assert (labels(found) == 3).sum() == pytest.approx((labels(frame) == 3).sum(), rel=0.04)


def test_outlines_of_another_frame_are_refused_and_those_of_a_neighbour_on_the_plateau_are_not():
    cine = heart().cine
    with pytest.raises(InputError, match="given for frame 7 belong to another: they lie on the edges of frame 2"):
        check_frame(cine, outline(labels(2)), 7)
    check_frame(cine, outline(labels(2)), 1)


def test_a_box_fits_no_frame_and_may_be_given_for_any():
    box = np.zeros_like(labels(2))
    box[:, 3:20, 3:20] = 1
    assert find_frame(heart().cine, outline(box)) is None
    check_frame(heart().cine, outline(box), 7)


def test_a_lesion_may_be_given_for_a_frame_before_it_shows():
    cine = heart().cine
    lesion = np.zeros_like(labels(2))
    lesion[:, 8:20, 8:20] = 1
    frames = np.array([cine.frames[2] + share * lesion.astype(int) for share in (0, 200, 400)])
    check_frame(Cine(frames, cine.grid, cine.times[:3]), outline(lesion), 0)


@pytest.mark.parametrize("given", list(dict.fromkeys(itertools.permutations((1, 2, 3, None, None), 3))), ids=str)
def test_only_the_true_roles_pass(given):
    if all(label in (None, true) for label, true in zip(given, (3, 2, 1), strict=True)):
        check_anatomy(outline(labels(2)), Roles(*given))
    else:
        with pytest.raises(InputError, match="are the roles swapped"):
            check_anatomy(outline(labels(2)), Roles(*given))


def test_swapped_ventricles_are_told_by_their_shapes_without_a_wall():
    pools = outline(labels(2) * (labels(2) != 2))
    check_anatomy(pools, Roles(cavity=3, right_ventricle=1))
    with pytest.raises(InputError, match="crescent"):
        check_anatomy(pools, Roles(cavity=1, right_ventricle=3))


@pytest.mark.parametrize("roles", [Roles(3, 2, 1), Roles(cavity=3), Roles(myocardium=2)], ids=str)
def test_papillary_muscles_and_a_scar_contradict_nothing(roles):
    drawn = labels(2)
    drawn[:, 45:49, 45:49] = 4
    drawn[(drawn == 2) & (np.arange(96) < 36) & (np.abs(np.arange(96)[:, None] - 48) < 3)] = 5
    check_anatomy(outline(drawn), roles)
