"""Doses as SlicerRT keeps them, and the flags on carried structures."""

import numpy as np
import pytest
import slicer

from attgan.geometry import Grid, transform_points
from AttGANRegistrationLib.carrying.carry import carry
from AttGANRegistrationLib.carrying.doses import study_of
from AttGANRegistrationLib.carrying.flags import flags_on
from module import scene_samples as samples
from module.helpers import grid_of, names_in_folder, oblique_grid

MARK, UNIT, SCALE = (f"DicomRtImport.Dose{key}" for key in ("Volume", "UnitName", "UnitValue"))
GRAY = {UNIT: "GY", SCALE: "0.001"}
DOSE_GRID = oblique_grid((12, 16, 20), (2.5, 3, 4), (0, 0, 0))
RAMP = 20 + np.indices(DOSE_GRID.shape)[2]
SCAN_GRID = oblique_grid((30, 64, 64), (1, 1, 2), (0, 0, 0))
UNSEEN = "outside the other scan's view"


def tree():
    return slicer.mrmlScene.GetSubjectHierarchyNode()


def add_study(*nodes, units=None):
    study = tree().CreateStudyItem(tree().CreateSubjectItem(tree().GetSceneItemID(), "patient"), "study")
    for node in nodes:
        tree().CreateItem(study, node)
    for key, text in (units or {}).items():
        tree().SetItemAttribute(study, key, text)
    return study


def units_of(study):
    return {key: tree().GetItemAttribute(study, key) for key in tree().GetItemAttributeNames(study) if "Dose" in key}


def add_dose(dtype="f4"):
    dose = samples.add_volume(RAMP.astype(dtype), DOSE_GRID, "dose")
    dose.SetAttribute(MARK, "1")
    return dose


def add_shift(*by):
    return samples.add_linear(samples.affine((0, 0, 0), by))


def add_cone_beam():
    """It sees a cylinder of 24 mm radius around the S axis."""
    values = np.random.default_rng(0).integers(-200, 200, SCAN_GRID.shape, np.int16)
    values[np.linalg.norm(SCAN_GRID.points()[..., :2], axis=-1) > 24] = -3024
    return samples.add_volume(values, SCAN_GRID, "cone beam")


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "u2"])
def test_a_dose_keeps_its_spacing_values_and_looks_and_is_0_around(dtype, backwards):
    dose, small = add_dose(dtype), oblique_grid((8, 8, 8), (1, 1, 1), (0, 0, 10))
    display = dose.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeRainbow")
    display.SetThreshold(0.0005, 80)
    display.ApplyThresholdOn()
    transform = samples.add_transform(samples.grid_link(), samples.linear_link(samples.affine(scale=1.2)))
    target = samples.add_volume(np.zeros(small.shape), small)
    copy = carry(dose, transform, backwards=backwards, reference=target, name="copy")
    push, pull = (samples.from_world, samples.to_world) if backwards else (samples.to_world, samples.from_world)
    grid, values = grid_of(copy), slicer.util.arrayFromVolume(copy)
    assert (values.dtype, copy.GetAttribute(MARK)) == (np.float32, "1")
    assert grid.axes == pytest.approx(small.axes * DOSE_GRID.spacing)
    assert grid.contains(push(transform, DOSE_GRID.points())).all()
    origins = pull(transform, grid.points())
    expected = DOSE_GRID.contains(origins) * (20 + DOSE_GRID.index_of(origins)[..., 2].clip(0, 19))
    assert 0.1 < np.mean(expected == 0) < 0.8
    np.testing.assert_allclose(values, expected, atol=0.01)
    shown = copy.GetDisplayNode()
    assert (shown.GetColorNode().GetName(), shown.GetApplyThreshold()) == ("Rainbow", 1)
    assert (shown.GetLowerThreshold(), shown.GetUpperThreshold()) == (0.0005, 80)
    assert np.array_equal(slicer.util.arrayFromVolume(dose), RAMP)


@pytest.mark.parametrize(
    ("ours", "dtype", "theirs", "holds_a_dose", "joins"),
    [
        (GRAY, "f4", {}, False, True),
        (GRAY, "f4", {UNIT: "Gy", SCALE: "0.5"}, True, True),
        (GRAY, "u2", GRAY, True, True),
        ({}, "f4", {}, True, True),
        (GRAY, "u2", {UNIT: "GY", SCALE: "0.5"}, True, False),
        (GRAY, "f4", {UNIT: "RELATIVE"}, True, False),
        (GRAY, "f4", {}, True, False),
        ({}, "f4", GRAY, True, False),
    ],
)
def test_a_dose_joins_the_targets_study_unless_a_dose_would_get_wrong_units(ours, dtype, theirs, holds_a_dose, joins):
    dose, scan = add_dose(dtype), add_cone_beam()
    source = add_study(dose, units=ours)
    target = add_study(scan, *([add_dose()] if holds_a_dose else []), units=theirs)
    study = study_of(carry(dose, add_shift(1, 2, 3), reference=scan, name="copy"))
    assert (study_of(dose), units_of(source)) == (source, ours)
    if joins:
        assert (study, units_of(target)) == (target, ours | theirs)
    else:
        assert (units_of(study), units_of(target)) == (ours, theirs)
        assert tree().GetItemParent(study) == tree().GetItemParent(target)


def test_the_panel_files_a_dose_and_says_where(ui, logic, pair, tmp_path):
    result, dose = logic.register(pair.fixed, pair.moving), add_dose()
    assert logic.carry(result, dose).GetName() in names_in_folder(result)
    add_study(dose, pair.moving, units=GRAY)
    name = (alone := logic.carry(result, dose)).GetName()
    assert units_of(study_of(alone)) == GRAY
    assert study_of(logic.carry(result, alone, backwards=True)) == study_of(pair.moving)
    add_study(pair.fixed, units={UNIT: "RELATIVE"})
    ui.carriedSelector.setCurrentNode(dose)
    ui.carryToFixedButton.click()
    assert ui.statusLabel.text.splitlines()[1:] == [
        "It is a dose in GY.",
        'It has a study of its own, since the dose units in that of "fixed" are not the same.',
    ]
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.util.loadScene(str(tmp_path / "scene.mrb"), {"clear": True})
    loaded = slicer.mrmlScene.GetFirstNodeByName(name)
    assert (loaded.GetAttribute(MARK), units_of(study_of(loaded))) == ("1", GRAY)


@pytest.mark.parametrize("backwards", [False, True])
def test_labels_are_flagged_and_the_flags_are_saved(backwards, tmp_path):
    values = np.zeros(SCAN_GRID.shape, np.int16)
    middle = np.s_[30:34]
    values[10:14, middle, middle], values[22:26, middle, middle], values[27:, middle, middle] = 1, 2, 3
    values[10:14, middle, 4:12] = 2035
    labels, transform = samples.add_volume(values, SCAN_GRID, labels=True), add_shift(0, 0, 10 if backwards else -10)
    carry(labels, transform, backwards=backwards, reference=add_cone_beam(), name="copy")
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.util.loadScene(str(tmp_path / "scene.mrb"), {"clear": True})
    assert flags_on(slicer.util.getNode("copy")) == {
        2: f"cut: 25% falls off the grid; 25% {UNSEEN}",
        3: f"empty: all of it falls off the grid; wholly {UNSEEN}",
        2035: f"50% {UNSEEN}",
    }


@pytest.mark.parametrize("kind", ["Binary labelmap", "Closed surface", "Planar contour"])
def test_segments_are_flagged_and_a_later_copy_is_judged_anew(kind, tmp_path):
    fine = oblique_grid((40, 40, 64), (1, 1, 1), (0, 0, 0))
    node = samples.add_segmentation(fine) if kind == "Binary labelmap" else samples.add_surface_segmentation(kind=kind)
    for segment in map(node.GetSegmentation().GetSegment, samples.SEGMENTS if kind == "Planar contour" else ()):
        segment.AddRepresentation("Closed surface", segment.GetRepresentation(kind))
    matrix = np.eye(4)
    matrix[:3, 3] = (4.5, -29.5, -29.5)  # it starts at R = 4, the liver's middle, and so does not see the cyst
    half = samples.add_volume(np.zeros((60, 60, 60)), Grid.from_ijk((60, 60, 60), matrix))
    copy = carry(node, add_shift(0, 0, 0), reference=half, name="copy")
    assert flags_on(copy) == {"liver": f"50% {UNSEEN}", "empty": "empty", "cyst": f"wholly {UNSEEN}"}
    assert flags_on(node) == {}
    whole = samples.add_volume(np.zeros(fine.shape), fine)
    assert flags_on(carry(copy, add_shift(0, 0, 0), reference=whole, name="again")) == {"empty": "empty"}
    copy.GetSegmentation().RemoveSegment("empty")  # Slicer cannot load an empty surface
    path = str(tmp_path / ("copy.seg.nrrd" if kind == "Binary labelmap" else "copy.seg.vtm"))
    assert slicer.util.saveNode(copy, path)
    assert flags_on(slicer.util.loadSegmentation(path)) == flags_on(copy)


@pytest.mark.parametrize("as_surface", [False, True])
def test_a_segment_that_fills_an_equal_grid_is_not_flagged_for_a_fraction_of_a_voxel(as_surface):
    grid = oblique_grid((10, 10, 10), (2, 2, 2), (0, 0, 0))
    node = samples.add_segmentation(grid, segments={"body": ("Body", (1, 0, 0), (0, 0, 0), 99)})
    if as_surface:
        node.GetSegmentation().SetConversionParameter("Smoothing factor", "0")
        node.CreateClosedSurfaceRepresentation()
        node.SetSourceRepresentationToClosedSurface()
    scan = samples.add_volume(np.zeros(grid.shape), grid)
    assert flags_on(carry(node, add_shift(1.6, 0, 0), reference=scan, name="near")) == {}
    assert list(flags_on(carry(node, add_shift(4, 0, 0), reference=scan, name="far"))) == ["body"]


def test_the_panel_and_the_console_name_flagged_segments(ui, logic, pair):
    result, matrix = logic.register(pair.fixed, pair.moving), samples.affine((0, 0, 0), (300, 0, 0))
    far = Grid(DOSE_GRID.shape, matrix @ DOSE_GRID.index_to_world)
    segments = {"far": ("a/b <i> 数据", (1, 0, 0), transform_points(matrix, np.zeros(3)), 9)}
    ui.carriedSelector.setCurrentNode(samples.add_segmentation(far, "RT", segments))
    ui.carryToFixedButton.click()
    assert ui.statusLabel.text.splitlines() == [
        'Added "RT to fixed".',
        "Check these structures:",
        f'• "a/b <i> 数据": wholly {UNSEEN}.',
    ]
    assert logic.carriedFlags(slicer.util.getNode("RT to fixed")) == {"far": f"wholly {UNSEEN}"}
    assert logic.carriedFlags(logic.carry(result, pair.moving_labels)) == {}


def test_the_label_map_that_a_result_carries_is_flagged_too(logic):
    values = np.zeros(SCAN_GRID.shape, np.int16)
    values[10:14, 30:34, 30:34], values[22:26, 30:34, 30:34], values[10:14, 30:34, 4:12] = 1, 2, 7
    labels = samples.add_volume(values, SCAN_GRID, labels=True)
    result = logic.inspect(add_shift(0, 0, -10), add_cone_beam(), movingLabels=labels)
    assert logic.carriedFlags(result.labels) == {2: f"cut: 25% falls off the grid; 25% {UNSEEN}", 7: f"50% {UNSEEN}"}
