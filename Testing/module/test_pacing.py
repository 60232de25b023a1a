"""The window gets turns within a long change of the scene, but nothing else may change the scene in them."""

import qt
import slicer

from AttGANRegistrationLib.scene import pacing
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
