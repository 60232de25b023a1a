"""The likely error: clear where it is small, yellow to red above, blue where it is untold; and a worst place's ring."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from attgan.geometry import transform_points
from attgan.inspection.figures import WorstPlace
from attgan.report.drawing import CYAN, ERROR_RAMP, UNTOLD_COLOUR
from AttGANRegistrationLib.views import legends
from AttGANRegistrationLib.views.slice_models import Window, mesh

RING_COLOR = tuple(part / 255 for part in CYAN)
# These are shares of the limit. A slice view draws a colour whole or not at all, so small errors cannot fade out.
_LOWEST = -0.1
_UNTOLD_BELOW = -0.01
_CLEAR_BELOW = 0.2
_CLEAR = (0.0, 0.0, 0.0, 0.0)


def style_likely_error(volume: slicer.vtkMRMLScalarVolumeNode, limit: float) -> None:
    """The colours end at `limit` millimetres."""
    legends.paint(volume, "Likely error", lambda at: _color_of(_LOWEST + at * (1 - _LOWEST)), _LOWEST * limit, limit)
    words = [
        (_("cannot tell"), UNTOLD_COLOUR),
        (_("{error:g} mm").format(error=_CLEAR_BELOW * limit), _color_of(_CLEAR_BELOW)),
        (_("{error:g} mm").format(error=limit / 2), _color_of(0.5)),
        (_("{error:g} mm or more").format(error=limit), _color_of(1)),
    ]
    table = legends.color_table(f"Likely error legend to {limit:g} mm", words)
    legends.add_legend_in_words(volume, _("Likely error"), table)


def ring(place: WorstPlace, window: Window) -> vtk.vtkPolyData:
    """Where the slice cuts the ball that mending this place would register again."""
    *centre, depth = transform_points(window.world_to_plane, np.array(place["ras"]))
    radius = np.sqrt(max(place["radius_mm"] ** 2 - depth**2, 0))
    angles = np.linspace(0, 2 * np.pi, 73 if radius else 0)
    points = window.to_world(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]))
    return mesh(np.stack([points[:-1], points[1:]], 1))


def _color_of(share: float) -> legends.Color:
    if share < _UNTOLD_BELOW:
        return UNTOLD_COLOUR
    return _CLEAR if share < _CLEAR_BELOW else legends.ramp(ERROR_RAMP, share)
