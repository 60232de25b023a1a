"""`attgan.accumulate`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from pathlib import Path

import numpy as np

from attgan import __version__
from attgan.api.arguments import (
    Image,
    LabelNames,
    PathLike,
    as_label_names,
    as_sources,
    check_flags,
    check_keywords,
    files_among,
    wrong,
)
from attgan.api.log import log
from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.dose_volume import StructureDose, dose_levels, structure_dose
from attgan.images.notices import sentences
from attgan.images.resample import same_grid, warp_volume
from attgan.images.structure_names import distinct_names
from attgan.io.images.dose_notes import UNKNOWN_UNITS
from attgan.io.images.stack_writing import write_stack
from attgan.io.images.stacks import InMemory, Stack, Wanted, read_stack
from attgan.io.images.volumes import read_reference, read_structures
from attgan.io.in_memory.conversion import as_foreign, as_source, layout_of
from attgan.io.input_file import as_path
from attgan.io.results.folder import check_folder
from attgan.io.results.pair import PAGE, Writers, write_content, write_folder
from attgan.io.results.stored_reports import DOSE
from attgan.migrations import DOSE_FORMAT
from attgan.report.csv_text import csv_bytes
from attgan.report.dose_page import DoseReport, dose_page, dose_table, histogram_table
from attgan.transforms.chain import Chain
from attgan.transforms.dose import cut_warnings, dose_values

_SUM = "dose.nrrd"


@dataclass(frozen=True, eq=False)
class Accumulation:
    """The result of `attgan.accumulate`."""

    dose: Image
    """The sum, with the type of the first dose. A path gives a `Volume`."""
    report: DoseReport
    """What dose.json holds: the units, any warnings, and each structure's figures and histogram."""


def accumulate(
    doses: Sequence[Image],
    *,
    weights: Sequence[float] | None = None,
    dose_grid: Image = None,
    structures: Image = None,
    label_names: LabelNames | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    **unknown: object,
) -> Accumulation:
    """Add doses that lie on one scan, and give each structure's dose-volume histogram.

    Args:
        doses: A list of RT doses or images. Carry those of other scans onto this one first, with `apply`.
        weights: A factor for each, such as its number of fractions. The default is 1.
        dose_grid: An image that gives the sum its voxels. The default is the first dose.
        structures: An RT structure set, a segmentation or a label map on that scan.
        label_names: Names for a label map's values, as `register` takes them.
        output: A folder for dose.nrrd, report.html and the tables.
        overwrite: Replace earlier results there.

    Raises:
        InputError: For an argument that cannot be used, such as doses in different units or frames of reference.
    """
    check_keywords(accumulate, unknown)
    check_flags(overwrite=overwrite)
    if not isinstance(doses, list | tuple) or not doses:
        raise wrong("doses", "a list of at least one dose", doses)
    factors = _factors(weights, len(doses))
    sources = [as_source(dose, f"dose {number}") for number, dose in enumerate(doses, 1)]
    others = as_sources({"dose_grid": dose_grid, "structures": structures})
    names = as_label_names(label_names)
    files = files_among(*sources, *others.values(), label_names)
    folder = None if output is None else as_path("output", output)
    if folder:
        check_folder(folder, [_SUM, PAGE], overwrite, files, DOSE)

    frames: dict[str, str] = {}
    grid = None
    if "dose_grid" in others:
        grid, _, frame = read_reference(others["dose_grid"])
        _require_one_frame(frames, frame, str(others["dose_grid"]))
    total, warnings = _sum(sources, factors, grid, frames)
    levels = dose_levels(total.volume())
    found = []
    if "structures" in others:
        found = _structure_doses(others["structures"], names, total.volume(), levels, frames, warnings)
    report: DoseReport = {
        "format_version": DOSE_FORMAT,
        "versions": {"attgan": __version__},
        "units": total.dose_units or UNKNOWN_UNITS,
        "weights": factors,
        "peak": float(total.frames.max()),
        "warnings": warnings,
        "levels": levels.tolist(),
        "structures": found,
    }
    for warning in warnings:
        log.warning("%s", warning)
    if folder:
        write_folder(folder, _writers(total, report), DOSE, report, overwrite, files)
    like = layout_of(sources[0])
    return Accumulation(
        as_foreign(total, like, [layout_of(others.get("dose_grid")), like]) if like else total.volume(), report
    )


def _factors(weights: object, count: int) -> list[float]:
    if weights is None:
        return [1.0] * count
    if not isinstance(weights, list | tuple | np.ndarray) or len(weights) != count:
        raise InputError(f"give as many weights as doses, which are {count}")
    for weight in weights:
        if not isinstance(weight, Real) or not 0 < float(weight) < np.inf:
            raise wrong("each weight", "a number above 0", weight)
    return [float(weight) for weight in weights]


def _require_one_frame(frames: dict[str, str], frame: str, name: str) -> None:
    """`frames` gathers an input's name for each. Only DICOM files have one."""
    if frame and frames and frame not in frames:
        raise InputError(
            f"{name}: by its FrameOfReferenceUID, this lies on another scan than {next(iter(frames.values()))}; "
            "carry it over first, with `attgan apply`"
        )
    if frame:
        frames.setdefault(frame, name)


def _sum(
    sources: list[Path | InMemory], factors: list[float], grid: Grid | None, frames: dict[str, str]
) -> tuple[Stack, list[str]]:
    total = np.zeros(())
    units: dict[str, str] = {}
    warnings = []
    for number, (source, factor) in enumerate(zip(sources, factors, strict=True), 1):
        stack = read_stack(source, Wanted(one_volume=True))
        _require_one_frame(frames, stack.frame_of_reference, stack.name)
        dose = replace(stack.volume(), array=dose_values(stack.frames[0]))
        if stack.is_segmentation or stack.modality not in ("", "RTDOSE") or dose.array.min() < -1e-3 * dose.array.max():
            raise InputError(f"{source}: this is a scan or a segmentation, or has negative values, so it is no dose")
        units.setdefault((stack.dose_units or UNKNOWN_UNITS).replace("Gy", "GY"), stack.name)
        if len(stated := {unit: name for unit, name in units.items() if unit != UNKNOWN_UNITS}) > 1:
            both = " and ".join(f"{name} in {unit}" for unit, name in stated.items())
            raise InputError(f"doses in different units cannot be added: {both}")
        grid = grid or dose.grid
        warnings += sentences(f"Dose {number}", stack)
        if not same_grid(dose.grid, grid):
            warnings += cut_warnings(f"Dose {number}", dose, grid, Chain((np.eye(4),)))
            dose = warp_volume(dose, grid, Mapping(np.eye(4)), "linear", 0)
        total = total + factor * dose.array.astype(float)
    assert grid
    if len(units) > 1:
        warnings.append(f"Not every dose states its units. They are all taken as {next(iter(stated))}.")
    return Stack(total.astype(np.float32)[None], grid, dose_units=next(iter(stated), UNKNOWN_UNITS)), warnings


def _structure_doses(
    source: Path | InMemory,
    given: dict[int, str],
    dose: Volume,
    levels: np.ndarray,
    frames: dict[str, str],
    warnings: list[str],
) -> list[StructureDose]:
    """What there is to say of them is added to `warnings`."""
    layers = read_structures(source)
    _require_one_frame(frames, layers[0].labels.frame_of_reference, str(source))
    warnings += sentences("The file of structures", layers[0].labels)
    found = []
    for layer in layers:
        values = layer.names or [int(value) for value in np.unique(layer.labels.array) if value]
        for value, name in distinct_names(values, layer.names or given).items():
            if not (one := structure_dose(name, layer.labels, value, dose, levels)):
                warnings.append(f"{name} is empty.")
                continue
            found.append((value, one))
            if one["outside_percent"]:
                warnings.append(
                    f"{one['outside_percent']:.3g}% of {name} lies outside the dose's grid, and counts as 0."
                )
    if all(one["outside_percent"] == 100 for _, one in found):
        raise InputError(f"{source}: no structure lies within the dose's grid; are they of another scan?")
    return [one for _, one in sorted(found, key=lambda it: it[0])]


def _writers(total: Stack, report: DoseReport) -> Writers:
    contents = {PAGE: dose_page(report).encode()}
    if report["structures"]:
        contents |= {f"{table.key}.csv": csv_bytes(table) for table in (dose_table(report), histogram_table(report))}
    writers: Writers = {name: partial(write_content, content) for name, content in contents.items()}
    return {_SUM: partial(write_stack, total), **writers}
