"""A phantom cine on disk, and a stand-in for its registration that gives the true motion."""

import sys
from dataclasses import replace
from types import SimpleNamespace

from attgan import io
from attgan.heart.phantom import contracting_heart
from attgan.io.images.stacks import FrameAxis, Stack

HEART = contracting_heart(frames=5, shape=(3, 60, 64), spacing=(10, 2.5, 2.4))
AXIS = FrameAxis(("0", "30", "75.5", "120", "200"), "trigger time", "ms")
REPORT = {
    "format_version": 1,
    "device": "cpu",
    "seconds": {"total": 0},
    "quality": {"correlation_before": 0, "correlation_after": 1, "folded_cells": 0, "inverse_error_mm": 0},
    "decisions": [],
    "warnings": [],
    "notices": [],
}


def save_heart(folder, heart=HEART, axis=AXIS):
    """As cine.seq.nrrd, with the true labels of frame n as n.nrrd."""
    io.write_stack(Stack(heart.cine.frames, heart.cine.grid, axis=axis), folder / "cine.seq.nrrd")
    for frame, (labels,) in enumerate(heart.outlines):
        io.write_volume(labels, folder / f"{frame}.nrrd")
    return folder / "cine.seq.nrrd"


def register_truly(monkeypatch, heart=HEART):
    def register_cine(cine, reference, settings, progress):
        motion = heart.motion(reference)
        report = REPORT | {"preset": settings.preset, "frames": len(cine)}
        return replace(motion, transforms=motion.transforms[: len(cine)], report=report)

    monkeypatch.setitem(sys.modules, "attgan.pipeline.cine", SimpleNamespace(register_cine=register_cine))
