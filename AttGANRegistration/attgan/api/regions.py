"""The region that a caller names."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any, TypeAlias

from attgan.api.arguments import whole_number
from attgan.api.chains import Transforms
from attgan.api.registration import Registration
from attgan.errors import InputError
from attgan.io.images.stacks import Source
from attgan.io.in_memory.conversion import IMAGES, as_source
from attgan.io.input_file import as_path
from attgan.io.regions import Place, worst_place
from attgan.io.results.stored_reports import read_report
from attgan.job import REGION_WITHOUT_INITIAL

Region: TypeAlias = Any
"""A mask as an image, the path of a Slicer ROI, or the number of a worst place."""

_ACCEPTED = f"a worst place's number, or a mask or an ROI: {IMAGES}"


def as_region(region: Region, initial: Transforms) -> Source | Place:
    """As `read_region` takes it."""
    if initial is None:
        raise InputError(REGION_WITHOUT_INITIAL)
    if not isinstance(region, Integral):
        return as_source(region, "region", _ACCEPTED)
    number = whole_number("region", region, _ACCEPTED)
    if isinstance(initial, list | tuple) and len(initial) == 1:
        initial = initial[0]
    if isinstance(initial, Registration):
        return worst_place(initial.report, number)
    if isinstance(initial, str | os.PathLike) and (report := read_report(as_path("initial", initial))):
        return worst_place(report, number)
    raise InputError(
        f"--region {number} names a worst place of a result, so --initial must be a result or its folder; "
        "with any other transform, give a mask or an ROI"
    )
