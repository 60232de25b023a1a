"""A folder of the command line's results, read as if its registration had just run."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Mapping, Transform, Volume
from attgan.images.resample import warp_volume
from attgan.inspection.figures import AlignmentFigures, Figures, MatchFigures, SearchFigures
from attgan.inspection.measure import inspect
from attgan.inspection.metrics import match_figures
from attgan.inspection.sample import take_sample, values_at
from attgan.inspection.subject import Aligned, Known, Subject
from attgan.inspection.verdict import GOOD, finding, of_a_run, verdict_of
from attgan.inspection.versions import upgraded
from attgan.job import Progress, part_of
from attgan.migrations import RESULTS_FORMAT, quality_under_todays_names
from attgan.report.page import html_page
from attgan.report.schema import PairReport, was_one_patients
from attgan.settings import LINEAR_METHODS
from attgan.tasks import Review
from attgan.worker.packing import PackedResult, pack_result

_STAY = Mapping(np.eye(4))
_PROBES = 20_000
_SAME_IMAGE = 0.02  # of the warped image's spread, which is the most that rounding its voxels explains
_LEAST_MATCH = 0.6  # of the run's own figure, which masks may have raised


@dataclass(frozen=True, eq=False)
class Opened:
    result: PackedResult
    sides: tuple[str, ...]  # of the images that are the run's own


def open_results(folder: Path, images: dict[str, Volume], progress: Progress) -> Opened:
    """A folder does not name its inputs, so `images`, by side, are used only if the results bear them out."""
    progress("Reading the results", 0.0)
    importlib.invalidate_caches()  # the readers' packages may be younger than this process
    from attgan.io.results.reading import StoredPair

    stored = StoredPair(folder)
    report = stored.report
    if report["format_version"] > RESULTS_FORMAT:
        raise InputError(f"{folder}: a newer attgan wrote these results; update the extension")
    transform = _without_idle_field(stored.transform(), report["settings"]["method"])
    if (warped := stored.volume("warped")) is None:
        raise InputError(f"{folder}: the warped image is missing from these results")
    quality = quality_under_todays_names(report["quality"])
    fixed = _as_fixed(images.get("fixed"), warped, quality)
    moving = _as_moving(images.get("moving"), warped, transform.forward)
    subject = Subject(transform.forward, transform.inverse, fixed=fixed, moving=moving, reference=warped.grid)
    subject = replace(subject, as_one_patient=was_one_patients(report))

    searched = {key: quality[key] for key in SearchFigures.__annotations__ if key in quality}
    places = cast(AlignmentFigures, searched | {"worst_places": report.get("worst_places", [])})
    known = Known(warped, aligned=Aligned(places, stored.volume("likely_error")))
    inspection = inspect(subject, part_of(progress, 0.1, 0.9), known)
    inspection = replace(inspection, figures=_as_the_run_judged(inspection.figures, report, quality))
    page = stored.page() or html_page(subject, inspection, report)
    review = Review(inspection, page, warped, stored.volume("labels"))
    sides = tuple(side for side, image in (("fixed", fixed), ("moving", moving)) if image)
    return Opened(pack_result(subject, report, review, stored.attention(), progress), sides)


def _without_idle_field(transform: Transform, method: str) -> Transform:
    """A rigid or affine result is stored as a field too."""
    mappings = (transform.forward, transform.inverse)
    if method in LINEAR_METHODS and all(it.field and np.abs(it.field.steps).max() < 1e-2 for it in mappings):
        return Transform(Mapping(transform.forward.linear), Mapping(transform.inverse.linear))
    return transform


def _as_fixed(image: Volume | None, warped: Volume, quality: dict[str, Any]) -> Volume | None:
    """On the results' grid, if it has their voxels and matches about as well as the run said. Slicer may flip axes."""
    if image is None or sorted(image.grid.shape) != sorted(warped.grid.shape):
        return None
    corners = np.array(list(np.ndindex(2, 2, 2))) * (np.array(warped.grid.shape) - 1)
    landed = np.column_stack([corners, np.ones(8)]) @ warped.grid.index_to_index(image.grid)[:3].T
    if np.minimum(abs(landed), abs(landed + 1 - image.grid.shape)).max() > 0.01:
        return None
    image = warp_volume(image, warped.grid, _STAY, "nearest")
    pair = Subject(_STAY, fixed=image, moving=warped)
    match = match_figures(pair, take_sample(pair, warped.grid)).get("local_correlation_after", 0)
    return image if abs(match) >= _LEAST_MATCH * abs(quality.get("local_correlation_after", 0)) else None


def _as_moving(image: Volume | None, warped: Volume, forward: Mapping) -> Volume | None:
    """Only if the transform makes the warped image of it."""
    if image is None:
        return None
    indices = np.random.default_rng(0).integers(warped.grid.shape, size=(_PROBES, 3))
    stored = warped.array[tuple(indices.T)].astype(float)
    found = values_at(image, forward(indices @ warped.grid.axes.T + warped.grid.index_to_world[:3, 3]))
    if not (known := np.isfinite(stored + found)).any():
        return None
    rounding = 0.5 if warped.array.dtype.kind != "f" else 0
    miss = np.maximum(abs(stored - found)[known] - rounding, 0).mean()
    return image if miss < _SAME_IMAGE * stored[known].std() else None


def _as_the_run_judged(figures: Figures, report: PairReport, quality: dict[str, Any]) -> Figures:
    """The run knew its labels, masks and tolerances, so its figures and its verdict stand."""
    if "inspection" in report:
        return upgraded(dict(report["inspection"]))
    notices = report.get("notices", [])
    if "verdict" in report:
        verdict = report["verdict"]
        findings = [finding(GOOD if it in notices else verdict["level"], it) for it in verdict["reasons"]]
    else:  # an earlier release gave none
        findings = [*figures["findings"], *of_a_run(report["warnings"], notices)]
    matched = {key: quality[key] for key in MatchFigures.__annotations__ if key in quality}
    return cast(Figures, figures | matched | {"findings": findings, "verdict": verdict_of(findings)})
