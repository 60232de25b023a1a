"""The panel's view controls, on a transform that the logic has inspected."""

import pytest
import slicer

from AttGANRegistrationLib.views import folds
from AttGANRegistrationLib.views.choices import COMPARISONS, SWITCHES
from AttGANRegistrationLib.views.grid_lines import GRID_COLOR
from AttGANRegistrationLib.views.side_by_side import VIEWS
from module import scene_samples as samples
from module.helpers import pixels
from module.view_scenes import GRID, SLICE_VIEWS, drawn_in, folding, names_on_screen, textured_ball


@pytest.fixture
def result(ui, logic):
    fixed, moving = (samples.add_volume(textured_ball(), GRID, name) for name in ("fixed", "moving"))
    return logic.inspect(samples.add_grid_transform(folding, GRID), fixed, moving)


def controls(ui):
    switches = {name: getattr(ui, f"{name}CheckBox") for name in SWITCHES if name != "likelyError"}
    switches["likelyError"] = ui.likelyErrorButton
    return switches | {mode: getattr(ui, f"{mode}CompareButton") for mode in COMPARISONS}


def switched_on(ui):
    return {name for name, control in controls(ui).items() if control.checked}


def test_each_comparison_is_one_click_and_the_overlays_return_after_it(ui, result):
    after_apply, pictures = switched_on(ui), [pixels("Green")]
    assert after_apply == {"off", "warped", "grid", "jacobian", "affine", "folds"}
    for mode in ("overlay", "checkerboard", "difference", "flicker", "sideBySide"):
        controls(ui)[mode].click()
        assert switched_on(ui) == {mode, "warped", "affine", "folds"}
        assert not len(drawn_in(GRID_COLOR, "Green"))
        pictures.append(pixels("Green"))
    assert len({picture.tobytes() for picture in pictures[:5]}) == 5
    assert names_on_screen() == list(VIEWS)
    ui.sideBySideCompareButton.click()
    assert switched_on(ui) == after_apply
    assert names_on_screen() == list(SLICE_VIEWS)
    assert (pixels("Green") == pictures[0]).all()


def test_the_heatmap_and_the_inverse_error_take_turns(ui, result):
    ui.inverseErrorCheckBox.click()
    assert switched_on(ui) & {"jacobian", "inverseError"} == {"inverseError"}
    ui.jacobianCheckBox.click()
    assert switched_on(ui) & {"jacobian", "inverseError"} == {"jacobian"}


def test_after_restoring_no_switch_is_on_and_one_click_shows_the_result_again(ui, result):
    ui.restoreViewsButton.click()
    assert not switched_on(ui)
    assert not ui.restoreViewsButton.enabled
    assert not pixels().any()
    ui.foldsCheckBox.click()
    assert len(drawn_in(folds.COLOR))
    assert ui.restoreViewsButton.enabled


def test_what_cannot_be_shown_is_disabled_and_every_control_has_a_tooltip(ui, result):
    assert {name for name, control in controls(ui).items() if not control.enabled} == {"labels", "attention"}
    slicer.mrmlScene.RemoveNode(result.warped)
    slicer.app.processEvents()
    disabled = {name for name, control in controls(ui).items() if not control.enabled}
    assert disabled == {"labels", "attention", "warped", *COMPARISONS[1:]}
    assert all(control.toolTip for control in (*controls(ui).values(), ui.restoreViewsButton))
