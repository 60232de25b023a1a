"""Transform nodes of every kind, read as mappings and copied as links."""

import numpy as np
import pytest
import slicer
import vtk

from attgan.errors import Cancelled, InputError
from attgan.geometry import transform_points
from AttGANRegistrationLib.scene import transforms
from AttGANRegistrationLib.scene.transforms import TransformCopy
from module import scene_samples as samples
from module.helpers import oblique_grid, scene_state

GRID = oblique_grid((14, 16, 18), (-3, 3.2, 3.4), (8, -5, 20))
PROBES = np.random.default_rng(0).uniform(-20, 20, (200, 3))
KINDS = {
    "matrix": samples.add_linear,
    "field": samples.add_grid_transform,
    "inverted field": lambda: samples.add_grid_transform(to_parent=True),
    "B-spline": samples.add_bspline,
    "B-spline with bulk": lambda: samples.add_bspline(samples.affine(scale=1.1)),
    "inverted B-spline with bulk": lambda: samples.add_bspline(samples.affine(scale=1.1), to_parent=True),
    "thin plate": samples.add_thin_plate,
    "inverted thin plate": lambda: samples.add_thin_plate(to_parent=True),
    "chain": samples.add_chain,
    "two fields": lambda: samples.add_grid_transform(parent=samples.add_chain()),
}


def slopes_along_r(mapping):
    landed = mapping(np.linspace((-10, 0, 0), (10, 0, 0), 21))
    return np.diff(landed[:, 0])


@pytest.mark.parametrize("kind", KINDS)
def test_the_forward_mapping_is_slicers_on_the_grid(kind):
    node = KINDS[kind]()
    before = scene_state(), node.GetMTime()
    copy = TransformCopy(node)
    assert copy.forward(GRID)(GRID.points()) == pytest.approx(samples.from_world(node, GRID.points()), abs=0.011)
    assert copy.is_linear == (kind == "matrix") == (copy.forward(GRID).field is None)
    assert (copy.backward(GRID) is not None) == kind.startswith("inverted")
    assert (scene_state(), node.GetMTime()) == before


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "matrix"])
def test_without_a_grid_the_transforms_own_domain_is_used(kind):
    node = KINDS[kind]()
    mapping = TransformCopy(node).forward(None)
    assert mapping.field.grid.contains(PROBES).all()
    assert mapping(PROBES) == pytest.approx(samples.from_world(node, PROBES), abs=0.1)


def test_one_field_among_matrices_is_exact_everywhere_and_keeps_their_product():
    node, far = samples.add_chain(), PROBES * 6
    mapping = TransformCopy(node).forward(GRID)
    assert mapping.field.grid.shape == samples.FIELD_GRID.shape
    assert mapping(far) == pytest.approx(samples.from_world(node, far), abs=1e-4)
    assert mapping.linear == pytest.approx(samples.affine() @ samples.affine((-3, 5, 4), (-2, 1, 3), 1.05))


def test_an_affine_that_is_baked_into_a_field_becomes_the_linear_part():
    matrix = samples.affine(scale=1.1)
    mapping = TransformCopy(samples.add_grid_transform(lambda points: transform_points(matrix, points))).forward(None)
    assert mapping.linear == pytest.approx(matrix, abs=1e-6)
    assert np.abs(mapping.field.steps).max() < 1e-4


@pytest.mark.parametrize("oriented", [True, False])
def test_a_fields_scale_shift_and_extent_count(oriented, tmp_path):
    link = samples.grid_link()
    if not oriented:
        link, image = vtk.vtkGridTransform(), link.GetDisplacementGrid()
        image.SetOrigin(-50, -50, -50)
        link.SetDisplacementGridData(image)
    link.GetDisplacementGrid().SetExtent(2, 31, -3, 24, 1, 26)
    link.SetDisplacementScale(0.5)
    link.SetDisplacementShift(1.5)
    node = samples.add_transform(link)
    expected = samples.from_world(node, PROBES)
    assert TransformCopy(node).forward(None)(PROBES) == pytest.approx(expected, abs=1e-4)
    assert samples.from_world(reloaded(TransformCopy(node).links(), tmp_path), PROBES) == pytest.approx(
        expected, abs=0.05
    )


def reloaded(links, folder):
    assert slicer.util.saveNode(samples.add_transform(*links), str(folder / "chain.h5"))
    return slicer.util.loadTransform(str(folder / "chain.h5"))


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_links_can_be_chained_saved_and_loaded(kind, inverse, tmp_path):
    node, shift = KINDS[kind](), samples.affine((0, 0, 0), (1, 2, 3))
    expected = (samples.to_world if inverse else samples.from_world)(node, PROBES) + shift[:3, 3]
    links = [*TransformCopy(node).links(inverse), samples.linear_link(shift)]
    assert samples.from_world(samples.add_transform(*links), PROBES) == pytest.approx(expected, abs=0.011)
    # A field is loaded as cubic.
    assert samples.from_world(reloaded(links, tmp_path), PROBES) == pytest.approx(expected, abs=0.1)


def test_a_copy_outlives_changes_to_the_nodes_and_to_its_own_links():
    field, plate, spline = samples.grid_link(), samples.thin_plate_link(), samples.bspline_link(samples.affine())
    parent = samples.add_linear()
    node = samples.add_transform(field, plate, spline, parent=parent)
    expected, copy = samples.from_world(node, GRID.points()), TransformCopy(node)
    for link in (field, copy.links()[1]):
        link.GetDisplacementGrid().GetPointData().GetScalars().Fill(0)
        link.GetGridDirectionMatrix().Identity()
    plate.GetTargetLandmarks().SetPoint(0, 9, 9, 9)
    spline.GetBulkTransformMatrix().Identity()
    parent.Inverse()
    slicer.mrmlScene.Clear()
    assert copy.forward(GRID)(GRID.points()) == pytest.approx(expected, abs=1e-4)


def test_folds_that_vtks_inverse_hides_are_in_the_backward_mapping():
    node = samples.add_grid_transform(samples.fold, to_parent=True, parent=samples.add_linear(np.diag([2, 1, 1, 1.0])))
    mapping = TransformCopy(node).backward(GRID)
    assert mapping.field.grid.shape == samples.FIELD_GRID.shape
    assert mapping(PROBES) == pytest.approx(samples.to_world(node, PROBES), abs=1e-4)
    assert slopes_along_r(mapping).min() < 0


def test_points_that_the_search_loses_spoil_neither_the_domain_nor_the_linear_part():
    noise, grid = np.random.default_rng(0).normal(0, 4, (12, 12, 12, 3)), oblique_grid((12, 12, 12), 3, (0, 0, 0))
    node = samples.add_grid_transform(lambda points: points + noise, grid, to_parent=True)
    mapping = TransformCopy(node).forward(None)
    assert max(mapping.field.grid.shape) < 24
    assert mapping.linear[:3, :3] == pytest.approx(np.eye(3), abs=0.05)


def test_searches_that_miss_stay_out_of_the_log(capfd):
    node, grid = (
        samples.add_transform(samples.bspline_link(size=40), to_parent=True),
        oblique_grid((6, 6, 6), 9, (0, 0, 0)),
    )
    TransformCopy(node).forward(grid)
    assert "convergence" not in capfd.readouterr().err
    samples.from_world(node, grid.points())
    assert "convergence" in capfd.readouterr().err


def test_sampling_ticks_within_a_slab_and_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(transforms, "_TICK_SECONDS", -1)  # as if every step were slow
    copy, shares = TransformCopy(samples.add_bspline(samples.affine())), []
    copy.forward(GRID, shares.append)
    assert len(shares) > np.prod(GRID.shape) / 2000

    def cancel(_):
        raise Cancelled

    with pytest.raises(Cancelled):
        copy.forward(GRID, cancel)
    assert vtk.vtkObject.GetGlobalWarningDisplay()


def test_transform_nodes_that_hold_nothing_yet_move_nothing():
    for kind in ("", "Linear", "Grid", "BSpline"):
        node = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRML{kind}TransformNode")
        assert TransformCopy(node).forward(None)(PROBES) == pytest.approx(PROBES)


def test_where_ants_marks_a_field_as_unknown_the_nearest_displacement_holds():
    node = samples.add_grid_transform(lambda points: np.where(points > 15, np.finfo("f4").max, points + 2))
    assert TransformCopy(node).forward(None)(PROBES) == pytest.approx(PROBES + 2, abs=1e-4)


def test_a_broken_transform_is_refused_by_name():
    flat = samples.add_transform(samples.linear_link(np.diag([1, 1, 0, 1.0])), name="flat", to_parent=True)
    holes = samples.add_grid_transform(lambda points: np.where(points > 30, np.nan, points), name="holes")
    for node, words in ((flat, '"flat" holds a matrix'), (holes, '"holes" holds displacements'), ("x", "not a str")):
        with pytest.raises(InputError, match=words):
            TransformCopy(node)


@pytest.mark.parametrize(
    "path",
    [
        "ants_warp_3d/warp_t22mt1.nii.gz",
        "transforms/affine-antsComposite.h5",
        "transforms/BSplineLinearCompositeTransform.h5",
        "transforms/Bspline-f-m.tfm",
        "transforms/deform2x2x2_ras.nrrd",
        "transforms/TpsTransform.h5",
    ],
)
def test_what_other_tools_wrote_is_read_and_can_be_saved_in_a_chain(path, shared_data, tmp_path, capfd):
    node = slicer.util.loadTransform(str(shared_data / "formats" / path))
    capfd.readouterr()  # Slicer warns about the intent code that ANTs writes
    copy = TransformCopy(node)
    mapping = copy.forward(None)
    points = PROBES if copy.is_linear else mapping.field.grid.points().reshape(-1, 3)
    points = points[:: len(points) // 200 + 1]
    expected = samples.from_world(node, points)
    known = np.abs(expected).max(1) < 1e6
    points, expected = points[known], expected[known]
    assert known.mean() > 0.7
    assert mapping(points) == pytest.approx(expected, abs=1e-3)
    chain = reloaded([samples.linear_link(np.eye(4)), *copy.links()], tmp_path)
    assert samples.from_world(chain, points) == pytest.approx(expected, abs=1e-3)
