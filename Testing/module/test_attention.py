"""The attention maps as nodes, in the views and in a saved scene, from a worker whose maps are known."""

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from module.fake_worker import GATE_CENTRES, gate
from module.helpers import apply_and_wait, choose, grid_of, names_in_folder, pick, pixels, values_under_pixels
from module.view_checks import correlation, legend_corner
from module.view_scenes import look_at


def foreground(view="Yellow"):
    return slicer.app.layoutManager().sliceWidget(view).mrmlSliceCompositeNode().GetNodeReference("foregroundVolume")


def choose_scale(ui, index):
    ui.attentionScaleComboBox.activated.emit(index)


def check_maps(result):
    assert list(result.attention) == list(GATE_CENTRES)
    for scale, node in result.attention.items():
        np.testing.assert_allclose(slicer.util.arrayFromVolume(node), gate(scale, grid_of(node).points()), atol=1e-4)
        display = node.GetDisplayNode()
        assert (display.GetAutoWindowLevel(), display.GetWindowLevelMin(), display.GetWindowLevelMax()) == (0, 0, 1)
        assert node.GetName() == f"moving to fixed attention {scale}"
        assert node.GetName() in names_in_folder(result)


def test_maps_come_on_request_from_the_gan_alone_and_go_with_their_result(ui, pair, logic):
    choose(ui, pair)
    assert (ui.attentionOutputCheckBox.enabled, ui.attentionOutputCheckBox.checked) == (True, False)
    ui.attentionOutputCheckBox.checked = ui.replaceCheckBox.checked = True
    apply_and_wait(ui)
    (result,) = logic.results()
    check_maps(result)

    pick(ui.methodComboBox, "rigid")
    assert not ui.attentionOutputCheckBox.enabled
    apply_and_wait(ui)
    assert ([it.attention for it in logic.results()], slicer.util.getNodes("* attention *")) == ([{}], {})
    assert (ui.attentionCheckBox.enabled, ui.attentionScaleComboBox.enabled) == (False, False)
    with pytest.raises(InputError, match="the method rigid has no generator"):
        logic.register(pair.fixed, pair.moving, method="rigid", attention=True)


def test_a_map_takes_the_heatmaps_place_and_is_brighter_where_the_gate_is_open(ui, pair, logic):
    result = logic.register(pair.fixed, pair.moving, attention=True)
    ui.attentionCheckBox.click()
    assert (foreground(), ui.attentionScaleComboBox.currentText) == (result.attention["1.5 mm"], "1.5 mm")
    assert not ui.jacobianCheckBox.checked
    ui.jacobianCheckBox.click()
    assert (foreground().GetName(), ui.attentionCheckBox.checked) == ("moving to fixed Jacobian heatmap", False)
    choose_scale(ui, 0)
    assert (foreground(), ui.attentionCheckBox.checked) == (result.attention["8 mm"], True)
    ui.restoreViewsButton.click()
    assert foreground() is None
    ui.attentionCheckBox.click()
    assert foreground() is result.attention["8 mm"]

    logic.show(result, attention=True, attentionScale="4 mm", warped=False, grid=False, labels=False, everywhere=True)
    look_at()
    picture, values = pixels(), values_under_pixels(result.attention["4 mm"])
    assert correlation(np.where(legend_corner(picture), np.nan, picture[..., 1] - picture[..., 2]), values) > 0.9
    with pytest.raises(InputError, match=r"attentionScale must be one of '8 mm', '4 mm', '1.5 mm'.*not '3 mm'"):
        logic.show(result, attention=True, attentionScale="3 mm")


def test_the_panel_follows_a_deleted_map_and_a_result_without_maps(ui, pair, logic):
    logic.register(pair.fixed, pair.moving, method="rigid", outputs=[], show=False)
    result = logic.register(pair.fixed, pair.moving, attention=True)
    ui.attentionCheckBox.click()
    slicer.mrmlScene.RemoveNode(result.attention["1.5 mm"])
    assert (foreground(), ui.attentionCheckBox.checked, ui.attentionScaleComboBox.count) == (None, False, 2)
    ui.attentionCheckBox.click()
    assert foreground() is result.attention["4 mm"]
    ui.resultComboBox.activated.emit(0)
    assert (foreground(), ui.attentionCheckBox.enabled, ui.attentionScaleComboBox.count) == (None, False, 0)


def test_maps_and_the_one_that_is_shown_come_back_with_the_scene(ui, pair, logic, tmp_path):
    choose(ui, pair)
    ui.attentionOutputCheckBox.checked = True
    apply_and_wait(ui)
    choose_scale(ui, 1)
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    (result,) = logic.results()
    check_maps(result)
    assert foreground() is result.attention["4 mm"]
    assert foreground().GetDisplayNode().GetColorNode().GetName() == "Attention"
    assert (ui.attentionOutputCheckBox.checked, ui.attentionCheckBox.checked) == (True, True)
    assert ui.attentionScaleComboBox.currentText == "4 mm"
