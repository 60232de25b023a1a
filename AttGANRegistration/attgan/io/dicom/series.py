"""Which DICOM images make up a volume or a cine, and in what order."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.images.label_maps import looks_like_labels, whole_numbers
from attgan.images.slice_sorting import Slice, arrange, arrange_volume, evenly_spaced, listed
from attgan.io.dicom.clocks import Clock, tagged_clock, untagged_clock
from attgan.io.dicom.headers import (
    Image,
    images_in_file,
    images_in_folder,
    require_slices_of_one_study,
    series_names,
)
from attgan.io.dicom.pixels import read_pixels
from attgan.io.images import limits


@dataclass(frozen=True, eq=False)
class Series:
    """`images` run through the slices of one phase after another. A single volume has no `times`."""

    images: list[Image]
    grid: Grid
    times: tuple[str, ...] = ()
    time_unit: str = ""
    gaps: np.ndarray | None = None  # between the images, if they are uneven and so are resampled onto `grid`

    def __post_init__(self) -> None:
        limits.array_shape((*self.grid.shape[:0:-1], self.grid.shape[0] * self.frame_count))

    @property
    def frame_count(self) -> int:
        return len(self.times) or 1

    @property
    def notices(self) -> tuple[str, ...]:
        if self.gaps is None:
            return ()
        return (
            f"has slices from {self.gaps.min():.3g} to {self.gaps.max():.3g} mm apart, and was resampled to an even "
            f"spacing of {self.gaps.sum() / (self.grid.shape[0] - 1):.3g} mm.",
        )

    def read_frames(self, is_labels: bool = False) -> np.ndarray:
        """Labels get no new values. They are known by their voxels, unless `is_labels` tells."""
        is_dose = bool(self.images[0].dose_units)
        pixels = read_pixels(self.images, keep_whole_numbers=not self.times and not is_dose)
        if is_dose:
            pixels = pixels.astype(np.float32, copy=False)
        if self.gaps is not None:
            is_labels = is_labels or (not is_dose and looks_like_labels(whole_numbers(pixels), self.images[0].modality))
            pixels = evenly_spaced(pixels, self.gaps, self.grid.shape[0], is_labels)
        return pixels.reshape(-1, *self.grid.shape)


def find_cine(folder: Path) -> Series:
    images = images_in_folder(folder)
    images = [image for image in images if not image.is_localizer] or images
    require_slices_of_one_study(images)
    if clock := tagged_clock(images):
        return _as_cine(images, clock)
    return _as_cine(*untagged_clock(images))


def find_series(path: Path) -> Series:
    """The one volume or cine in a folder, or the one that a file is a part of."""
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        images = _without_extras(images_in_folder(path if path.is_dir() else path.parent))
    else:
        images = _series_of(path)
    return as_series(images)


def as_series(images: list[Image]) -> Series:
    require_slices_of_one_study(images)
    if clock := tagged_clock(images):
        with suppress(InputError):  # What is wrong with it as a volume is the better message.
            return _as_cine(images, clock)
    names = series_names(images)
    counts = Counter(image.series for image in images)
    if 1 < len(counts) < len(images):  # Some exports give each slice a series of its own.
        examples = {image.series: image.name for image in reversed(images)}
        found = listed(f"series {names[key]} ({count} images, as {examples[key]})" for key, count in counts.items())
        raise InputError(f"the folder holds {len(counts)} series: {found}; give one file of the series that you want")
    slices = [Slice(image.grid, 0, names[image.series]) for image in images]
    order, grid, gaps = arrange_volume(slices, is_one_file=len({image.file for image in images}) == 1)
    return Series([images[number] for number in order], grid, gaps=gaps)


def _without_extras(images: list[Image]) -> list[Image]:
    """An export comes with localizers, and with series of screenshots, reports, segmentations or doses."""
    scans = [image for image in images if not image.is_localizer] or images
    placed = {image.series for image in scans if not image.flaw and not image.dose_units}
    placed = placed or {image.series for image in scans if not image.flaw}
    return [image for image in scans if image.series in placed] or scans


def _series_of(file: Path) -> list[Image]:
    own = images_in_file(file, Path(file.name))
    if not own:
        raise InputError(
            "this DICOM file holds no image: it may be a report or a plan, or a structure set, which serves as labels"
        )
    first = own[0]
    if first.flaw or len({tuple(image.tags.get("ImagePositionPatient", ())) for image in own}) > 1:
        return own  # An enhanced file holds its whole stack.
    kind = (first.series, first.owner, first.is_localizer)
    beside = (image for image in images_in_folder(file.parent, "*") if image.name != first.name)
    return own + [image for image in beside if (image.series, image.owner, image.is_localizer) == kind]


def _as_cine(images: list[Image], clock: Clock) -> Series:
    names = series_names(images)
    slices = [Slice(image.grid, time, names[image.series]) for image, time in zip(images, clock.times, strict=True)]
    order, grid, times = arrange(slices)
    if clock.counts_frames:
        times = np.arange(len(times))
    return Series([images[number] for number in order.flat], grid, tuple(f"{at:.8g}" for at in times), clock.unit)
