"""Markups and models carried across a transform, and what holds for every kind of node."""

import numpy as np
import pytest
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from attgan.errors import InputError
from attgan.geometry import transform_points
from AttGANRegistrationLib.carrying import shapes
from AttGANRegistrationLib.carrying.carry import carry
from module import scene_samples as samples
from module.helpers import grid_of, oblique_grid, scene_state, small_inputs
from module.scene_samples import POINTS

MATRIX = samples.affine((-5, 8, 3), (2, 1, -3), 1.1)
PARENTS = {"none": lambda: None, "matrix": samples.add_linear, "chain": samples.add_chain}


@pytest.fixture
def transform():
    return samples.add_transform(samples.grid_link(), samples.linear_link(MATRIX))


def positions(node):
    return slicer.util.arrayFromMarkupsControlPoints(node)


def add_inverse(transform, error=0.0):
    grid = oblique_grid((22, 22, 22), (3, 3, 3), (0, 0, 0))
    return samples.add_grid_transform(lambda points: samples.to_world(transform, points) + error, grid, "inverse")


@pytest.mark.parametrize("backwards", [False, True])
def test_a_point_stays_on_its_blob(backwards, transform):
    grid = small_inputs().fixed.grid
    blob = samples.add_volume(np.exp(-np.sum((grid.points() - POINTS[0]) ** 2, -1) / 18), grid)
    blob, point = (carry(n, transform, backwards=backwards, name="copy") for n in (blob, samples.add_markups()))
    weights = slicer.util.arrayFromVolume(blob).ravel()
    centre = np.average(grid_of(blob).points().reshape(-1, 3), 0, weights)
    assert np.linalg.norm(centre - POINTS[0]) > 3
    assert positions(point)[0] == pytest.approx(centre, abs=0.2)


@pytest.mark.parametrize("frame", PARENTS)
@pytest.mark.parametrize("parent", PARENTS)
def test_points_go_from_where_they_are_shown_through_the_moving_volumes_frame_and_back(parent, frame, transform):
    node, frame = samples.put_under(samples.add_markups(), PARENTS[parent]()), PARENTS[frame]()
    shown = slicer.util.arrayFromMarkupsControlPoints(node, world=True)
    there = carry(node, transform, source_frame=frame, name="there")
    assert there.GetParentTransformNode() is None
    assert samples.from_world(transform, positions(there)) == pytest.approx(samples.from_world(frame, shown), abs=0.03)
    back = carry(there, transform, backwards=True, target_frame=frame, name="back")
    assert slicer.util.arrayFromMarkupsControlPoints(back, world=True) == pytest.approx(shown, abs=0.05)
    assert np.array_equal(positions(node), POINTS)


def test_a_node_that_is_shown_on_the_other_side_already_is_not_carried_twice(transform):
    inverse = add_inverse(transform)
    for parent, backwards in ((samples.add_linear(parent=transform), False), (inverse, True)):
        node = samples.put_under(samples.add_markups(), parent)
        copy = carry(node, transform, source_frame=samples.add_linear(), inverse=inverse, backwards=backwards, name="c")
        assert positions(copy) == pytest.approx(samples.to_world(parent, POINTS), abs=0.1)


def test_the_stored_inverse_is_used_until_the_transform_is_changed(transform):
    inverse, node = add_inverse(transform, error=0.05), samples.add_markups()
    copy = carry(node, transform, inverse=inverse, name="copy")
    assert positions(copy) == pytest.approx(samples.from_world(inverse, POINTS), abs=1e-6)
    samples.put_under(transform, samples.add_linear())
    copy = carry(node, transform, inverse=inverse, name="copy")
    assert positions(copy) == pytest.approx(samples.to_world(transform, POINTS), abs=0.02)


def test_points_that_cannot_be_placed_are_refused_and_nothing_is_added():
    folded, model = samples.add_transform(samples.bspline_link(size=40)), samples.add_model(radius=30)
    before = scene_state()
    with pytest.raises(InputError, match=r'"model" would be misplaced by up to .* folds'):
        carry(model, folded, name="copy")
    assert scene_state() == before
    points = slicer.util.arrayFromModelPoints(carry(model, folded, backwards=True, name="copy"))
    assert points == pytest.approx(samples.from_world(folded, slicer.util.arrayFromModelPoints(model)), abs=1e-4)


@pytest.mark.parametrize("backwards", [False, True])
def test_nodes_far_outside_the_field_follow_the_linear_part(backwards):
    def bump(points):
        return points + 3 * np.exp(-np.sum(points**2, -1, keepdims=True) / 200)

    transform = samples.add_transform(samples.grid_link(bump), samples.linear_link(MATRIX))
    matrix, far = MATRIX if backwards else np.linalg.inv(MATRIX), np.array([150, 0, 0])
    markups = carry(samples.add_markups(POINTS + far), transform, backwards=backwards, name="copy")
    assert positions(markups) == pytest.approx(transform_points(matrix, POINTS + far), abs=0.01)
    model = samples.add_model(far)
    landed = slicer.util.arrayFromModelPoints(carry(model, transform, backwards=backwards, name="copy"))
    assert landed == pytest.approx(transform_points(matrix, slicer.util.arrayFromModelPoints(model)), abs=0.01)


@pytest.mark.parametrize(
    ("kind", "count"), [("Fiducial", 4), ("Line", 2), ("Angle", 3), ("Curve", 4), ("ClosedCurve", 4)]
)
def test_markups_keep_their_words_and_looks(kind, count, transform):
    node = samples.add_markups(POINTS[:count], kind=kind)
    node.SetNthControlPointLocked(1, True)
    node.GetDisplayNode().SetSelectedColor(0.1, 0.2, 0.3)
    node.GetDisplayNode().SetGlyphScale(7)
    copy = carry(node, transform, name="copy")
    assert (copy.GetClassName(), copy.GetName()) == (node.GetClassName(), "copy")
    assert positions(copy) == pytest.approx(samples.to_world(transform, POINTS[:count]), abs=0.011)
    assert (copy.GetNthControlPointLabel(1), copy.GetNthControlPointDescription(1)) == ("P1", "about 1")
    assert copy.GetNthControlPointLocked(1)
    display = copy.GetDisplayNode()
    assert display is not node.GetDisplayNode()
    assert (copy.GetNumberOfDisplayNodes(), display.GetSelectedColor(), display.GetGlyphScale()) == (
        1,
        (0.1, 0.2, 0.3),
        7,
    )
    if kind == "Line":
        assert copy.GetMeasurement("length").GetValue() == pytest.approx(
            np.linalg.norm(np.diff(positions(copy), axis=0))
        )


def test_a_point_that_is_not_placed_keeps_its_row(transform):
    node = samples.add_markups()
    node.UnsetNthControlPointPosition(1)
    copy = carry(node, transform, name="copy")
    assert copy.GetNthControlPointPositionStatus(1) == copy.PositionUndefined
    assert positions(copy)[2:] == pytest.approx(samples.to_world(transform, POINTS[2:]), abs=0.011)


def test_a_curve_that_runs_along_a_surface_keeps_its_course(transform):
    model = samples.add_model()
    node = samples.add_markups(slicer.util.arrayFromModelPoints(model)[[0, 20]], kind="Curve")
    node.SetCurveTypeToShortestDistanceOnSurface(model)
    course = samples.to_world(transform, slicer.util.arrayFromMarkupsCurvePoints(node))
    copy = carry(node, transform, name="copy")
    assert copy.GetCurveLengthWorld() == pytest.approx(np.linalg.norm(np.diff(course, axis=0), axis=1).sum(), rel=0.01)
    assert (copy.GetNthControlPointLabel(0), copy.GetNthControlPointLabel(len(positions(copy)) - 1)) == ("P0", "P1")


@pytest.fixture
def rippled():
    """`MATRIX`, with a ripple at the origin that doubles lengths there and moves nothing by more than 1 mm."""

    def ripple(points):
        return points + points * np.exp(-np.sum(points**2, -1, keepdims=True) / 4)

    return samples.add_transform(
        samples.grid_link(ripple, oblique_grid((21, 21, 21), (1, 1, 1), (0, 0, 0))), samples.linear_link(MATRIX)
    )


def test_an_roi_follows_the_transform_over_its_whole_box(rippled):
    turn = samples.affine((10, 20, 30), (0, 0, 0))
    copy = carry(samples.add_roi(object_to_node=turn), rippled, backwards=True, name="copy")
    assert copy.GetSize() == pytest.approx((33, 22, 17.6), rel=0.01)
    expected = samples.affine((-5, 8, 3), (2, 1, -3)) @ turn
    assert slicer.util.arrayFromVTKMatrix(copy.GetObjectToNodeMatrix()) == pytest.approx(expected, abs=0.01)


def test_a_plane_turns_and_one_through_three_points_still_passes_through_them(rippled, transform):
    plane = samples.add_markups([(0, 0, 0)], kind="Plane")
    plane.SetNormal(0, 0.6, 0.8)
    plane.SetSize(40, 30)
    copy = carry(plane, rippled, backwards=True, name="copy")
    assert copy.GetCenter() == pytest.approx(MATRIX[:3, 3], abs=1e-3)
    assert copy.GetNormal() == pytest.approx(MATRIX[:3, :3] @ (0, 0.6, 0.8) / 1.1, abs=0.01)
    assert copy.GetSize() == pytest.approx((44, 33), rel=0.01)

    plane = samples.add_markups([], kind="Plane")
    plane.SetPlaneType(plane.PlaneType3Points)
    slicer.util.updateMarkupsControlPointsFromArray(plane, POINTS[:3])
    copy, expected = carry(plane, transform, name="copy"), samples.to_world(transform, POINTS[:3])
    assert positions(copy) == pytest.approx(expected, abs=0.011)
    assert (expected - copy.GetCenter()) @ copy.GetNormal() == pytest.approx(0, abs=0.02)


def with_normals(mesh):
    """Point and cell normals as the order of each face's corners gives them."""
    normals = vtk.vtkPolyDataNormals()
    bare = vtk.vtkPolyData()
    bare.CopyStructure(mesh)
    normals.SetInputData(bare)
    normals.SplittingOff()
    normals.ComputeCellNormalsOn()
    normals.Update()
    return normals.GetOutput()


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_model_keeps_its_data_and_looks_and_its_normals_turn(mirror, transform):
    node = samples.add_model()
    samples.put_under(transform, samples.add_linear(np.diag([mirror, 1, 1, 1.0])))
    node.GetPolyData().GetCellData().SetNormals(with_normals(node.GetPolyData()).GetCellData().GetNormals())
    display, original = node.GetDisplayNode(), slicer.util.arrayFromModelPoints(node).copy()
    display.SetActiveScalar("height", vtk.vtkAssignAttribute.POINT_DATA)
    display.SetOpacity(0.4)
    display.SetRepresentation(display.WireframeRepresentation)
    copy = carry(node, transform, name="copy")
    assert slicer.util.arrayFromModelPoints(copy) == pytest.approx(samples.to_world(transform, original), abs=0.011)
    assert np.array_equal(slicer.util.arrayFromModelPoints(node), original)
    heights = [slicer.util.arrayFromModelPointData(model, "height") for model in (node, copy)]
    assert np.array_equal(*heights)
    assert not np.shares_memory(*heights)
    for data in ("GetPointData", "GetCellData"):
        found, expected = (
            vtk_to_numpy(getattr(mesh, data)().GetNormals()) for mesh in (copy.GetMesh(), with_normals(copy.GetMesh()))
        )
        assert np.sum(found * expected, 1).min() > 0.99
    shown = copy.GetDisplayNode()
    assert (shown.GetActiveScalarName(), shown.GetOpacity(), shown.GetRepresentation()) == ("height", 0.4, 1)


def test_copies_have_files_of_their_own_and_survive_a_bundle(transform, tmp_path):
    moving = small_inputs().moving
    readers = {
        samples.add_volume(moving.array, moving.grid): slicer.util.arrayFromVolume,
        samples.add_markups(): positions,
        samples.add_roi(): lambda roi: np.array([*roi.GetSize(), *roi.GetCenter()]),
        samples.add_model(): slicer.util.arrayFromModelPoints,
    }
    expected = {}
    for node, read in readers.items():
        node.AddDefaultStorageNode()
        copy = carry(node, transform, name="a/b <i> Pintér 数据")
        assert copy.GetStorageNode() is None
        expected[copy.GetName()] = read, read(copy).copy()
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.util.loadScene(str(tmp_path / "scene.mrb"), {"clear": True})
    for name, (read, values) in expected.items():
        np.testing.assert_allclose(read(slicer.mrmlScene.GetFirstNodeByName(name)), values, atol=1e-4)


def test_a_failure_after_the_node_was_added_takes_it_out_again(transform, monkeypatch):
    def fail(node, _):
        node.CreateDefaultDisplayNodes()
        raise MemoryError

    monkeypatch.setattr(shapes, "show_like", fail)
    node = samples.add_model()
    before = scene_state()
    with pytest.raises(MemoryError):
        carry(node, transform, name="copy")
    assert scene_state() == before


def test_what_cannot_be_carried_is_refused(transform):
    add, model = slicer.mrmlScene.AddNewNodeByClass, samples.add_model()
    for node, through, words in (
        (None, transform, "choose a volume"),
        (add("vtkMRMLDiffusionTensorVolumeNode", "DTI"), transform, '"DTI" is a vtkMRMLDiffusionTensorVolumeNode'),
        (add("vtkMRMLScalarVolumeNode", "blank"), transform, '"blank" has no voxels'),
        (add("vtkMRMLModelNode", "bare"), transform, '"bare" has no points'),
        (samples.add_markups([], "unplaced", "Plane"), transform, '"unplaced" has no points'),
        (model, model, "only a transform node"),
    ):
        with pytest.raises(InputError, match=words):
            carry(node, through, name="copy")
