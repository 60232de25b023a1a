"""The window gets turns within a long change of the scene, but nothing else may change the scene in them."""

import qt
import slicer

from AttGANRegistrationLib.scene import pacing, resampling
from AttGANRegistrationLib.views import flicker
from AttGANRegistrationLib.views.side_by_side import AFTER, FIXED
from module.helpers import wait_until


def test_a_turn_is_taken_only_within_a_paced_block(monkeypatch):
    monkeypatch.setattr(pacing, "_PATIENCE_S", -1)
    fired = []
    qt.QTimer.singleShot(0, lambda: fired.append(True))
    pacing.take_turn()
    assert not fired
    with pacing.paced():
        pacing.take_turn()
        assert fired


def test_a_result_that_arrives_during_a_change_of_view_waits_for_its_end(logic, pair):
    before = slicer.mrmlScene.GetNumberOfNodes()

    def change_the_view_meanwhile():
        with pacing.paced():
            wait_until(lambda: not logic.worker.busy)
            seen.append((run.finished, slicer.mrmlScene.GetNumberOfNodes() - before))

    seen = []
    run = logic.start(pair.fixed, pair.moving, method="affine", show=False)
    qt.QTimer.singleShot(0, change_the_view_meanwhile)  # straight after the job is handed over
    assert (run.wait().transform.IsLinear(), seen) == (True, [(False, 0)])


def test_views_are_made_one_in_a_turn(logic, pair, monkeypatch):
    result = logic.register(pair.fixed, pair.moving, show=False)
    monkeypatch.setattr(pacing, "_PATIENCE_S", -1)
    counts = []
    beat = qt.QTimer()
    beat.connect("timeout()", lambda: counts.append(len(slicer.app.layoutManager().sliceViewNames())))
    beat.start(0)
    before = len(slicer.app.layoutManager().sliceViewNames())
    logic.showReview(result)
    beat.stop()
    assert set(counts) >= set(range(before + 1, before + 7))


def test_a_flicker_does_not_swap_the_views_that_follow_it(logic, pair, monkeypatch):
    result = logic.register(pair.fixed, pair.moving, show=False)
    logic.show(result, compare="flicker")
    with monkeypatch.context() as patch:
        patch.setattr(pacing, "_PATIENCE_S", -1)
        usual, flicker.timer().interval = flicker.timer().interval, 0
        logic.show(result, compare="sideBySide")
        flicker.timer().interval = usual
    views = map(slicer.app.layoutManager().sliceWidget, (AFTER, FIXED))
    shown = [view.mrmlSliceCompositeNode().GetBackgroundVolumeID() for view in views]
    assert shown == [result.warped.GetID(), pair.fixed.GetID()]


def test_a_volume_resampled_in_slabs_is_the_same_as_in_one_piece(logic, pair, monkeypatch):
    result = logic.register(pair.fixed, pair.moving, show=False)
    whole = slicer.util.arrayFromVolume(logic.carry(result, pair.moving))
    monkeypatch.setattr(resampling, "_VOXELS_AT_A_TIME", 7 * whole[0].size)
    assert whole.any()
    assert (slicer.util.arrayFromVolume(logic.carry(result, pair.moving)) == whole).all()
