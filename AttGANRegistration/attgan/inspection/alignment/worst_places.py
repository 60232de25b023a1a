"""The peaks of the likely error, each with a ball that holds it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from attgan.images.metrics import distances
from attgan.inspection.alignment.likely_error import LikelyError
from attgan.inspection.figures import WorstPlace

_MOST_PLACES = 5
_FLANK = 1 / 3  # of a peak's height
_ROOM = 1.5  # a ball must hold the error's tails, or mending it would leave them


def worst_places(error: LikelyError, least_mm: float, most_radius_mm: float) -> list[WorstPlace]:
    """Worst first. None lies in the ball of a worse one. They have no structure's name yet."""
    left = error.millimetres * error.told
    points = error.grid.points()
    sides = error.grid.spacing[error.matches.axes]
    places: list[WorstPlace] = []
    while len(places) < _MOST_PLACES and left.max() > least_mm:
        peak = np.unravel_index(left.argmax(), left.shape)
        hills = ndimage.label(left > _FLANK * left[peak])[0]
        apart = distances(points, points[peak])
        extent = float(np.percentile(apart[hills == hills[peak]], 90))
        radius = min(_ROOM * extent + 2 * float(sides.max()), most_radius_mm)
        places.append(
            {
                "ras": points[peak].tolist(),
                "likely_error_mm": float(left[peak]),
                "radius_mm": radius,
                "gain": float(error.gain[apart <= sides.max() * 1.01].max()),
                "structure": None,
            }
        )
        left[apart <= radius] = 0
    return places
