"""A cine's HTML report, from what the scene holds now."""

from __future__ import annotations

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.heart.page import sequence_page
from AttGANRegistrationLib.cine.measuring import segments_in
from AttGANRegistrationLib.cine.outlines import read_outline, values_of
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.cine.source import CineSource


def page_of(result: CineResult) -> str:
    figures = result.figures
    grid = result.grid
    cine = CineSource(result.cine).read() if result.cine else None
    if cine is None or cine.frames.shape != (len(figures["times"]), *grid.shape):
        raise InputError(_("the cine of this result has been deleted or changed"))
    values = values_of(segments_in(result))
    outlines = [read_outline(node, grid, values) for node in result.frames_of(result.segmentations)]
    return sequence_page(cine, outlines, figures, result.report, result.verdict)
