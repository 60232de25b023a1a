"""What puts the DICOM images of a sequence in their order in time."""

from __future__ import annotations

import re
from typing import NamedTuple

from attgan.errors import InputError
from attgan.images.slice_sorting import listed
from attgan.io.dicom.headers import CLOCKS, Image, series_names

_PERCENT = re.compile(r"(\d+(?:\.\d+)?) ?%")
_TIME_OF_DAY = re.compile(r"(\d\d):?(\d\d):?(\d\d(?:\.\d*)?)")
_DAY = 86_400  # s


class Clock(NamedTuple):
    times: list[float]  # of each image
    unit: str
    counts_frames: bool = False  # if the times give only an order


def tagged_clock(images: list[Image]) -> Clock | None:
    """The first tag that every image has, and that is not the same in all."""
    for tag, unit in CLOCKS.items():
        if all(tag in image.tags for image in images) and len(set(times := [it.tags[tag][0] for it in images])) > 1:
            return Clock(times, unit)
    return None


def untagged_clock(images: list[Image]) -> tuple[list[Image], Clock]:
    """For a 4D CT or a dynamic series. With the images that belong to it, since an export may hold an average too."""
    names = series_names(images)
    untimed = [names[image.series] for image in images if "TriggerTime" not in image.tags]
    if 0 < len(untimed) < len(images):
        raise InputError(f"images of series {listed(dict.fromkeys(untimed))} have no trigger time, and others have")
    phases = [(image, found[0]) for image in images if len(found := _PERCENT.findall(image.description)) == 1]
    phases = [(image, phase) for image, phase in phases if not _is_of_all_phases(image)]
    if len({phase for _, phase in phases}) > 1:
        return [image for image, _ in phases], Clock([float(phase) for _, phase in phases], "%")
    if len({(image.modality, re.sub(r"[\d.]+", "", image.description)) for image in images}) > 1:
        series = listed(names.values())
        raise InputError(f"the series {series} have no trigger time, and are not named as the phases of one sequence")
    places = [tuple(image.tags["ImagePositionPatient"].round(2)) for image in images]
    # The phases of a 4D CT are sorted from many breaths, so between its series the times give no order.
    seconds = _seconds(images) if len(names) == 1 or images[0].modality != "CT" else []
    if len(set(zip(places, seconds, strict=False))) == len(images):
        return images, Clock(seconds, "s")
    numbers = [number for number, _ in names]
    if len(set(numbers)) < len(numbers) or not all(number.isdecimal() for number in numbers):
        raise InputError(f"the series {listed(names.values())} have no trigger time, phase or number to order them by")
    return images, Clock([float(image.series[0]) for image in images], "", counts_frames=True)


def _is_of_all_phases(image: Image) -> bool:
    return bool(re.search(r"(?i)mip|minip|avg|aveip|average|mean", image.description))


def _seconds(images: list[Image]) -> list[float]:
    """Since the first, also over midnight. Empty unless all have a time."""
    found = [it for image in images if (it := _TIME_OF_DAY.match(image.acquired))]
    if len(found) < len(images):
        return []
    times = [3600 * int(it[1]) + 60 * int(it[2]) + float(it[3]) for it in found]
    if max(times) - min(times) > _DAY / 2:
        times = [(time + _DAY / 2) % _DAY for time in times]
    first = min(times)
    return [round(time - first, 6) for time in times]
