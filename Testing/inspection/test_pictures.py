"""The report's pictures, on their pixels."""

import numpy as np
import pytest
from scipy import ndimage

from attgan.geometry import Mapping, Volume
from attgan.inspection.measure import inspect
from attgan.inspection.sample import values_at
from attgan.inspection.subject import LabelLayer, Subject
from attgan.report.pictures import pictures
from attgan.report.planes import box_corners, planes
from engine.scenes import ORIENTATIONS, make_grid
from inspection.subjects import TURN, affine, ball, centred_grid, spiked

GRID = centred_grid()


def drawn(subject):
    return {picture.key: np.array(picture.image).astype(int) for picture in pictures(subject, inspect(subject))}


def planes_of(grid):
    return planes(grid, grid.centre, box_corners(grid, np.zeros(3), np.array(grid.shape) - 1), 120)


def count(pixels, colour):
    return int((np.abs(pixels - colour).max(-1) < 30).sum())


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_each_letter_is_on_its_side_and_a_ball_is_round(orientation):
    grid = make_grid(*ORIENTATIONS[orientation], width=(48, 42, 45))
    directions = dict(zip("RASLPI", np.concatenate([np.eye(3), -np.eye(3)]), strict=True))
    views = planes_of(grid)
    assert [view.letters for view in views] == ["RLAP", "RLSI", "APSI"]
    for view in views:
        edges = view.points[:, 0], view.points[:, -1], view.points[0], view.points[-1]
        for letter, edge in zip(view.letters, edges, strict=True):
            outwards = edge.mean(0) - view.points.mean((0, 1))
            assert outwards @ directions[letter] > 0.85 * np.linalg.norm(outwards)
        disc = np.argwhere(values_at(Volume(np.linalg.norm(grid.points(), axis=-1), grid), view.points) < 15)
        np.testing.assert_allclose(np.ptp(disc, axis=0) * view.pixel_mm, 30, atol=1.5)


def test_an_oblique_slice_is_shown_whole_in_its_own_plane():
    grid = centred_grid((20, 1, 30), (1, 8, 1), TURN)
    (view,) = planes_of(grid)
    assert view.name == "Coronal, oblique"
    assert grid.contains(view.points).all()


def test_colour_fringes_vanish_when_the_images_are_aligned():
    fixed, moving = ball(GRID, 7), ball(GRID, 7, (3, 0, 0))
    layers = {"fixed_structures": (LabelLayer(fixed),), "moving_structures": (LabelLayer(moving),)}
    found = drawn(Subject(Mapping(affine(shift=(3, 0, 0))), fixed=fixed, moving=moving, **layers))
    axial = found["before"][:, :330]
    green, magenta = (np.argwhere((axial == colour).all(-1))[:, 1].mean() for colour in ((0, 255, 0), (255, 0, 255)))
    assert magenta < green - 100  # the moving ball lies to the patient's right, which is the picture's left
    assert np.ptp(found["after"], axis=-1).max() <= 1
    assert count(found["outlines"], (25, 255, 50)) == count(found["outlines"], (255, 140, 0)) == 0
    assert count(found["outlines"], (255, 255, 255)) > 1500


@pytest.mark.parametrize(("jacobian", "colour"), [(2, (255, 26, 13)), (0.5, (0, 76, 255))])
def test_g8_red_is_larger_in_the_moving_image(jacobian, colour):
    pixels = drawn(Subject(Mapping(affine(np.diag([jacobian, 1, 1]))), reference=GRID))["jacobian"]
    assert count(pixels, colour) > 0.6 * pixels[..., 0].size
    assert count(pixels, (255, 0, 255)) == 0


def test_a_fold_is_magenta_and_its_lines_cross():
    found = drawn(Subject(spiked(GRID, {(12, 12, 12): 2})))
    assert count(found["jacobian"], (255, 0, 255)) > 300
    # A quarter of a cell beside the pushed voxel, its line has risen by 1.5 cells, past the next one.
    cell = 300 / (1.1 * 8)
    column = found["fold"][34:334, -323:-23][:, round(150 + cell / 4), 1] > 60
    lines, number = ndimage.label(column)
    heights = np.ravel(ndimage.center_of_mass(column, lines, range(1, number + 1)))
    np.testing.assert_allclose(np.diff(heights) / cell, (1, 1, 0.5, 0.5, 2, 1, 1, 1), atol=0.15)
