"""The grid, the arrows and the two colour maps, for any kind of transform."""

import numpy as np
import pytest
import slicer
from scipy import spatial

from attgan.geometry import transform_points
from AttGANRegistrationLib.views import folds, heatmap, layers
from AttGANRegistrationLib.views.grid_lines import ARROW_COLOR, GRID_COLOR
from module import scene_samples as samples
from module.helpers import pixels
from module.view_checks import legend_corner
from module.view_scenes import (
    FAR_AWAY,
    GRID,
    WIDE_FOLD,
    add_inspected,
    add_result,
    color_at,
    drawn_in,
    folding,
    look_at,
    show_only,
    slice_node,
    textured_ball,
)

TRANSFORMS = {
    "baked grid": lambda: samples.add_grid_transform(lambda at: transform_points(FAR_AWAY, samples.bend(at)), GRID),
    "B-spline": lambda: samples.add_bspline(FAR_AWAY),
    "thin plate": samples.add_thin_plate,
    "chain": samples.add_chain,
    "stored the other way": lambda: samples.add_grid_transform(to_parent=True),
}


def over_a_ball(transform):
    return add_result(transform, samples.add_volume(textured_ball(), GRID))


def bending(transform, points):
    """Slicer's own forward map, less the least-squares affine."""
    probes = GRID.points()[::2, ::2, ::2].reshape(-1, 3)
    fit = np.linalg.lstsq(np.c_[probes, np.ones(len(probes))], samples.from_world(transform, probes), rcond=None)[0]
    return (samples.from_world(transform, points) - fit[3]) @ np.linalg.inv(fit[:3])


def distances(points, targets):
    return spatial.KDTree(targets[:, :2]).query(points[:, :2])[0]


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_the_grid_is_the_forward_map_without_its_affine_part(kind):
    transform = TRANSFORMS[kind]()
    show_only(over_a_ball(transform), grid=True)
    look_at((0, 0, 6))
    across, along = (it.ravel() for it in np.meshgrid(np.arange(-40, 41, 4), np.arange(-41, 41, 0.2)))
    straight = np.c_[np.r_[across, along], np.r_[along, across], np.full(2 * across.size, 6)]
    within = straight.clip(-40, 40)  # the lines run on for half a voxel
    drawn, expected = drawn_in(GRID_COLOR), bending(transform, within) + straight - within
    assert distances(drawn, expected).max() < 0.4
    assert distances(expected[(abs(straight) < 39).all(1)], drawn).max() < 0.4
    assert (distances(drawn, straight) > 0.4).mean() > 0.05


@pytest.mark.parametrize(("span", "square"), [(300, 8), (96, 4), (60, 2), (12, 2)])
def test_the_squares_get_finer_with_the_zoom_down_to_a_voxel_and_stay_put_in_a_pan(span, square):
    show_only(over_a_ball(samples.add_grid_transform(lambda points: points, GRID)), grid=True)
    look_at(span=span)
    slice_node().SetXYZOrigin(3.3, -1.7, 0)
    drawn, pixel = drawn_in(GRID_COLOR)[:, :2], span / 480
    off_lines = abs((drawn + square / 2) % square - square / 2)
    assert off_lines.min(1).max() < 1.5 * pixel
    columns = np.unique(np.round(drawn[off_lines[:, 1] > 2 * pixel, 0] / square))
    assert len(columns) > 5
    assert set(np.diff(columns)) == {1}


def test_arrows_lead_from_fixed_points_to_where_the_bending_puts_them():
    transform = TRANSFORMS["baked grid"]()
    show_only(over_a_ball(transform), arrows=True)
    look_at((0, 0, 6))
    tails = np.stack(np.meshgrid(np.arange(-40.0, 41, 4), np.arange(-40.0, 41, 4), [6.0]), -1).reshape(-1, 3)
    tips = bending(transform, tails)
    long, drawn = np.linalg.norm((tips - tails)[:, :2], axis=1) > 1.2, drawn_in(ARROW_COLOR)
    assert long.sum() > 50
    assert distances(np.r_[tails[long], tips[long]], drawn).max() < 0.45
    assert distances(drawn, np.linspace(tails, tips, 20).reshape(-1, 3)).max() < 0.8
    near_tips, near_tails = ((distances(drawn, ends[long]) < 0.6).sum() for ends in (tips, tails))
    assert near_tips > 1.5 * near_tails, "the heads should be at the tips"


def test_a_transform_without_images_has_a_grid_over_its_own_domain():
    result = add_result(samples.add_bspline())
    assert layers.available_layers(result) == {"grid", "arrows", "everywhere", "off"}
    layers.show(result, layers.Layers(compare="difference"))
    layers.fit_to_result()
    assert len(drawn_in(GRID_COLOR, "Green")) > 5000


def test_the_heatmap_leaves_the_affine_part_out_when_asked_and_never_tints_the_background():
    result = add_inspected(samples.add_linear(np.diag([2.0, 1, 1, 1])))
    look_at()
    for with_affine, expected in ((True, (255, 26, 13)), (False, (26, 26, 26))):
        show_only(result, jacobian=True, affine=with_affine)
        slicer.util.setSliceViewerLayers(foregroundOpacity=1.0)
        np.testing.assert_allclose(
            [color_at((0, 0, 0)), color_at((-32, 0, 0)), color_at((0, 32, 0))], 3 * [expected], atol=6
        )
        assert not color_at((34, 34, 0)).any()
    np.testing.assert_allclose(slicer.util.arrayFromVolume(result.jacobian), 2, rtol=1e-5)


def test_the_heatmap_covers_air_inside_the_body():
    result = add_inspected(samples.add_linear(np.diag([2.0, 1, 1, 1])))
    for volume in (result.fixed, result.warped):
        slicer.util.updateVolumeFromArray(volume, textured_ball() * ~samples.ball(GRID, 0, 15))
    show_only(result, jacobian=True, warped=False)
    look_at()
    np.testing.assert_allclose(color_at((0, 0, 0)), (128, 13, 6), atol=5)


def test_the_inverse_error_grows_brighter_and_has_a_legend_in_millimetres():
    result = add_inspected(samples.add_grid_transform())
    errors = samples.add_volume(np.clip(GRID.points()[..., 0] / 10, 0, 1.9), GRID)
    heatmap.style_inverse_error(result.keep("inverseError", errors))
    show_only(result, jacobian=True, inverseError=True)
    slicer.util.setSliceViewerLayers(foregroundOpacity=1.0)
    look_at()
    brightness = [color_at((x, 0, 0)).sum() for x in (-10, 4, 8, 12, 18)]
    assert (np.diff(brightness) > 30).all()
    shown = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetForegroundLayer().GetVolumeNode()
    legend = slicer.modules.colors.logic().GetColorLegendDisplayNode(shown)
    assert legend.GetLabelFormat() % shown.GetDisplayNode().GetWindowLevelMax() == "2 mm"
    picture = pixels()
    assert (picture[legend_corner(picture)].min(-1) > 180).sum() > 100, "the legend should have words"


def test_a_single_slice_has_every_view():
    flat = GRID.part(np.array([20, 0, 0]), np.array([21, 41, 41]))
    transform = samples.add_grid_transform(folding, flat)
    result = add_inspected(transform, flat)
    layers.show(result, layers.layers_for(result, arrows=True))
    look_at(span=120)
    assert min(len(drawn_in(color)) for color in (GRID_COLOR, ARROW_COLOR, folds.COLOR)) > 100
    show_only(result, jacobian=True)
    beside_the_fold = color_at(WIDE_FOLD + np.array([10, 0, 0]))
    assert beside_the_fold[0] > beside_the_fold[2] + 30
    show_only(result, compare="overlay")
    assert color_at((0, 0, 0)).min() > 100
