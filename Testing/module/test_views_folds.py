"""How a deliberately folded field is drawn."""

import numpy as np
import pytest
import slicer
from scipy import ndimage

from attgan.errors import InputError
from AttGANRegistrationLib.views import folds, layers
from AttGANRegistrationLib.views.grid_lines import GRID_COLOR
from module.helpers import pixels
from module.scene_samples import add_grid_transform
from module.view_scenes import (
    GRID,
    SINGLE_CELL,
    SLICE_VIEWS,
    WIDE_FOLD,
    add_folded,
    add_inspected,
    drawn_in,
    has_color,
    look_at,
    show_only,
    three_d_pixels,
    world_under_pixels,
)


def magenta_in_3d():
    red, green, blue = np.moveaxis(three_d_pixels(), -1, 0)
    return (green < 10) & (red > 60) & (abs(red - blue) < 3)


def test_the_fold_colour_lies_at_the_planted_places_on_top_of_the_other_overlays():
    layers.show(add_folded(), layers.Layers(everywhere=True))
    for view in SLICE_VIEWS:
        for place, radius, least in ((WIDE_FOLD, 9, 500), (SINGLE_CELL, 1.7, 80)):
            look_at(place, view=view)
            distances = np.linalg.norm(drawn_in(folds.COLOR, view) - place, axis=-1)
            assert len(distances) > least
            assert distances.max() < radius


def test_a_single_cell_is_seen_from_afar_in_both_slices_that_touch_it_and_in_no_other():
    show_only(add_folded(), folds=True)
    seen = {}
    for height in (6, 8, 10, 12):
        look_at((0, 0, height), span=480)
        seen[height] = (np.linalg.norm(drawn_in(folds.COLOR)[:, :2] - SINGLE_CELL[:2], axis=-1) < 5).sum()
    assert seen == {6: 0, 8: 25, 10: 25, 12: 0}


@pytest.mark.parametrize(("number", "place"), [(1, WIDE_FOLD), (2, SINGLE_CELL)])
def test_a_jump_centres_the_slices_and_the_3d_view_on_the_fold(number, place):
    result = add_folded()
    show_only(result, folds=True)
    layers.jump_to_fold(result, number)
    for view in SLICE_VIEWS:
        assert np.linalg.norm(world_under_pixels(view)[240, 300] - place) < 2
        assert has_color(pixels(view), folds.COLOR)[235:245, 295:305].all()
    surface = magenta_in_3d()
    assert surface[235:245, 295:305].all()
    assert surface.mean() < 0.25


def test_the_surface_shows_both_folds_where_they_lie_and_goes_when_switched_off():
    result = add_folded()
    show_only(result, folds=True)
    layers.fit_to_result()
    blobs, count = ndimage.label(magenta_in_3d())
    assert count == 2
    renderer = slicer.app.layoutManager().threeDWidget(0).threeDView().renderWindow().GetRenderers().GetFirstRenderer()
    for place in (WIDE_FOLD, SINGLE_CELL):
        renderer.SetWorldPoint(*place, 1)
        renderer.WorldToDisplay()
        column, row, _ = renderer.GetDisplayPoint()
        assert blobs[479 - round(row), round(column)]
    show_only(result)
    assert not magenta_in_3d().any()
    assert not len(drawn_in(folds.COLOR))


def test_folds_get_a_rim_in_the_colour_overlay_which_has_magenta_of_its_own():
    show_only(add_folded(), folds=True, compare="overlay")
    look_at(SINGLE_CELL)
    rim = drawn_in(folds.RIM_COLOR)
    assert (np.linalg.norm(rim - SINGLE_CELL, axis=-1) < 2.2).sum() > 60


def test_every_cluster_of_the_label_map_itself_has_the_fold_colour():
    result = add_folded()
    slicer.util.setSliceViewerLayers(label=result.folds)
    look_at(SINGLE_CELL)
    assert np.linalg.norm(drawn_in(folds.COLOR) - SINGLE_CELL, axis=-1).max() < 1.7


def lines_met_along_r(first, last):
    """How many lines of the grid a walk from left to right meets, midway between two level lines."""
    row = abs(world_under_pixels()[:, 0, 1] - WIDE_FOLD[1] - 1).argmin()
    along = world_under_pixels()[row, :, 0] - WIDE_FOLD[0]
    return ndimage.label(has_color(pixels(), GRID_COLOR)[row] & (along > first) & (along < last))[1]


def test_lines_cross_at_a_fold():
    """Upright lines 2 mm to either side of the middle one change sides, so each crosses it twice."""
    result = add_folded()
    show_only(result, grid=True)
    layers.jump_to_fold(result, 1)
    look_at(WIDE_FOLD, span=30)
    lines = drawn_in(GRID_COLOR) - WIDE_FOLD
    along = np.linspace(-12, 12, 49)
    for start in (-2, 2):
        path = start - 1.8 * start * np.exp(-(start**2 + along**2) / 72)
        assert path[0] * start > 0 > path[24] * start
        misses = [np.hypot(lines[:, 0] - x, lines[:, 1] - y).min() for x, y in zip(path, along, strict=True)]
        assert max(misses) < 0.2
    starts = np.arange(-20, 21, 2)
    landing_within_3_mm = (abs(starts - 1.8 * starts * np.exp(-(starts**2 + 1) / 72)) < 3).sum()
    crowded = lines_met_along_r(-3, 3)
    show_only(add_inspected(add_grid_transform(lambda points: points, GRID)), grid=True)
    assert (crowded, lines_met_along_r(-3, 3)) == (landing_within_3_mm, 3)


def test_close_up_the_folds_fade_under_the_grid_and_only_there():
    result = add_folded()
    layers.show(result, layers.Layers(jacobian=False))
    layers.jump_to_fold(result, 1)
    red, green, blue = np.moveaxis(pixels("Green")[225:255, 285:315], -1, 0)
    tinted = (red == blue) & (red > green + 30)
    assert tinted.mean() > 0.5
    assert green[tinted].min() > 40
    assert has_color(pixels("Red"), folds.COLOR)[235:245, 295:305].all()


def test_a_cluster_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match="no fold cluster number 3"):
        layers.jump_to_fold(add_folded(), 3)
