"""A cine's result on rendered pixels: what moves with the frames, and what is given back."""

import numpy as np
import pytest
import slicer
from scipy import ndimage

from attgan.geometry import Volume, transform_points
from attgan.heart.analysis import analyse
from attgan.heart.roles import Roles
from module import cine_samples as samples
from module.cine_samples import CAVITY, ED, ES, GRID, HEART, ROLES
from module.helpers import pixels, scene_state, values_under_pixels

OUTLINES, LATTICE, HEATMAP = "Red", "Green", "Yellow"


@pytest.fixture
def result(logic):
    return logic.registerCine(samples.add_cine(), samples.add_segmentation(values=[CAVITY]), cavity=ROLES["cavity"])


def colored(view, channel):
    image = pixels(view)
    return image[..., channel] - np.delete(image, channel, -1).max(-1) > 70


def screen_to_world(view):
    return slicer.util.arrayFromVTKMatrix(slicer.app.layoutManager().sliceWidget(view).mrmlSliceNode().GetXYToRAS())


def carried_to_end_systole(mask, view, reference):
    """The pixels, as rows and columns, at which the phantom's own motion puts those of end-diastole."""
    rows, columns = np.nonzero(mask)
    to_index = GRID.world_to_index @ screen_to_world(view)
    to_phantom = HEART.cine.grid.index_to_world @ to_index
    start = transform_points(to_phantom, np.stack([columns, len(mask) - 1 - rows, 0 * rows], -1))
    motion = HEART.motion(reference).transforms
    x, y, _ = transform_points(np.linalg.inv(to_phantom), motion[ES].inverse(motion[ED].forward(start))).T
    return np.stack([len(mask) - 1 - y, x])


def assert_grid_moves_with_the_tissue(result):
    result.browser.SetSelectedItemNumber(ED)
    square = colored(LATTICE, 1)
    assert (square.mean(0) > 0.6).sum() > 5  # straight lines
    square[:20] = square[-20:] = square[:, :20] = square[:, -20:] = False
    result.browser.SetSelectedItemNumber(ES)
    away = ndimage.distance_transform_edt(~colored(LATTICE, 1))
    assert ndimage.map_coordinates(away, carried_to_end_systole(square, LATTICE, result.reference), order=1).max() < 2
    assert away[square].max() > 4


def test_the_views_face_the_oblique_slices_and_the_outline_follows_the_frames(result):
    in_plane = (GRID.world_to_index @ screen_to_world(OUTLINES))[0]
    assert in_plane[[0, 1, 3]] == pytest.approx((0, 0, 1), abs=1e-6)
    cavity = Volume((samples.labels_at(ED) == CAVITY).astype("u1"), HEART.cine.grid)
    for frame in (ED, ES):
        result.browser.SetSelectedItemNumber(frame)
        expected = analyse(HEART.cine, HEART.motion(ED), {ED: (cavity,)}, Roles()).outlines[frame][0].array
        inside = values_under_pixels(samples.add_label_map(array=expected)) == 1
        rim, drawn = inside ^ ndimage.binary_erosion(inside), colored(OUTLINES, 0)
        assert ndimage.distance_transform_edt(~rim)[drawn].max() < 3
        assert ndimage.distance_transform_edt(~drawn)[rim].max() < 3
    assert slicer.util.getNode("vtkMRMLPlotViewNode*").GetPlotChartNodeID() == result.plots["volumes"].GetID()


@pytest.mark.parametrize("reference", [ED, 4])
def test_the_grid_is_square_at_end_diastole_and_moves_with_the_tissue(logic, reference):
    result = logic.registerCine(samples.add_cine(), samples.add_label_map(reference), reference, cavity=CAVITY)
    assert_grid_moves_with_the_tissue(result)


def test_the_heatmap_shows_the_cavity_as_smaller_and_says_so(result):
    def middle():
        image = pixels(HEATMAP)
        return image[len(image) // 2 - 6, image.shape[1] // 2 + 6]

    assert np.ptp(middle()) < 10
    result.browser.SetSelectedItemNumber(ES)
    words = result.proxy(result.jacobians).GetNthDisplayNode(1).GetColorNode()
    words.GetColor(words.GetColorIndexByName("2x smaller"), color := [0.0] * 4)
    assert np.ptp(middle()) > 30
    assert middle().argmax() == np.argmax(color[:3])


def test_a_second_run_takes_the_first_ones_place_in_the_views_only(result, logic):
    first = result.figures
    second = logic.registerCine(result.cine, samples.add_segmentation(values=[samples.RIGHT_VENTRICLE]))
    assert (logic.cineResults(), result.figures) == ([result, second], first)
    assert (colored(OUTLINES, 0).any(), colored(OUTLINES, 2).any()) == (False, True)
    logic.showCine(result)
    assert (colored(OUTLINES, 0).any(), second.proxy(second.segmentations).GetDisplayVisibility()) == (True, False)


def test_restoring_gives_back_the_layout_the_views_and_the_users_outlines(logic):
    cine, drawn = samples.add_cine(), samples.add_segmentation()
    slicer.util.setSliceViewerLayers(samples.proxy_of(cine))
    before = [pixels(view) for view in (OUTLINES, LATTICE, HEATMAP)], slicer.app.layoutManager().layout
    logic.registerCine(cine, drawn, **ROLES)
    assert not drawn.GetDisplayVisibility()
    logic.restoreViews()
    assert np.array_equal([pixels(view) for view in (OUTLINES, LATTICE, HEATMAP)], before[0])
    assert slicer.app.layoutManager().layout == before[1]


def test_a_pair_and_a_cine_take_turns_in_the_views(result, logic, pair):
    other = logic.register(pair.fixed, pair.moving)
    assert not result.proxy(result.segmentations).GetDisplayVisibility()
    logic.showCine(result, corrected=True)
    assert set(scene_state()[1]) == {(result.proxy(result.corrected).GetID(), None, None)}
    assert not colored(LATTICE, 1).any()
    assert other.node("heatmap") is None


def test_the_grid_moves_again_in_a_reopened_scene(result, logic, tmp_path, capfd):
    samples.reopen(tmp_path, capfd)
    assert_grid_moves_with_the_tissue(*logic.cineResults())


def test_deleting_the_folder_takes_the_result_out_of_the_views_and_the_browser(result, logic):
    browser, drawn = result.browser, result.labels
    slicer.mrmlScene.GetSubjectHierarchyNode().RemoveItem(result.folder)
    browser.SelectNextItem()
    assert (logic.cineResults(), browser.GetNumberOfSynchronizedSequenceNodes(True)) == ([], 1)
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")[1:]
    assert not colored(LATTICE, 1).any()
    logic.restoreViews()
    assert drawn.GetDisplayVisibility()
