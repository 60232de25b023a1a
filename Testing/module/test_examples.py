"""The examples have names of their own, and nothing of one is left over another."""

import numpy as np
import pytest
import slicer

from module import cine_samples
from module.helpers import pixels, scene_state
from module.view_scenes import SLICE_VIEWS

STRUCTURES = ["Cortex", "White matter", "Ventricles", "Nuclei"]


def outlines_shown():
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if node.GetDisplayVisibility()]


def is_grey():
    return not any(np.ptp(pixels(view), axis=-1).any() for view in SLICE_VIEWS)


@pytest.mark.parametrize("side", ["moving", "fixed"])
def test_the_labels_of_the_pair_become_segments_with_the_names_of_its_structures(logic, side):
    logic.loadExample()
    labels = slicer.util.getNode(f"Example {side} labels")
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    slicer.modules.segmentations.logic().ImportLabelmapToSegmentationNode(labels, node)
    segments = node.GetSegmentation()
    assert [segments.GetSegment(key).GetName() for key in segments.GetSegmentIDs()] == STRUCTURES


@pytest.mark.parametrize("between", ["nothing", "a result", "reopening"])
def test_the_hearts_outlines_do_not_stay_over_the_pair(logic, tmp_path, capfd, between):
    logic.loadCineExample()
    assert not is_grey()
    if between == "a result":
        logic.registerCine(cine_samples.add_cine(), cine_samples.add_segmentation())
    elif between == "reopening":
        cine_samples.reopen(tmp_path, capfd)
    logic.loadExample()
    assert (outlines_shown(), is_grey()) == ([], True)


def test_the_pairs_labels_and_an_earlier_hearts_outlines_do_not_stay_over_the_heart(logic):
    logic.loadCineExample()
    _fixed, _moving, labels = logic.loadExample()
    slicer.util.setSliceViewerLayers(label=labels)
    cine, outlines = logic.loadCineExample()
    assert outlines_shown() == [outlines]
    assert set(scene_state()[1]) == {(cine_samples.proxy_of(cine).GetID(), None, None)}


def test_a_cines_outlines_step_aside_for_a_pairs_result_until_the_views_are_restored(logic, pair):
    _cine, example = logic.loadCineExample()
    logic.registerCine(cine_samples.add_cine(), drawn := cine_samples.add_segmentation())
    assert not example.GetDisplayVisibility()
    logic.register(pair.fixed, pair.moving)
    assert outlines_shown() == []
    logic.restoreViews()
    assert outlines_shown() == [example, drawn]


def test_a_segmentation_that_has_nothing_to_do_with_a_cine_stays_as_it_is(logic):
    mine = cine_samples.add_segmentation()
    logic.loadExample()
    assert outlines_shown() == [mine]
