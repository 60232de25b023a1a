"""A result that is deleted or replaced leaves nothing in the scene or in memory, and quitting leaves no layout."""

import gc
import zipfile
from importlib import import_module

import numpy as np
import pytest
import slicer
import vtk

from AttGANRegistrationLib.results import PREFIX
from AttGANRegistrationLib.scene.transform_nodes import field_links
from AttGANRegistrationLib.views.side_by_side import LAYOUT_ID
from module import cine_samples
from module import scene_samples as samples
from module.helpers import apply_and_wait, choose

Layouts = slicer.vtkMRMLLayoutNode
KINDS = ("registration", "inspection", "repair", "cine", "stacked cine")
OWN_LAYOUT = Layouts.SlicerLayoutOneUpGreenSliceView


def close_main_window():
    return import_module("harness.application").close_main_window()  # which the application cannot import


@pytest.fixture
def make(logic, pair):
    """Adds the inputs of a kind of result, and returns the call that makes one."""

    def prepare(kind):
        if kind.endswith("cine"):
            cine = cine_samples.add_cine() if kind == "cine" else cine_samples.add_multivolume()
            outlines = cine_samples.add_segmentation()
            return lambda: logic.registerCine(cine, outlines, cine_samples.ED, **cine_samples.ROLES)
        labels = {side + "Labels": samples.add_segmentation(samples.FIELD_GRID, side) for side in ("fixed", "moving")}
        labels["fixedLabels"].SetDisplayVisibility(False)  # so that a copy of it is drawn
        if kind == "registration":
            return lambda: logic.register(pair.fixed, pair.moving, attention=True, **labels)
        folded = samples.add_grid_transform(samples.fold)
        if kind == "inspection":
            return lambda: logic.inspect(folded, pair.fixed, pair.moving, **labels)
        inspection = logic.inspect(folded, pair.fixed, pair.moving, show=False, **labels)
        return lambda: logic.repairFolds(inspection)

    return prepare


@pytest.fixture
def _no_cycle_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def _own_layout():
    slicer.app.layoutManager().setLayout(OWN_LAYOUT)
    yield
    slicer.mrmlScene.Clear()
    slicer.app.layoutManager().setLayout(Layouts.SlicerLayoutFourUpView)


def delete(result):
    slicer.mrmlScene.GetSubjectHierarchyNode().RemoveItem(result.folder)
    slicer.app.processEvents()


def nodes_of_data():
    """All but those of views, and the colour tables that results share."""
    nodes = (it for it in slicer.mrmlScene.GetNodes() if not (it.GetSingletonTag() or it.IsA("vtkMRMLColorNode")))
    return {(it.GetID(), it.GetName()) for it in nodes if it.GetSaveWithScene() or "Slice" not in it.GetName()}


def weakly(objects):
    references = [vtk.vtkWeakReference() for _ in objects]
    for reference, target in zip(references, objects, strict=True):
        reference.Set(target)
    return references


def bulk_of(result):
    """Weak references to its anchor, and to the arrays of its fields and volumes."""
    count = result.anchor.GetNumberOfNodeReferences(PREFIX + "owned")
    nodes = [result.anchor, *(result.anchor.GetNthNodeReference(PREFIX + "owned", it) for it in range(count))]
    nodes += [node.GetNthDataNode(0) for node in nodes if node and node.IsA("vtkMRMLSequenceNode")]
    images = [node.GetImageData() for node in nodes if node and node.IsA("vtkMRMLVolumeNode")]
    for node in (it for it in nodes if it and it.IsA("vtkMRMLTransformNode")):
        images += [link.GetDisplacementGrid() for link in field_links(node.GetTransformFromParent())]
    assert len(images) > 2
    return weakly([result.anchor, *(image.GetPointData().GetScalars() for image in images)])


def alive(references):
    slicer.app.processEvents()
    return [it.Get().GetClassName() for it in references if it.Get()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_deleted_folder_leaves_no_node_behind(make, kind):
    run = make(kind)
    before = nodes_of_data()
    delete(run())
    assert nodes_of_data() == before


@pytest.mark.parametrize("reopened", [False, True])
@pytest.mark.parametrize("deleted", ["folder", "anchor"])
def test_no_picture_of_a_deleted_result_is_saved(logic, pair, tmp_path, deleted, reopened):
    def pictures():
        assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
        with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
            return sum(bundle.read(name).count(b"data:image") for name in bundle.namelist())

    logic.register(pair.fixed, pair.moving)
    of_one = pictures()
    logic.register(pair.fixed, pair.moving)
    assert pictures() == 2 * of_one > 0
    if reopened:
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    kept, doomed = logic.results()
    delete(doomed) if deleted == "folder" else slicer.mrmlScene.RemoveNode(doomed.anchor)
    assert pictures() == of_one
    assert "<img" in logic.exportHtml(kept, tmp_path / "report.html").read_text()


def test_a_page_that_a_scene_holds_without_its_result_goes_when_that_is_opened(logic, pair, tmp_path):
    results = [logic.register(pair.fixed, pair.moving) for _ in range(2)]
    page, orphan = results[0].node("page").GetID(), results[1].node("page")
    delete(results[1])
    mine = slicer.vtkMRMLTextNode()
    mine.SetText("<!DOCTYPE html><p>A note of the user's")
    mine.SetHideFromEditors(True)
    for node in (orphan, mine):
        slicer.mrmlScene.AddNode(node)
    expected = [page, mine.GetID()]
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    assert [node.GetID() for node in slicer.util.getNodesByClass("vtkMRMLTextNode")] == expected


@pytest.mark.usefixtures("_no_cycle_collector")
def test_a_replaced_result_is_freed_at_once(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    for _ in range(2):
        old = bulk_of(result)
        result = logic.register(pair.fixed, pair.moving, replace=result)
        assert alive(old) == []


@pytest.mark.usefixtures("_no_cycle_collector")
def test_a_result_that_the_panel_replaces_is_freed_at_once(ui, logic, pair):
    choose(ui, pair)
    ui.replaceCheckBox.checked = True
    apply_and_wait(ui)
    old = bulk_of(*logic.results())
    apply_and_wait(ui)
    assert alive(old) == []


@pytest.mark.usefixtures("_no_cycle_collector", "ui")
@pytest.mark.parametrize("ending", ["delete", "close"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_deleted_result_is_freed_at_once(make, kind, ending):
    result = make(kind)()
    bulk = bulk_of(result)
    delete(result) if ending == "delete" else slicer.mrmlScene.Clear()
    del result
    spare = samples.add_volume(np.zeros(samples.FIELD_GRID.shape, "u1"), samples.FIELD_GRID)
    slicer.util.setSliceViewerLayers(spare, spare)  # an emptied layer of Slicer's holds the last image that it showed
    assert alive(bulk) == []


@pytest.mark.usefixtures("_own_layout")
@pytest.mark.parametrize(
    "steps",
    [
        ["sideBySide"],
        ["plot"],
        ["cine"],
        ["plot", "sideBySide"],
        ["cine", "sideBySide", "off"],
        ["sideBySide", "cine"],
        ["sideBySide", "plot"],
        ["sideBySide", "reopen"],
    ],
    ids=", ".join,
)
@pytest.mark.harness
def test_quitting_in_a_layout_of_ours_stores_the_users_own(logic, pair, tmp_path, steps):
    result = logic.register(pair.fixed, pair.moving)
    for step in steps:
        if step == "plot":
            logic.showPlot(result)
        elif step == "cine":
            logic.registerCine(cine_samples.add_cine(), cine_samples.add_segmentation(), **cine_samples.ROLES)
        elif step == "reopen":
            assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
            slicer.mrmlScene.Clear()
            slicer.util.loadScene(str(tmp_path / "scene.mrb"))
        else:
            logic.show(result, compare=step)
    assert slicer.app.layoutManager().layout != OWN_LAYOUT
    assert close_main_window() == OWN_LAYOUT


@pytest.mark.usefixtures("_own_layout")
def test_closing_the_scene_leaves_the_layout_of_a_plot(logic, pair):
    logic.showPlot(logic.register(pair.fixed, pair.moving))
    slicer.mrmlScene.Clear()
    assert slicer.app.layoutManager().layout == OWN_LAYOUT


@pytest.mark.usefixtures("_own_layout")
@pytest.mark.harness
def test_a_layout_that_the_user_chose_meanwhile_is_the_one_that_is_stored(logic, pair):
    result = logic.register(pair.fixed, pair.moving)
    logic.showPlot(result)
    plotting = slicer.app.layoutManager().layout
    for chosen in (Layouts.SlicerLayoutDual3DView, plotting):
        slicer.app.layoutManager().setLayout(chosen)
        assert close_main_window() == chosen
        logic.show(result, compare="sideBySide")
        assert (slicer.app.layoutManager().layout, close_main_window()) == (LAYOUT_ID, chosen)
        logic.restoreViews()
