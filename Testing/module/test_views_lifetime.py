"""Restoring the user's views, saved scenes, deleted nodes, and no main window."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from AttGANRegistrationLib.results import result_at
from AttGANRegistrationLib.views import flicker, folds, layers
from AttGANRegistrationLib.views.choices import COMPARISONS
from AttGANRegistrationLib.views.grid_lines import GRID_COLOR
from AttGANRegistrationLib.views.side_by_side import AFTER, LAYOUT_ID, VIEWS
from module import scene_samples as samples
from module.helpers import pixels, run_in_slicer
from module.view_scenes import (
    GRID,
    SLICE_VIEWS,
    WIDE_FOLD,
    add_folded,
    drawn_in,
    look_at,
    names_on_screen,
    show_only,
    slice_node,
    three_d_pixels,
)

EVERYTHING = {"grid": True, "arrows": True, "jacobian": True, "folds": True}


@pytest.fixture(autouse=True)
def _usual_layout_afterwards():
    """As in Slicer, the layout and the orientations outlive a scene."""
    yield
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    slice_node().SetOrientationToDefault()


def arrange_own_views(result):
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)
    labels = samples.add_volume(samples.ball(GRID, 0, 10).astype("u1"), GRID, labels=True)
    slicer.util.setSliceViewerLayers(result.moving, result.fixed, labels, foregroundOpacity=0.25, labelOpacity=0.75)
    for volume in (result.fixed, result.moving, result.warped):  # a scene file keeps only six digits
        volume.GetDisplayNode().AutoWindowLevelOff()
        volume.GetDisplayNode().SetWindowLevel(140, 70)
    slice_node().SetOrientationToCoronal()
    look_at((5.125, -3.125, 7.125), 60)
    slice_node().SetXYZOrigin(2, 3, 0)
    composite = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode()
    composite.SetCompositing(composite.Add)
    composite.SetLinkedControl(True)
    return own_views()


def own_views():
    manager = slicer.app.layoutManager()
    linked = [manager.sliceWidget(view).mrmlSliceCompositeNode().GetLinkedControl() for view in SLICE_VIEWS]
    camera = manager.threeDWidget(0).threeDView().cameraNode()
    return manager.layout, linked, camera.GetPosition(), slice_node().GetOrientation(), pixels(), pixels("Yellow")


def listed_nodes():
    kinds = ("vtkMRMLDisplayableNode", "vtkMRMLDisplayNode")
    nodes = (node for kind in kinds for node in slicer.util.getNodesByClass(kind) if not node.GetHideFromEditors())
    return {node.GetID() for node in nodes}


def reload(path):
    assert slicer.util.saveScene(str(path))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(path))
    return next(filter(None, map(result_at, slicer.mrmlScene.GetNodes())))


def test_restore_brings_back_the_views_from_before_the_first_show_and_leaves_no_node():
    result = add_folded()
    own, listed = arrange_own_views(result), listed_nodes()
    assert not layers.can_restore()
    for mode in (*COMPARISONS, "sideBySide"):
        show_only(result, compare=mode, **EVERYTHING)
        layers.fit_to_result()
        assert len(listed_nodes() - listed) <= 3  # an image, the heatmap and the fold surface
    layers.jump_to_fold(result, 2)
    slice_node().SetOrientationToSagittal()
    assert layers.can_restore()
    layers.restore()
    np.testing.assert_equal(own_views(), own)
    assert listed_nodes() == listed
    assert not layers.can_restore()


@pytest.mark.parametrize("mode", ["sideBySide", "overlay"])
def test_views_come_back_from_a_saved_scene_and_can_still_be_restored(tmp_path, mode):
    result = add_folded()
    own = arrange_own_views(result)
    show_only(result, compare=mode, **EVERYTHING)
    names = names_on_screen()
    for view in names:
        slice_node(view).SetOrientationToAxial()
        look_at(WIDE_FOLD + 0.125, view=view)
    pictures = [*map(pixels, names), three_d_pixels()]

    reload(tmp_path / "scene.mrb")
    assert names_on_screen() == names
    for now, then in zip([*map(pixels, names), three_d_pixels()], pictures, strict=True):
        assert (abs(now - then) > 3).any(-1).mean() < 0.002
    look_at((0, 0, 30), view=names[1])
    assert len(drawn_in(GRID_COLOR, names[1])) > 5000
    assert not len(drawn_in(folds.COLOR, names[1]))
    models = [Path(name).name for name in zipfile.ZipFile(tmp_path / "scene.mrb").namelist() if name.endswith(".vtk")]
    assert models == ["folds surface.vtk"]
    layers.restore()
    np.testing.assert_equal(own_views(), own)


@pytest.mark.harness
def test_a_fresh_slicer_knows_the_layout_of_a_saved_scene(tmp_path):
    show_only(add_folded(), compare="sideBySide", grid=True)
    look_at(view=AFTER)
    slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    script = tmp_path / "open.py"
    script.write_text(
        "import sys\n"
        "from module.view_scenes import drawn_in, names_on_screen\n"
        "loadScene(sys.argv[1])\n"
        f"print(names_on_screen(), len(drawn_in({GRID_COLOR}, {AFTER!r})) > 5000)\n"
    )
    opened = run_in_slicer(script, tmp_path / "scene.mrb")
    assert opened.stdout.strip() == f"{list(VIEWS)} True", opened.stderr
    assert "WARN|" not in opened.stderr


def test_flicker_goes_on_in_a_reopened_scene(tmp_path):
    show_only(add_folded(), compare="flicker")
    reload(tmp_path / "scene.mrb")
    assert flicker.timer().active


def test_closing_the_scene_leaves_the_side_by_side_layout():
    show_only(add_folded(), compare="sideBySide")
    assert slicer.app.layoutManager().layout == LAYOUT_ID
    slicer.mrmlScene.Clear()
    assert names_on_screen() == list(SLICE_VIEWS)
    assert not layers.can_restore()


def test_the_grid_of_a_format_1_scene_follows_its_slice():
    slicer.util.loadScene(str(Path(__file__).with_name("stored") / "format-1.mrb"))
    result = next(filter(None, map(result_at, slicer.mrmlScene.GetNodes())))
    for depth, is_drawn in ((500, False), (3, True)):
        look_at((0, depth, 0), view="Green")
        assert (len(drawn_in(GRID_COLOR, "Green")) > 5000) == is_drawn
    show_only(result, compare="sideBySide", jacobian=True, affine=False)
    assert all(pixels(view).any() for view in VIEWS)


def test_every_view_copes_as_the_nodes_are_deleted_one_by_one():
    result = add_folded()
    look_at(WIDE_FOLD)
    for role, lost in {
        "folds": {"folds"},
        "moving": {"sideBySide"},
        "fixed": {"overlay", "checkerboard", "flicker", "difference"},
        "inverseError": {"inverseError"},
        "warped": {"warped"},
        "jacobian": {"jacobian", "affine"},
        "transform": {"grid", "arrows"},
    }.items():
        before = layers.available_layers(result)
        slicer.mrmlScene.RemoveNode(getattr(result, role))
        assert before - layers.available_layers(result) == lost
        for mode in COMPARISONS[::-1]:
            show_only(result, compare=mode, affine=False, **EVERYTHING)
        layers.fit_to_result()
        layers.jump_to_fold(result, 1)
    assert not pixels().any()


def test_folds_leave_the_views_with_their_label_map():
    result = add_folded()
    show_only(result, folds=True)
    layers.jump_to_fold(result, 1)
    slicer.mrmlScene.RemoveNode(result.folds)
    assert not len(drawn_in(folds.COLOR))


def test_the_grid_goes_with_its_inspection_though_the_transform_stays():
    result = add_folded()
    show_only(result, grid=True)
    slicer.mrmlScene.RemoveNode(result.anchor)
    assert not len(drawn_in(GRID_COLOR))


def test_forgetting_a_result_takes_only_its_own_views_down():
    other, result = add_folded(), add_folded()
    listed = listed_nodes()
    show_only(result, **EVERYTHING)
    look_at(WIDE_FOLD)
    layers.forget(other)
    assert len(drawn_in(GRID_COLOR))
    layers.forget(result)
    assert not np.ptp(pixels(), axis=-1).any()
    assert listed_nodes() == listed
    assert layers.can_restore()


@pytest.mark.parametrize("chosen", [{"compare": "blend"}, {"compare": True}, {"grid": "False"}, {"gird": True}])
def test_a_bad_choice_of_view_is_refused_by_name(chosen):
    with pytest.raises(InputError, match=next(iter(chosen))):
        layers.layers_for(add_folded(), **chosen)


@pytest.mark.harness
def test_nothing_is_added_without_a_main_window(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from AttGANRegistrationLib.views import layers\n"
        "from module.view_scenes import add_folded, show_only\n"
        "result = add_folded()\n"
        "count = slicer.mrmlScene.GetNumberOfNodes()\n"
        "show_only(result, compare='sideBySide', grid=True, folds=True)\n"
        "layers.fit_to_result(), layers.jump_to_fold(result, 1), layers.restore(), layers.forget(result)\n"
        "print(slicer.app.layoutManager(), slicer.mrmlScene.GetNumberOfNodes() - count, layers.can_restore())\n"
        "slicer.mrmlScene.Clear()\n"
    )
    ran = run_in_slicer("--no-main-window", script)
    assert (ran.stdout.strip(), ran.returncode) == ("None 0 False", 0), ran.stderr
