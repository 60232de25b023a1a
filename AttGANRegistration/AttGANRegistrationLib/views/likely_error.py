"""The colours of the likely error: clear where it is small, yellow to red above, and blue where it cannot be told."""

from __future__ import annotations

import slicer
from slicer.i18n import tr as _

from attgan.report.drawing import ERROR_RAMP, UNTOLD_COLOUR
from AttGANRegistrationLib.views import legends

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


def _color_of(share: float) -> legends.Color:
    if share < _UNTOLD_BELOW:
        return UNTOLD_COLOUR
    return _CLEAR if share < _CLEAR_BELOW else legends.ramp(ERROR_RAMP, share)
