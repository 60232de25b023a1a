"""Volumes, label maps and segmentations carried across a transform."""

import numpy as np
import pytest
import slicer
import vtk

from attgan.errors import InputError
from attgan.geometry import Volume, transform_points
from attgan.images.resample import warp_volume
from AttGANRegistrationLib.carrying.carry import carry
from AttGANRegistrationLib.scene.masks import read_mask
from module import scene_samples as samples
from module.helpers import LABEL_CENTRES, grid_of, oblique_grid, resampled_by_slicer, small_inputs

INPUTS = small_inputs()
FIXED, MOVING = INPUTS.fixed, INPUTS.moving
PARENTS = {"none": lambda: None, "matrix": samples.add_linear, "thin plate": samples.add_thin_plate}


@pytest.fixture
def fixed():
    return samples.add_volume(FIXED.array, FIXED.grid, "fixed")


@pytest.fixture
def transform():
    return samples.add_transform(samples.grid_link(), samples.linear_link(samples.affine((-5, 8, 3), (2, 1, -3))))


def voxels(node):
    return slicer.util.arrayFromVolume(node)


def segment_ball(node, key):
    """The centre in the world, and the volume in cubic mm."""
    mask = read_mask(node, key, FIXED)
    return mask.grid.points()[mask.array > 0].mean(0), mask.array.sum() * abs(np.linalg.det(mask.grid.axes))


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("parent", PARENTS)
def test_a_volume_lands_as_slicer_resamples_it_under_the_transform(parent, labels, transform, fixed):
    source, frame = INPUTS.moving_labels if labels else MOVING, PARENTS[parent]()
    node = samples.put_under(samples.add_volume(source.array, source.grid, labels=labels), frame)
    copy = carry(node, transform, source_frame=frame, reference=fixed, name="copy")
    assert np.array_equal(voxels(node), source.array)
    assert (node.GetParentTransformNode(), copy.GetParentTransformNode()) == (frame, None)
    assert (copy.GetName(), copy.GetClassName(), voxels(copy).dtype) == (
        "copy",
        node.GetClassName(),
        source.array.dtype,
    )
    assert grid_of(copy).index_to_world == pytest.approx(FIXED.grid.index_to_world)
    np.testing.assert_allclose(voxels(copy), resampled_by_slicer(node, transform, fixed), atol=1e-2)
    # It is now under the transform, and is not carried twice.
    assert np.array_equal(voxels(carry(node, transform, source_frame=frame, reference=fixed, name="x")), voxels(copy))


@pytest.mark.parametrize("parent", PARENTS)
def test_a_volume_goes_backwards_onto_the_moving_grid_under_its_parent(parent, transform):
    frame, above_fixed = PARENTS[parent](), samples.add_linear()
    moving = samples.put_under(samples.add_volume(MOVING.array, MOVING.grid), frame)
    ramp = samples.put_under(samples.add_volume(FIXED.grid.points()[..., 0], FIXED.grid), above_fixed)
    copy = carry(ramp, transform, backwards=True, target_frame=frame, reference=moving, name="copy")
    assert copy.GetParentTransformNode() is frame
    assert grid_of(copy).index_to_world == pytest.approx(MOVING.grid.index_to_world)
    inner = samples.ball(MOVING.grid, 0, 15)
    sources = transform_points(samples.affine(), samples.to_world(transform, MOVING.grid.points()[inner]))
    assert voxels(copy)[inner] == pytest.approx(sources[:, 0], abs=0.02)


def test_a_ct_is_filled_with_air_and_keeps_what_describes_it(transform, fixed):
    ct = samples.add_volume((MOVING.array * 8 - 1000).astype(np.int16), MOVING.grid)
    units = slicer.vtkCodedEntry()
    units.SetValueSchemeMeaning("[hnsf'U]", "UCUM", "Hounsfield unit")
    ct.SetVoxelValueUnits(units)
    ct.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    ct.SetAttribute("Scanner", "1")
    ct.AddDefaultStorageNode("ct.nrrd")
    ct.GetDisplayNode().AutoWindowLevelOff()
    ct.GetDisplayNode().SetWindowLevel(400, 40)
    ct.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeOcean")
    copy = carry(
        ct, transform, reference=samples.put_under(fixed, samples.add_linear(samples.affine(shift=30))), name="c"
    )
    expected = warp_volume(Volume(voxels(ct), MOVING.grid), grid_of(copy), lambda at: samples.from_world(transform, at))
    assert np.abs(voxels(copy) - expected.array).max() <= 1
    assert voxels(copy).min() == np.median(voxels(copy)) == -1000
    display = copy.GetDisplayNode()
    assert display is not ct.GetDisplayNode()
    assert (display.GetWindow(), display.GetLevel(), display.GetColorNode().GetName()) == (400, 40, "Ocean")
    assert copy.GetVoxelValueUnits().GetCodeMeaning() == "Hounsfield unit"
    assert copy.GetAttributeNames() == ("Scanner",)
    assert copy.GetStorageNode() is None


def test_without_a_reference_a_matrix_moves_the_very_same_voxels():
    matrix = samples.affine(scale=1.2)
    copy = carry(samples.add_volume(MOVING.array, MOVING.grid), samples.add_linear(matrix), name="copy")
    np.testing.assert_allclose(voxels(copy), MOVING.array, atol=1e-4)
    assert matrix @ grid_of(copy).index_to_world == pytest.approx(MOVING.grid.index_to_world)


def test_without_a_reference_a_label_map_is_covered_whole_and_gains_no_value(transform):
    values = np.where(INPUTS.moving_labels.array, INPUTS.moving_labels.array, 5)
    node = samples.add_volume(values, MOVING.grid, labels=True)
    node.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeRandom")
    copy = carry(node, transform, name="copy")
    assert np.unique(voxels(copy)).tolist() == sorted([0, 5, *LABEL_CENTRES])
    assert grid_of(copy).spacing == pytest.approx(MOVING.grid.spacing)
    assert grid_of(copy).contains(samples.to_world(transform, MOVING.grid.points())).all()
    assert copy.GetDisplayNode().GetColorNodeID() == "vtkMRMLColorTableNodeRandom"


def test_a_single_slice_with_holes_stays_a_slice_and_has_none():
    grid = oblique_grid((1, 30, 30), (1, 1, 4), (0, 0, 0))
    values = np.where(samples.ball(grid, 0, 3), np.nan, samples.ball(grid, 0, 10)).astype("f4")
    copy = carry(
        samples.add_volume(values, grid), samples.add_grid_transform(lambda at: np.add(at, (2, 0, 0))), name="copy"
    )
    np.testing.assert_allclose(voxels(copy), np.nan_to_num(values), atol=1e-5)
    assert grid_of(copy).centre == pytest.approx((-2, 0, 0))


def test_a_colour_image_is_carried_by_channel_and_directions_are_refused(transform, fixed):
    channels = (MOVING.array[..., None] * (1, 0.5, 0.2)).astype(np.uint8)
    node = slicer.util.addVolumeFromArray(channels, MOVING.grid.ijk_to_ras, "rgb", "vtkMRMLVectorVolumeNode")
    green = carry(samples.add_volume(channels[..., 1], MOVING.grid), transform, reference=fixed, name="green")
    assert np.array_equal(voxels(carry(node, transform, reference=fixed, name="copy"))[..., 1], voxels(green))
    node.SetVoxelVectorType(node.VoxelVectorTypeSpatial)
    with pytest.raises(InputError, match='"rgb" holds directions'):
        carry(node, transform, name="copy")


def test_an_image_is_not_pulled_backwards_through_folds(fixed):
    folded = samples.add_transform(samples.bspline_link(size=40))
    coarse = samples.add_volume(np.zeros((8, 8, 8)), oblique_grid((8, 8, 8), 6, (0, 0, 0)))
    with pytest.raises(InputError, match=r'"fixed" would be misplaced .* folds'):
        carry(fixed, folded, backwards=True, reference=coarse, name="copy")


def description(node):
    segmentation, rows = node.GetSegmentation(), []
    for key in segmentation.GetSegmentIDs():
        segment, tag = segmentation.GetSegment(key), vtk.reference("")
        segment.GetTag("Reader", tag)
        looks = np.round(segment.GetColor(), 3).tolist(), node.GetDisplayNode().GetSegmentVisibility(key)
        rows.append((key, segment.GetName(), segment.GetTerminology(), str(tag), *looks))
    return segmentation.GetSourceRepresentationName(), rows


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("add", [lambda: samples.add_segmentation(MOVING.grid), samples.add_surface_segmentation])
def test_overlapping_segments_arrive_with_all_that_describes_them(add, backwards, transform, fixed):
    node, parent = add(), samples.add_linear()
    node.GetDisplayNode().SetSegmentVisibility("cyst", False)
    before = {key: segment_ball(samples.put_under(node, parent), key) for key in ("liver", "tumour")}
    time = node.GetSegmentation().GetMTime()
    copy = carry(node, transform, backwards=backwards, reference=fixed, name="copy")
    assert node.GetSegmentation().GetMTime() == time
    assert description(copy) == description(node)
    assert description(copy)[1][1] == (
        "empty",
        "Not drawn yet",
        samples.TERMINOLOGY,
        "note on empty",
        [0.9, 0.9, 0.1],
        1,
    )
    move = samples.from_world if backwards else samples.to_world
    for key, (centre, size) in before.items():
        assert segment_ball(copy, key)[0] == pytest.approx(move(transform, centre), abs=0.6)
        assert segment_ball(copy, key)[1] == pytest.approx(size, rel=0.08)


def test_carried_segmentations_survive_a_bundle(transform, fixed, tmp_path):
    surfaces = samples.add_surface_segmentation()
    surfaces.GetSegmentation().RemoveSegment("empty")  # Slicer cannot load an empty surface
    expected = {}
    for node in (samples.add_segmentation(MOVING.grid), surfaces):
        copy = carry(node, transform, reference=fixed, name="copy")
        expected[copy.GetName()] = description(node), np.hstack(segment_ball(copy, "tumour"))
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.util.loadScene(str(tmp_path / "scene.mrb"), {"clear": True})
    for name, (words, tumour) in expected.items():
        copy = slicer.mrmlScene.GetFirstNodeByName(name)
        assert description(copy) == words
        assert np.hstack(segment_ball(copy, "tumour")) == pytest.approx(tumour, rel=1e-3)


def test_a_fine_segmentation_is_neither_coarsened_nor_cut_off_by_the_reference(transform):
    fine = oblique_grid((24, 24, 24), (0.4, 0.4, -0.4), (20, 0, 10))
    node = samples.add_segmentation(fine, segments={"dot": ("Dot", (1, 0, 0), (0, 0, 0), 3)})
    far = samples.put_under(samples.add_volume(FIXED.array, FIXED.grid), samples.add_linear(samples.affine(shift=90)))
    copy = carry(node, transform, reference=far, name="copy")
    assert read_mask(copy, "dot", FIXED).grid.spacing.max() <= 0.52
    assert segment_ball(copy, "dot")[0] == pytest.approx(samples.to_world(transform, np.zeros(3)), abs=0.1)
    assert segment_ball(copy, "dot")[1] == pytest.approx(4 / 3 * np.pi * 27, rel=0.04)


def test_segments_on_the_moving_grid_land_voxel_for_voxel_as_a_label_map_does(transform, fixed):
    node = samples.add_segmentation(FIXED.grid)
    node.CreateClosedSurfaceRepresentation()
    labels = samples.add_volume(samples.ball(FIXED.grid, (14, 4, 2), 8).astype("u1"), FIXED.grid, labels=True)
    copy = carry(node, transform, reference=fixed, name="copy")
    assert copy.GetSegmentation().ContainsRepresentation("Closed surface")
    assert np.array_equal(
        slicer.util.arrayFromSegmentBinaryLabelmap(copy, "tumour", fixed) > 0,
        voxels(carry(labels, transform, reference=fixed, name="labels")),
    )


def test_contours_go_through_their_surfaces_and_are_refused_without_them(transform):
    node = samples.add_surface_segmentation("RT", "Planar contour")
    with pytest.raises(InputError, match=r'"RT" is stored as "Planar contour".*SlicerRT'):
        carry(node, transform, name="copy")
    for key in samples.SEGMENTS:
        segment = node.GetSegmentation().GetSegment(key)
        segment.AddRepresentation("Closed surface", segment.GetRepresentation("Planar contour"))
    contours = node.GetSegmentation().GetSegment("cyst").GetRepresentation("Planar contour")
    time = contours.GetMTime()
    copy = carry(node, transform, name="copy")
    assert copy.GetSegmentation().GetSourceRepresentationName() == "Closed surface"
    assert not copy.GetSegmentation().ContainsRepresentation("Planar contour")
    assert segment_ball(copy, "cyst")[0] == pytest.approx(samples.to_world(transform, np.array([-18, -8, 0])), abs=0.3)
    assert (node.GetSegmentation().GetSourceRepresentationName(), contours.GetMTime()) == ("Planar contour", time)


def test_a_segmentation_with_nothing_drawn_is_carried(transform):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    assert carry(node, transform, name="copy").GetSegmentation().GetSegmentIDs() == ()
    node.GetSegmentation().AddEmptySegment("first")
    assert carry(node, transform, name="copy").GetSegmentation().GetSegmentIDs() == ("first",)
