"""The stand-ins do what Slicer's and CTK's source does, also where that is awkward."""

import ctk
import numpy as np
import pytest
import qt
import slicer


def add(name, kind="vtkMRMLTableNode"):
    return slicer.mrmlScene.AddNewNodeByClass(kind, name)


@pytest.fixture
def make_selector():
    made = []

    def make(**properties):
        selector, heard = slicer.qMRMLNodeComboBox(), []
        defaults = {"nodeTypes": ["vtkMRMLTableNode"], "addEnabled": False, "removeEnabled": False}
        for name, value in (defaults | properties).items():
            setattr(selector, name, value)
        selector.setMRMLScene(slicer.mrmlScene)
        selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda node: heard.append(node and node.GetName()))
        made.append(selector)
        return selector, heard

    yield make
    for selector in made:
        selector.deleteLater()
    qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.DeferredDelete)


def test_a_selector_takes_a_new_node_only_into_a_list_without_any_row(make_selector):
    selectors = [make_selector(**it)[0] for it in ({}, {"noneEnabled": True}, {"renameEnabled": True})]
    first = add("first")
    add("second")
    assert [selector.currentNode() for selector in selectors] == [first, None, None]
    assert make_selector(renameEnabled=True)[0].currentNode() is first


def test_a_selector_moves_to_a_neighbour_when_its_node_goes_and_announces_a_rename(make_selector):
    selector, heard = make_selector(noneEnabled=True, renameEnabled=True)
    first, second, third = add("first"), add("second"), add("third")
    selector.setCurrentNode(second)
    second.SetName("renamed")
    for node in (second, third, first):
        slicer.mrmlScene.RemoveNode(node)
    assert heard == ["second", "renamed", "third", "first", None]


def test_a_selector_forgets_its_choice_when_any_scene_is_imported(make_selector):
    selector, heard = make_selector(noneEnabled=True)
    selector.setCurrentNode(add("chosen"))
    slicer.mrmlScene.StartState(slicer.mrmlScene.ImportState)
    add("imported")
    assert selector.nodeCount() == 1
    slicer.mrmlScene.EndState(slicer.mrmlScene.ImportState)
    assert (heard, selector.nodeCount()) == (["chosen", None], 2)


def test_a_selector_follows_an_attribute_and_leaves_out_hidden_nodes(make_selector):
    selector, everything = make_selector()[0], make_selector(showHidden=True)[0]
    selector.addAttribute("vtkMRMLTableNode", "mine")
    node, hidden = add("node"), slicer.vtkMRMLTableNode()
    hidden.SetAttribute("mine", "1")
    hidden.HideFromEditorsOn()
    slicer.mrmlScene.AddNode(hidden)
    assert (selector.nodeCount(), everything.nodeCount()) == (0, 2)
    node.SetAttribute("mine", "1")
    assert (selector.nodeCount(), selector.currentNode()) == (1, None)


def test_a_collapsed_button_hides_its_children_and_remembers_which_were_hidden():
    button, labels = ctk.ctkCollapsibleButton(), [qt.QLabel("text") for _ in range(3)]
    layout = qt.QVBoxLayout(button)
    for label in labels:
        layout.addWidget(label)
    labels[1].hide()
    button.collapsed = True
    window = qt.QWidget()
    qt.QVBoxLayout(window).addWidget(button)
    window.show()
    labels[1].show()
    labels[2].hide()
    assert ([label.visible for label in labels], button.height) == ([False] * 3, 39)
    button.click()
    assert ([label.visible for label in labels], button.collapsed) == ([True, True, False], False)
    window.close()


def test_a_path_is_announced_only_if_it_fits_the_filters():
    edit, heard = ctk.ctkPathLineEdit(), []
    edit.nameFilters = ["Models (*.safetensors)"]
    edit.connect("currentPathChanged(QString)", heard.append)
    edit.connect("validInputChanged(bool)", heard.append)
    for path in ("a.txt", "a.safetensors", ""):
        edit.currentPath = path
    assert heard == ["a.safetensors", True, False]


def test_a_data_node_has_a_hierarchy_item_while_it_is_in_the_scene_unless_it_came_hidden():
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    chart, hidden = add("chart", "vtkMRMLPlotChartNode"), slicer.vtkMRMLTextNode()
    hidden.HideFromEditorsOn()
    slicer.mrmlScene.AddNode(hidden)
    folder = hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), "folder")
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(chart), folder)
    assert (hierarchy.GetNumberOfItemChildren(folder), hierarchy.GetItemByDataNode(hidden)) == (1, 0)
    slicer.mrmlScene.RemoveNode(chart)
    assert (hierarchy.GetNumberOfItemChildren(folder), hierarchy.GetItemName(folder)) == (0, "folder")


def test_an_imported_node_gets_its_item_only_at_the_end():
    slicer.mrmlScene.StartState(slicer.mrmlScene.ImportState)
    node = add("imported")
    early = slicer.mrmlScene.GetSubjectHierarchyNode().GetItemByDataNode(node)
    slicer.mrmlScene.EndState(slicer.mrmlScene.ImportState)
    assert (early, bool(slicer.mrmlScene.GetSubjectHierarchyNode().GetItemByDataNode(node))) == (0, True)


def test_the_context_managers_of_slicer_util_work_and_let_errors_through(capfd):
    blocker, waiting = slicer.util.RenderBlocker(), slicer.util.WaitCursor()
    with pytest.raises(KeyError), slicer.util.tryWithErrorDisplay("Failed.", waitCursor=True), blocker, waiting:
        raise KeyError
    assert qt.QApplication.overrideCursor() is None
    slicer.app.resumeRender()
    assert "resumeRender" in capfd.readouterr().err


def test_a_slice_views_selector_spreads_its_volume_to_linked_views_and_takes_a_neighbour():
    first, *volumes = (slicer.util.addVolumeFromArray(np.ones((2, 2, 2)), name=name) for name in "zabc")
    views = [slicer.app.layoutManager().sliceWidget(it).mrmlSliceCompositeNode() for it in ("Red", "Green", "Yellow")]

    def shown_after(action, linked):
        for view, volume in zip(views, volumes, strict=True):
            view.SetBackgroundVolumeID(volume.GetID())
            view.SetLinkedControl(linked)
        action()
        return "".join(view.GetNodeReference("backgroundVolume").GetName() for view in views)

    assert len(set(shown_after(lambda: slicer.mrmlScene.RemoveNode(first), linked=True))) == 1
    assert shown_after(lambda: volumes[1].SetName("B"), linked=True) == "BBB"
    assert shown_after(lambda: slicer.mrmlScene.RemoveNode(volumes[1]), linked=False) == "acc"


def test_a_node_is_saved_under_the_scenes_root_directory_and_not_the_working_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scenes").mkdir()
    assert slicer.util.saveScene("scenes/scene.mrb")
    assert slicer.util.saveNode(add("shift", "vtkMRMLLinearTransformNode"), "shift.tfm")
    assert list(tmp_path.rglob("*.tfm")) == [tmp_path / "scenes" / "shift.tfm"]
