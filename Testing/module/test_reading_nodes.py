"""Volumes, masks, structures and points, read under parents of every kind."""

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from attgan.geometry import Volume, transform_points
from attgan.images.resample import warp_volume
from AttGANRegistrationLib.scene.masks import read_mask
from AttGANRegistrationLib.scene.segments import read_points, read_structures
from AttGANRegistrationLib.scene.volumes import check_volume, read_volume
from module import scene_samples as samples
from module.helpers import LABEL_CENTRES, grid_of, oblique_grid, small_inputs

INPUTS = small_inputs()
LIKE = INPUTS.fixed
FINE = oblique_grid((30, 42, 54), (-1.1, 1, 1.2), (-6, 4, -12))
PARENTS = {"none": lambda: None, "matrix": samples.add_linear, "chain": samples.add_chain}


@pytest.fixture(params=PARENTS)
def parent(request):
    return PARENTS[request.param]()


def add_labels():
    return samples.add_volume(INPUTS.fixed_labels.array, LIKE.grid, "labels", labels=True)


def dice(volume, expected):
    """Between the volume's non-zero voxels and a mask on `FINE`."""
    found = warp_volume(volume, FINE, lambda points: points, "nearest", 0).array > 0
    return 2 * (found & expected).sum() / (found.sum() + expected.sum())


@pytest.mark.parametrize("labels", [False, True])
def test_a_volume_is_read_as_slicer_hardens_it(parent, labels):
    source = INPUTS.fixed_labels if labels else LIKE
    node = samples.put_under(samples.add_volume(source.array, source.grid, labels=labels), parent)
    before = slicer.mrmlScene.GetMTime(), node.GetMTime()
    volume = read_volume(node)
    assert (slicer.mrmlScene.GetMTime(), node.GetMTime()) == before
    assert not np.shares_memory(volume.array, slicer.util.arrayFromVolume(node))
    node.HardenTransform()
    assert volume.grid.index_to_world == pytest.approx(grid_of(node).index_to_world, abs=0.02)
    hardened = slicer.util.arrayFromVolume(node)
    assert volume.array.dtype == hardened.dtype
    np.testing.assert_allclose(volume.array, hardened, atol=1e-3)


def test_a_parent_that_the_frame_shares_costs_no_resampling():
    shared = samples.add_grid_transform()
    node = samples.put_under(samples.add_volume(LIKE.array, LIKE.grid), samples.add_linear(parent=shared))
    turn = samples.affine((40, 0, 0))
    volume = read_volume(node, samples.add_linear(turn, parent=shared))
    assert np.array_equal(volume.array, LIKE.array)
    assert volume.grid.index_to_world == pytest.approx(
        turn @ np.linalg.inv(samples.affine()) @ LIKE.grid.index_to_world
    )


def test_a_hardened_ct_is_padded_with_air():
    node = samples.add_volume(LIKE.array.astype(np.int16) - 1000, LIKE.grid)
    volume = read_volume(samples.put_under(node, samples.add_chain()))
    assert volume.array[0, 0, 0] == volume.array.min() == -1000
    assert volume.array.max() <= -860


def test_volumes_that_are_not_one_image_are_refused_by_name():
    add = slicer.mrmlScene.AddNewNodeByClass
    colour, gone = add("vtkMRMLVectorVolumeNode", "rgb"), add_labels()
    slicer.util.updateVolumeFromArray(colour, np.zeros((4, 4, 4, 3), np.uint8))
    slicer.mrmlScene.RemoveNode(gone)
    for node, words in (
        (colour, '"rgb" has several values'),
        (add("vtkMRMLScalarVolumeNode", "empty"), '"empty" has no voxels'),
        (gone, '"labels" is not in the scene'),
        (samples.add_model(), "the fixed input must be .* not a vtkMRMLModelNode"),
    ):
        with pytest.raises(InputError, match=words):
            check_volume(node, "fixed")


def test_a_mask_is_every_voxel_that_is_a_number_other_than_zero():
    values = np.zeros(LIKE.grid.shape, np.float32)
    values[1, 1, :4] = -2, 0.1, np.nan, 256
    mask = read_mask(samples.add_volume(values, LIKE.grid), "", LIKE)
    assert mask.array.dtype == np.uint8
    assert mask.array[1, 1, :4].tolist() == [1, 1, 0, 1]
    assert mask.array.sum() == 3


@pytest.mark.parametrize("add", [lambda: samples.add_segmentation(FINE), samples.add_surface_segmentation])
def test_segments_are_masks_and_structures_where_they_are_shown(add, parent):
    node = samples.put_under(add(), parent)
    inside = samples.from_world(parent, FINE.points())
    balls = {
        name: np.linalg.norm(inside - centre, axis=-1) < radius
        for name, _, centre, radius in samples.SEGMENTS.values()
        if radius
    }
    before = slicer.mrmlScene.GetMTime(), node.GetSegmentation().GetMTime()
    assert dice(read_mask(node, "liver", LIKE), balls["Liver"]) > 0.95
    assert dice(read_mask(node, "Cyst", LIKE), balls["Cyst"]) > 0.9
    assert dice(read_mask(node, "", LIKE), np.any(list(balls.values()), 0)) > 0.95
    found = {
        name: Volume((layer.labels.array == value).astype("u1"), layer.labels.grid)
        for layer in read_structures(node, LIKE)
        for value, name in layer.names.items()
        if layer.paired_by_name
    }
    assert min(dice(found[name], expected) for name, expected in balls.items()) > 0.9
    assert (slicer.mrmlScene.GetMTime(), node.GetSegmentation().GetMTime()) == before


@pytest.mark.parametrize("inside_out", [False, True])
def test_an_roi_masks_the_box_that_slicer_shows(parent, inside_out):
    roi = samples.put_under(samples.add_roi(), parent)
    roi.SetInsideOut(inside_out)
    mask = read_mask(roi, "", LIKE)
    roi.HardenTransform()
    to_box = np.linalg.inv(slicer.util.arrayFromVTKMatrix(roi.GetObjectToNodeMatrix()))
    inside = (np.abs(transform_points(to_box, LIKE.grid.points())) < np.array(roi.GetSize()) / 2).all(-1)
    assert inside.sum() > 500
    assert np.array_equal(mask.array, inside ^ inside_out)


def test_an_roi_is_read_in_the_frame():
    frame, roi = samples.add_chain(), samples.add_roi(object_to_node=np.eye(4))
    inside = (np.abs(samples.to_world(frame, LIKE.grid.points())) < (15, 10, 8)).all(-1)
    assert np.array_equal(read_mask(roi, "", LIKE, frame).array, inside)


def test_masks_that_select_nothing_are_refused_by_name():
    segmentation, add = samples.add_segmentation(LIKE.grid), slicer.mrmlScene.AddNewNodeByClass
    segmentation.GetSegmentation().GetSegment("cyst").SetName("Liver")
    for node, segment, words in (
        (samples.add_volume(0 * LIKE.array, LIKE.grid, "blank"), "", '"blank" is empty'),
        (segmentation, "empty", '"segmentation" is empty'),
        (segmentation, "Lung", 'no segment "Lung"'),
        (segmentation, "Liver", 'several segments called "Liver"'),
        (add("vtkMRMLSegmentationNode", "new"), "", '"new" is empty'),
        (add("vtkMRMLMarkupsROINode", "unplaced"), "", '"unplaced" has not been placed'),
        (samples.add_roi(object_to_node=samples.affine(shift=(500, 0, 0))), "", '"box" selects no voxel'),
        (samples.add_surface_segmentation("RT", "Planar contour"), "", '"RT" is stored as "Planar contour"'),
        (samples.add_model(), "", "not a vtkMRMLModelNode"),
    ):
        with pytest.raises(InputError, match=words):
            read_mask(node, segment, LIKE)


def test_a_label_map_keeps_its_values_and_only_the_users_own_names(parent):
    node = samples.put_under(add_labels(), parent)
    (layer,) = read_structures(node, None)
    assert np.unique(layer.labels.array).tolist() == [0, *LABEL_CENTRES]
    assert (layer.names, layer.paired_by_name) == ({}, False)
    table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode")
    table.SetTypeToUser()
    table.SetNumberOfColors(20)
    table.SetColor(3, "caudate", 1, 0, 0, 1)
    node.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    assert read_structures(node, None)[0].names == {3: "caudate"}


def test_an_image_is_no_label_map():
    with pytest.raises(InputError, match='"volume" is not a label map'):
        read_structures(samples.add_volume(LIKE.array, LIKE.grid), None)


def test_points_are_read_in_the_frame(parent):
    node, frame = samples.put_under(samples.add_markups(), parent), samples.add_thin_plate()
    world = slicer.util.arrayFromMarkupsControlPoints(node, world=True)
    assert read_points(node).positions == pytest.approx(world, abs=0.01)
    assert read_points(node, frame).positions == pytest.approx(samples.from_world(frame, world), abs=0.02)
    assert read_points(node).names == ("P0", "P1", "P2", "P3")


def test_a_point_that_is_not_placed_is_named():
    node = samples.add_markups()
    node.UnsetNthControlPointPosition(2)
    with pytest.raises(InputError, match=r'point 3 \("P2"\) of "points" is not placed'):
        read_points(node)
    with pytest.raises(InputError, match='"none" has no points'):
        read_points(samples.add_markups([], "none"))
