"""What goes into a registration and what comes out. Needs only numpy, so Slicer can import it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from attgan.geometry import Transform, Volume

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of the run that is done. It may raise `Cancelled`."""


def no_progress(stage: str, share: float) -> None:
    """The progress callback for callers that show none."""


@dataclass(frozen=True, eq=False)
class Points:
    """Named RAS positions, shaped [count, 3]."""

    positions: np.ndarray
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The two images. Labels and points are only carried and scored: they never steer the registration."""

    fixed: Volume
    moving: Volume
    moving_labels: Volume | None = None
    fixed_labels: Volume | None = None
    moving_points: Points | None = None
    fixed_points: Points | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """The volumes lie on the fixed grid. `jacobian` is of the whole forward mapping, its linear part included."""

    transform: Transform
    warped: Volume
    jacobian: Volume
    labels: Volume | None
    points: Points | None
    report: dict[str, Any]
