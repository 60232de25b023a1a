"""The distance, in the moving image, between each moving point and where its fixed point lands."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.geometry import transform_points
from attgan.inspection.subject import Subject
from attgan.quality.agreement import distances


def landmark_figures(subject: Subject) -> dict[str, Any]:
    if subject.fixed_points is None or subject.moving_points is None:
        return {}
    start, target = subject.fixed_points.positions, subject.moving_points.positions
    if len(start) != len(target):
        raise InputError(f"points are paired by row, but there are {len(start)} fixed and {len(target)} moving points")
    if not len(start):
        return {}
    if not np.isfinite([start, target]).all():
        raise InputError("a landmark's position is not a number")
    before, after = (
        distances(landed, target) for landed in (transform_points(subject.before, start), subject.forward(start))
    )
    return {
        "landmarks": [
            {"name": name, "error_before_mm": float(old), "error_mm": float(new)}
            for name, old, new in zip(subject.fixed_points.names, before, after, strict=True)
        ],
        "landmark_error_before_mm": float(before.mean()),
        "landmark_error_mm": float(after.mean()),
        "landmark_error_max_mm": float(after.max()),
    }
