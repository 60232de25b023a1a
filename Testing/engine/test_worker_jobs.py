"""What the worker hands to Slicer: its progress, and a rounded result."""

import itertools
from types import SimpleNamespace

import numpy as np

from attgan.geometry import Field, Mapping
from attgan.images.resample import warp_volume
from attgan.job import Inputs, no_progress
from attgan.settings import Settings
from attgan.worker import packing, protocol, server
from engine.bent_pair import FIXED, MOVING


def job(progress):
    for step in range(1, 129):
        progress("First" if step < 100 else "Second", step / 128)


def test_a_stage_is_told_at_once_and_its_steps_only_now_and_then(tmp_path, monkeypatch):
    protocol.write_request(tmp_path, job)

    def steps_told(clock):
        events = []
        monkeypatch.setattr(server, "time", SimpleNamespace(monotonic=clock))
        assert server.run_job(tmp_path, events.append) == {"event": "done"}
        return [event["share"] * 128 for event in events]

    assert steps_told(lambda: 5.0) == [0, 1, 100, 128]
    assert steps_told(itertools.count().__next__) == list(range(129))


def test_the_warped_image_is_that_of_the_rounded_field(monkeypatch):
    monkeypatch.setattr(packing, "LARGE_VOXELS", 0)
    monkeypatch.setattr(packing, "_STEPS_TO_A_VOXEL", (8,))
    packed = packing.register(Inputs(FIXED, MOVING), Settings.from_preset("fast"), {}, no_progress)
    grid, vectors = packed.forward.field
    assert len(np.unique(vectors)) < 200
    expected = warp_volume(MOVING, FIXED.grid, Mapping(packed.forward.linear, Field.from_millimetres(vectors, grid)))
    np.testing.assert_allclose(packed.review.warped.array, expected.array, atol=1e-4 * np.ptp(expected.array))
