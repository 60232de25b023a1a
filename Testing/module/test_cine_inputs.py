"""A cine in each form that Slicer gives it, and what is drawn on it."""

import numpy as np
import pytest
import slicer

from attgan.errors import Cancelled, InputError
from attgan.geometry import Grid
from module import cine_samples as samples
from module.cine_samples import CAVITY, ED, ES, FRAMES, GRID, ROLES, TIMES, VOXEL_ML, labels_at, proxy_of
from module.helpers import folder_names, grid_of, job_folders, scene_state, wait_until

FORMS = {
    "sequence": samples.add_cine,
    "proxy": lambda: proxy_of(samples.add_cine()),
    "imported": samples.add_imported_sequence,
    "multivolume": samples.add_multivolume,
    "flat": samples.add_flat_sequence,
    "one for each slice": samples.add_sequence_for_each_slice,
}


def millilitres(frame, value=CAVITY):
    return (labels_at(frame) == value).sum() * VOXEL_ML


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cine_with_the_frame_shown_as_its_reference(logic, form):
    result = logic.registerCine(FORMS[form](), samples.add_label_map(), cavity=CAVITY, show=False)
    assert result.reference == result.browser.GetSelectedItemNumber() == ED
    assert (result.figures["times"], result.figures["time_unit"]) == (pytest.approx(TIMES, abs=1e-3), "ms")
    assert result.figures["cavity"]["edv_ml"] == pytest.approx(millilitres(ED))
    assert result.figures["cavity"]["esv_ml"] == pytest.approx(samples.CAVITY_ML[ES])
    result.browser.SetSelectedItemNumber(ES)
    assert np.array_equal(slicer.util.arrayFromVolume(proxy_of(result.cine)), FRAMES[ES])
    assert np.allclose(grid_of(proxy_of(result.cine)).index_to_world, GRID.index_to_world)
    assert len(slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")) == {"flat": 2, "one for each slice": 4}.get(
        form, 1
    )


def test_a_sequence_without_a_browser_gets_one_and_a_single_slice_is_a_cine(logic):
    grid = GRID.part(np.zeros(3, int), np.array([1, 64, 64]))
    nodes = {n: samples.volume(frame[:1], grid) for n, frame in enumerate(FRAMES)}
    cine = samples.add_sequence("slice", nodes, "frame", "", browse=False)
    result = logic.registerCine(cine, samples.add_label_map(grid=grid, array=labels_at(ED)[:1]), ED, cavity=CAVITY)
    assert (result.cine, result.browser.GetMasterSequenceNode()) == (cine, cine)
    assert (result.figures["single_slice"], result.figures["times"]) == (True, list(range(6)))


def test_linear_parents_of_the_cine_and_its_labels_count(logic):
    matrix = np.array([[0, -2, 0, 30], [2, 0, 0, -8], [0, 0, 2, 5], [0, 0, 0, 1.0]])
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(parent, matrix)
    cine, labels = samples.add_cine(), samples.add_segmentation()
    for node in (proxy_of(cine), labels):
        node.SetAndObserveTransformNodeID(parent.GetID())
    result = logic.registerCine(cine, labels, **ROLES, show=False)
    assert result.figures["cavity"]["edv_ml"] == pytest.approx(8 * millilitres(ED))
    assert np.allclose(grid_of(result.proxy(result.corrected)).index_to_world, matrix @ GRID.index_to_world)

    proxy_of(cine).SetAndObserveTransformNodeID(result.proxy(result.inverses).GetID())
    with pytest.raises(InputError, match="under a transform that bends"):
        logic.startCine(cine)


def test_end_systolic_segments_are_matched_by_name_and_kept_as_drawn(logic):
    second = samples.add_segmentation(ES, values=list(samples.NAMES)[::-1])
    result = logic.registerCine(
        samples.add_cine(), samples.add_segmentation(), **ROLES, endSystoleLabels=second, endSystoleFrame=ES
    )
    result.browser.SetSelectedItemNumber(ES)
    assert np.array_equal(samples.mask_shown(result), labels_at(ES) == CAVITY)
    assert result.figures["cavity"]["both_drawn"]


def test_outlines_that_play_with_the_cine_are_read_at_the_reference_frame(logic):
    first = logic.registerCine(samples.add_cine(), samples.add_segmentation(), **ROLES, show=False)
    second = logic.registerCine(first.cine, first.proxy(first.segmentations), ES, **ROLES, show=False)
    assert second.figures["cavity"]["esv_ml"] == first.figures["cavity"]["esv_ml"]
    assert first.browser.GetSelectedItemNumber() == ED


FAR = Grid(GRID.shape, GRID.index_to_world + np.eye(4, k=3) * 900)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cine": lambda: None}, "choose a cine"),
        ({"cine": samples.add_label_map}, "single volume and no cine"),
        ({"cine": lambda: samples.add_flat_sequence(dropped=[3])}, "unequal numbers of phases"),
        ({"cine": lambda: samples.add_sequence("a", {0: slicer.vtkMRMLModelNode()})}, "not a sequence of grey-scale"),
        ({"cine": lambda: samples.add_cine(frames=FRAMES[:1], times=[0], shown=0)}, "fewer than two frames"),
        ({"reference": 6}, "frames 0 to 5, and no frame 6"),
        ({"reference": 1.5}, "whole numbers"),
        ({"cavity": "Lung"}, 'no structure "Lung"'),
        ({"cavity": CAVITY, "myocardium": CAVITY}, "two roles"),
        ({"cavity": CAVITY, "labels": lambda: None}, "needs outlines"),
        ({"cavity": CAVITY, "excludedSlices": [3]}, "slice 3 cannot be excluded"),
        ({"labels": lambda: samples.add_label_map(grid=FAR)}, "marks nothing within the cine"),
        ({"endSystoleLabels": samples.add_label_map}, "which frame"),
        ({"endSystoleLabels": samples.add_label_map, "endSystoleFrame": ED}, "both end-systole and the reference"),
        ({"endSystoleLabels": samples.add_segmentation, "endSystoleFrame": ES}, "has no structure"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(logic, options, message):
    options = {"cine": samples.add_cine, "labels": samples.add_label_map} | options
    options = {name: value() if callable(value) else value for name, value in options.items()}
    before = scene_state()
    with pytest.raises(InputError, match=message):
        logic.registerCine(**options)
    assert scene_state() == before


@pytest.mark.parametrize("cause", ["cancel", "cine", "labels", "close"])
def test_an_interrupted_run_adds_nothing(logic, cause):
    cine, labels, stages = samples.add_cine("endless"), samples.add_segmentation(), []
    run = logic.startCine(cine, labels, onProgress=lambda stage, _share: stages.append(stage))
    wait_until(lambda: "Pretending" in stages)
    doomed = {"cine": cine, "labels": labels}
    {"cancel": run.cancel, "close": slicer.mrmlScene.Clear}.get(
        cause, lambda: slicer.mrmlScene.RemoveNode(doomed[cause])
    )()
    before = scene_state()
    with pytest.raises(Cancelled):
        run.wait()
    assert (scene_state(), job_folders()) == (before, [])


@pytest.mark.parametrize("form", ["sequence", "flat"])
def test_a_failure_while_the_nodes_are_added_leaves_none(logic, monkeypatch, form):
    cine, labels = FORMS[form](), samples.add_segmentation()
    before = scene_state()
    monkeypatch.setattr("AttGANRegistrationLib.cine.curves.write_figures", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        logic.registerCine(cine, labels)
    samples.browser_of(cine).SelectNextItem()
    assert scene_state()[0] ^ before[0] == set()
    assert folder_names() == []
    assert samples.browser_of(cine).GetNumberOfSynchronizedSequenceNodes(True) == 1
