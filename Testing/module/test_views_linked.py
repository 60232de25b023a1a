"""Each view keeps its own layers, whatever the selectors in its controller make of a removed or renamed volume."""

import numpy as np
import pytest
import slicer

from AttGANRegistrationLib.views.choices import COMPARISONS
from AttGANRegistrationLib.views.side_by_side import VIEWS
from module import cine_samples
from module.helpers import apply_and_wait, choose, pixels
from module.scene_samples import add_volume
from module.view_scenes import GRID, SLICE_VIEWS


def composite(view):
    return slicer.app.layoutManager().sliceWidget(view).mrmlSliceCompositeNode()


def layer(role, views=SLICE_VIEWS):
    return [composite(view).GetNodeReference(f"{role}Volume") for view in views]


def all_layers():
    return [layer(role) for role in ("background", "foreground", "label")]


def link():
    for view in SLICE_VIEWS:
        composite(view).SetLinkedControl(True)


def add_spare(name="spare", labels=False):
    return add_volume(np.ones(GRID.shape, "u1"), GRID, name, labels)


def choose_by_hand(view, volume):
    """As the view's own selector does it."""
    logic = slicer.app.layoutManager().sliceWidget(view).sliceLogic()
    logic.StartSliceCompositeNodeInteraction(composite(view).BackgroundVolumeFlag)
    composite(view).SetBackgroundVolumeID(volume.GetID())
    logic.EndSliceCompositeNodeInteraction()


def reopen(folder):
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(folder / "scene.mrb"))


def assert_before_after_and_fixed(result):
    assert layer("background", VIEWS) == [result.node("before"), result.warped, result.fixed]
    pictures = list(map(pixels, VIEWS))
    width = min(picture.shape[1] for picture in pictures)  # in the application they differ by a pixel
    before, after, fixed = (picture[:, :width] for picture in pictures)
    assert min(abs(after - before).mean(), abs(after - fixed).mean()) > 3  # the fake worker spoils an aligned pair


def test_before_and_after_shows_three_volumes_straight_after_apply(ui, logic, pair):
    choose(ui, pair)
    apply_and_wait(ui)
    ui.sideBySideCompareButton.click()
    assert_before_after_and_fixed(*logic.results())


@pytest.mark.parametrize("earlier", COMPARISONS)
def test_before_and_after_follows_any_other_view_and_takes_overlays(logic, pair, earlier):
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    logic.show(result, compare=earlier, jacobian=True)
    logic.show(result, compare="sideBySide")
    assert_before_after_and_fixed(result)
    logic.show(result, compare="sideBySide", jacobian=True, labels=True)
    logic.show(result, compare="sideBySide", jacobian=True, labels=True, affine=False)
    assert layer("foreground", VIEWS) == [None, result.node("heatmap"), None]
    assert layer("label", VIEWS) == [None, result.labels, None]


@pytest.mark.parametrize("reopened", [False, True])
def test_before_and_after_outlasts_deleting_renaming_and_loading_volumes(logic, pair, tmp_path, reopened):
    assert slicer.util.saveNode(add_spare(), str(tmp_path / "spare.nrrd"))
    logic.show(logic.register(pair.fixed, pair.moving), compare="sideBySide")
    if reopened:
        reopen(tmp_path)
    (result,) = logic.results()
    slicer.mrmlScene.RemoveNode(slicer.util.getNode("spare"))
    result.warped.SetName("renamed")
    slicer.util.loadVolume(str(tmp_path / "spare.nrrd"))
    assert_before_after_and_fixed(result)


def test_a_scene_that_was_saved_with_one_volume_in_all_three_views_opens_right(logic, pair, tmp_path):
    result = logic.register(pair.fixed, pair.moving)
    logic.show(result, compare="sideBySide")
    for view in VIEWS:
        composite(view).SetBackgroundVolumeID(result.node("before").GetID())
    reopen(tmp_path)
    assert_before_after_and_fixed(*logic.results())


def test_the_heatmap_and_the_labels_stay_in_their_views_when_those_are_linked(logic, pair):
    spare = add_spare(labels=True)
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    link()
    logic.show(result, compare="overlay")
    logic.show(result)
    slicer.mrmlScene.RemoveNode(spare)
    assert all_layers() == [[result.warped] * 3, [None, None, result.node("heatmap")], [result.labels, None, None]]


@pytest.mark.parametrize("reopened", [False, True])
def test_a_cines_heatmap_stays_in_its_view_when_an_earlier_volume_is_deleted(logic, tmp_path, capfd, reopened):
    add_spare()
    logic.registerCine(cine_samples.add_cine())
    link()
    if reopened:
        cine_samples.reopen(tmp_path, capfd)
    (result,) = logic.cineResults()
    slicer.mrmlScene.RemoveNode(slicer.util.getNode("spare"))
    assert layer("foreground") == [None, None, result.proxy(result.jacobians)]


@pytest.mark.parametrize("compare", ["off", "sideBySide", "difference"])
def test_no_other_volume_takes_the_place_of_a_deleted_result(logic, pair, compare):
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    logic.show(result, compare=compare, jacobian=True, labels=True)
    add_spare(), add_spare(labels=True)
    slicer.mrmlScene.GetSubjectHierarchyNode().RemoveItem(result.folder)
    assert all_layers() == [[None] * 3] * 3
    if compare == "sideBySide":
        assert layer("background", VIEWS) == [None, None, pair.fixed]


def test_no_other_volume_takes_the_place_of_a_deleted_cines_heatmap(logic):
    result = logic.registerCine(cine := cine_samples.add_cine())
    add_spare()
    slicer.mrmlScene.GetSubjectHierarchyNode().RemoveItem(result.folder)
    assert all_layers() == [[cine_samples.proxy_of(cine)] * 3, [None] * 3, [None] * 3]


def test_replacing_a_result_leaves_the_users_own_linked_views_alone(logic, pair):
    old, mine = logic.register(pair.fixed, pair.moving, show=False), add_spare()
    for view, volume in zip(SLICE_VIEWS, (mine, old.warped, pair.fixed), strict=True):
        composite(view).SetBackgroundVolumeID(volume.GetID())
    link()
    logic.register(pair.fixed, pair.moving, replace=old, show=False)
    assert layer("background") == [mine, None, pair.fixed]
    choose_by_hand("Red", pair.moving)
    assert layer("background") == [pair.moving] * 3


@pytest.mark.parametrize("ending", ["restore", "close"])
def test_linked_views_share_a_chosen_volume_again_afterwards(logic, pair, ending):
    logic.register(pair.fixed, pair.moving)
    logic.restoreViews() if ending == "restore" else slicer.mrmlScene.Clear()
    link()
    choose_by_hand("Red", mine := add_spare())
    assert layer("background") == [mine] * 3


def test_a_layer_stays_empty_when_its_volume_is_deleted_in_a_batch(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    slicer.mrmlScene.StartState(slicer.mrmlScene.BatchProcessState)
    slicer.mrmlScene.RemoveNode(result.warped)
    slicer.mrmlScene.EndState(slicer.mrmlScene.BatchProcessState)
    assert layer("background") == [None] * 3
