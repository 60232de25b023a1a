"""Parent transforms, start transforms and masks, through the real worker."""

import numpy as np
import pytest
import slicer

from AttGANRegistration import AttGANRegistrationLogic
from engine.scenes import bend, make_grid, picture, probes
from module import scene_samples as samples
from module.helpers import grid_of
from module.scene_samples import from_world, put_under, to_world

GRID = make_grid(np.eye(3), (1.75, 1.75, 1.75), 70)
voxels = slicer.util.arrayFromVolume


def add_picture(mapping=lambda points: points, grid=GRID):
    image, labels = picture(grid, mapping)
    return samples.add_volume(image.array, grid), samples.add_volume(labels.array, grid, labels=True)


def register(fixed, moving, **options):
    return AttGANRegistrationLogic().register(
        fixed, moving, method=options.pop("method", "refine"), show=False, **options
    )


def mean_distance(first, second):
    return np.linalg.norm(first - second, axis=-1).mean()


@pytest.mark.parametrize("sides", [["fixed"], ["moving"], ["fixed", "moving"]])
def test_parents_that_bend_give_the_world_result_of_hardened_volumes(sides, tmp_path):
    (fixed, _), (moving, labels) = add_picture(), add_picture()
    parents = {"fixed": samples.add_bspline(), "moving": samples.add_chain()}
    for side in sides:
        for node in (fixed,) if side == "fixed" else (moving, labels):
            put_under(node, parents[side])
    parent = moving.GetParentTransformNode()
    result = register(fixed, moving, movingLabels=labels)
    assert moving.GetParentTransformNode() is parent

    in_moving = from_world(result.transform, probes())  # the result takes the place of the parent
    truth = from_world(fixed.GetParentTransformNode(), probes())
    assert mean_distance(in_moving, truth) < 0.5
    assert mean_distance(from_world(result.inverse, in_moving), probes()) < 0.1
    mark = put_under(samples.add_markups(in_moving[:5]), parent)
    carried = AttGANRegistrationLogic().carry(result, mark)
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(carried, world=True), probes()[:5], atol=0.15)
    assert slicer.util.saveNode(result.transform, str(tmp_path / "t.h5"))
    assert mean_distance(from_world(slicer.util.loadTransform(tmp_path / "t.h5"), probes()), in_moving) < 0.1

    for node in (fixed, moving, labels):
        node.HardenTransform()
    hardened = register(fixed, moving, movingLabels=labels)
    assert mean_distance(to_world(parent, in_moving), from_world(hardened.transform, probes())) < 0.05
    np.testing.assert_allclose(grid_of(result.warped).index_to_world, grid_of(fixed).index_to_world, atol=1e-3)
    assert np.mean(voxels(result.labels) == voxels(hardened.labels)) > 0.995


@pytest.mark.parametrize("already_under_it", [False, True])
def test_a_start_that_is_a_chain_with_a_bending_link_is_used_whole(already_under_it):
    """Only a shift is left for the rigid stage, and the half turn is beyond its search."""
    turn, shift = samples.affine((0, 0, 180), (30, -20, 10)), np.array([1.5, -1, 1])
    start = samples.add_linear(turn, parent=samples.add_grid_transform(parent=samples.add_linear()))
    undo_turn = np.linalg.inv(turn)
    moving, labels = add_picture(
        lambda p: p @ undo_turn[:3, :3].T + undo_turn[:3, 3], make_grid(np.eye(3), (1.75,) * 3, 70, turn[:3, 3])
    )
    fixed, truth = add_picture(lambda points: from_world(start.GetParentTransformNode(), points + shift))
    if already_under_it:
        put_under(moving, start), put_under(labels, start)
    result = register(fixed, moving, movingLabels=labels, fixedLabels=truth, initial=start, method="rigid")
    expected = from_world(start, probes() + shift)
    slicer.mrmlScene.RemoveNode(start)
    assert mean_distance(from_world(result.transform, probes()), expected) < 0.2
    assert (result.figures["folded_cells"], result.figures["dice"] > 0.75) == (0, True)


@pytest.mark.parametrize("kind", ["label map", "segment", "ROI"])
def test_an_ignored_lesion_drives_nothing_and_stays_out_of_the_figures(kind):
    (fixed, _), (moving, _) = add_picture(bend), add_picture()
    *_, centre, radius = samples.SEGMENTS["tumour"]
    mask = {
        "label map": lambda: samples.add_volume(samples.ball(GRID, centre, radius).astype("u1"), GRID, labels=True),
        "segment": lambda: (samples.add_segmentation(GRID), "tumour"),
        "ROI": lambda: samples.add_roi((16, 16, 16), samples.affine(shift=centre)),
    }[kind]()
    clean = register(fixed, moving, movingIgnore=mask)
    voxels(moving)[samples.ball(GRID, centre, radius - 2)] = 5000
    planted = register(fixed, moving, movingIgnore=mask)
    np.testing.assert_array_equal(from_world(planted.transform, probes()), from_world(clean.transform, probes()))
    assert planted.figures["nmse_after"] == clean.figures["nmse_after"]
    assert voxels(planted.warped).max() > 4000
