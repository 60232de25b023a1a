"""Labels from several atlases, in the panel and the console."""

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from attgan.images.metrics import dice_by_label
from attgan.images.resample import warp_volume
from harness.example_pairs import add_pair
from module import fake_worker
from module import scene_samples as samples
from module.helpers import LABEL_CENTRES, click_and_wait, grid_of, scene_state, small_inputs


@pytest.fixture
def pair(pair):
    """With a fixed image for which the pretended registration is right."""
    moving = small_inputs().moving
    slicer.util.arrayFromVolume(pair.fixed)[:] = warp_volume(
        moving, grid_of(pair.fixed), fake_worker.true_mapping
    ).array
    return pair


def test_the_panel_lists_atlases_and_labels_the_fixed_volume(ui, pair):
    ui.fixedSelector.setCurrentNode(pair.fixed)
    atlases = [pair, add_pair(small_inputs()), add_pair(small_inputs()), add_pair(small_inputs())]
    assert (ui.fuseButton.enabled, ui.fuseStatusLabel.text) == (False, "Add at least two atlases.")
    for atlas in [*atlases, pair]:
        ui.atlasSelector.setCurrentNode(atlas.moving)
        ui.atlasLabelsSelector.setCurrentNode(atlas.moving_labels)
        ui.addAtlasButton.click()
    slicer.mrmlScene.RemoveNode(atlases[1].moving_labels)
    assert ui.atlasTable.rowCount == 3
    ui.atlasTable.selectRow(0)
    ui.removeAtlasButton.click()
    assert ui.atlasTable.rowCount == 2

    click_and_wait(ui, ui.fuseButton)
    assert ui.statusLabel.text.startswith('No problem found. Added "fixed fused labels"')
    labels = slicer.util.getNode("fixed fused labels")
    landed = fake_worker.true_mapping(grid_of(pair.fixed).points())
    true = sum(value * (np.linalg.norm(landed - centre, axis=-1) < 8) for value, centre in LABEL_CENTRES.items())
    assert min(dice_by_label(true, slicer.util.arrayFromVolume(labels)).values()) > 0.8
    view = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetSliceCompositeNode()
    assert (view.GetBackgroundVolumeID(), view.GetLabelVolumeID()) == (pair.fixed.GetID(), labels.GetID())
    assert slicer.util.getNode("fixed fused volumes").GetNumberOfRows() == 3


def test_segments_are_paired_by_name_and_keep_their_colours(logic, pair):
    other = add_pair(small_inputs())
    drawn = {"a": ("Left", (1, 0, 0), (-14, 4, 0), 8), "b": ("Right", (0, 0, 1), (14, 0, 0), 8)}
    grid = grid_of(pair.moving)
    first, second = (samples.add_segmentation(grid, segments=dict(it)) for it in (drawn, reversed(drawn.items())))
    fused = logic.fuse(pair.fixed, [(pair.moving, first), (other.moving, second)])
    segmentation = fused.labels.GetSegmentation()
    for name, colour, centre, _ in drawn.values():
        key = segmentation.GetSegmentIdBySegmentName(name)
        assert segmentation.GetSegment(key).GetColor() == colour
        inside = slicer.util.arrayFromSegmentBinaryLabelmap(fused.labels, key, pair.fixed) > 0
        assert np.linalg.norm(fake_worker.true_mapping(grid_of(pair.fixed).points()[inside]).mean(0) - centre) < 1

    before = scene_state()
    with pytest.raises(InputError, match="one kind"):
        logic.fuse(pair.fixed, [(pair.moving, first), (other.moving, other.moving_labels)])
    assert scene_state() == before
