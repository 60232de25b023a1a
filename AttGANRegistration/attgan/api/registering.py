"""`attgan.register`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from attgan.api.arguments import (
    SETTINGS,
    Image,
    LabelNames,
    PathLike,
    PointList,
    as_label_names,
    as_settings,
    as_sources,
    check_flags,
    check_keywords,
    files_among,
)
from attgan.api.chains import GivenChain, Transforms
from attgan.api.log import log_report, logging_stages
from attgan.api.regions import Region, as_region
from attgan.api.registration import Registration, check_formats
from attgan.errors import Cancelled
from attgan.io.images.segments import dicom_kind
from attgan.io.in_memory.conversion import as_source, layout_of
from attgan.io.input_file import as_path
from attgan.io.inputs import read_inputs
from attgan.io.results.folder import check_output_folder
from attgan.io.results.pair import SEGMENTS
from attgan.job import Inputs, Points, Progress, part_of
from attgan.kernels import compiling_ahead
from attgan.settings import LINEAR_METHODS, Settings
from attgan.system.process import fetch_memory_meanwhile
from attgan.workflows import (
    TOLERANCES,
    Layers,
    named,
    read_with_layers,
    report_files,
    report_names,
    reporting_from,
    require_drawn,
)

_BYTES_PER_VOXEL = 110  # about the least that a deformable registration takes


def register(
    fixed: Image,
    moving: Image,
    *,
    moving_labels: Image = None,
    fixed_labels: Image = None,
    label_names: LabelNames | None = None,
    moving_points: PointList = None,
    fixed_points: PointList = None,
    fixed_mask: Image = None,
    moving_mask: Image = None,
    fixed_ignore: Image = None,
    moving_ignore: Image = None,
    fixed_guides: PointList = None,
    moving_guides: PointList = None,
    initial: Transforms = None,
    region: Region = None,
    settings: Settings | None = None,
    report: bool = False,
    reviewer: str = "",
    comment: str = "",
    identifiers: bool = False,
    output: PathLike | None = None,
    overwrite: bool = False,
    image_format: str = "nrrd",
    transform_format: str = "nrrd",
    progress: Progress | None = None,
    **options: Any,
) -> Registration:
    """Deform the moving image onto the fixed one.

    An image is a path, a SimpleITK, nibabel or ANTs image, or a `Volume`: scalar, and 2D or 3D. Points are a path, or
    an array of RAS millimetres shaped [count, 3]. Labels and masks may lie on any grid. No input is modified.

    Args:
        fixed: The image that stays.
        moving: The image that is deformed.
        moving_labels: A label map or .seg.nrrd to carry onto the fixed image. It does not steer the registration.
        fixed_labels: One to score the carried labels against. Alone, it gives the report its volume changes.
        label_names: Names for the labels' values: a dictionary, or a CSV table with the columns label and name.
        moving_points: Points to carry onto the fixed image.
        fixed_points: Their partners, paired by row, for the landmark error (TRE).
        fixed_mask: Use only the fixed image's voxels that lie on this mask.
        moving_mask: The same, for the moving image.
        fixed_ignore: Do not use the fixed image's voxels that lie on this mask.
        moving_ignore: The same, for the moving image.
        fixed_guides: Landmarks on the fixed image that start and guide the registration.
        moving_guides: Their partners on the moving image, paired by row.
        initial: A transform to start from, from fixed to moving, as `apply` takes it. It becomes part of the result.
        region: Register again only here, and keep `initial` as it is elsewhere: a mask in the fixed image's space, the
            path of a Slicer ROI (.mrk.json), or the number of one of the initial result's worst places, from 1.
        settings: All settings at once, in place of keywords.
        report: Also inspect the result. That gives `report["inspection"]`, and `save` then writes report.html.
        reviewer: Who reviews the result, for that report.
        comment: The reviewer's comment.
        identifiers: Let that report name the files, and the patient of a DICOM input.
        output: A folder to save the results in. It is checked before the work begins.
        overwrite: Replace earlier results in `output`.
        image_format: Of saved images: "nrrd" or "nii.gz".
        transform_format: Of saved fields: "nrrd", "nii.gz" or "h5".
        progress: Called with a stage's name and the share that is done, from 0 to 1. It may raise `Cancelled`.
        **options: Any setting in `help(attgan.Settings)`, such as `preset="brain"` or `method="rigid"`; and the
            report's tolerances, such as `tolerance_dice=0.7`. Lengths are in millimetres, and the two sigmas in voxels.

    Returns:
        The warped image, labels and Jacobian on the fixed grid, the report, and the transform, which takes a fixed
        point to the moving image. Images have the type of `moving`, and labels that of `moving_labels`; a path gives
        a `Volume`.

    Raises:
        InputError: For an argument that cannot be used.
    """
    check_keywords(register, options, (*SETTINGS, *TOLERANCES))
    check_flags(report=report, overwrite=overwrite)
    check_formats(image_format, transform_format)
    progress = logging_stages(progress)
    settings = as_settings(settings, options)
    reporting = reporting_from(options, reviewer, comment, identifiers, report=report)
    sources = {"fixed": as_source(fixed, "fixed"), "moving": as_source(moving, "moving")} | as_sources(
        {
            "moving_labels": moving_labels,
            "fixed_labels": fixed_labels,
            "moving_points": moving_points,
            "fixed_points": fixed_points,
            "fixed_mask": fixed_mask,
            "moving_mask": moving_mask,
            "fixed_ignore": fixed_ignore,
            "moving_ignore": moving_ignore,
            "fixed_guides": fixed_guides,
            "moving_guides": moving_guides,
        }
    )
    start = None if initial is None else GivenChain.of("initial", initial)
    if region is not None:
        sources["region"] = as_region(region, initial)
    names = as_label_names(label_names)
    files = files_among(*sources.values(), label_names, *(start.files if start else ()))
    if output is not None:
        output = as_path("output", output)
        check_output_folder(output, overwrite, files, _more_files(sources, report), settings.attention)

    progress("Reading", 0)
    inputs, layers = _read(sources, start, names, report)
    inputs.check()
    if settings.method not in LINEAR_METHODS and not settings.memory:
        fetch_memory_meanwhile(_BYTES_PER_VOXEL * inputs.fixed.array.size)
    compiling_ahead.start()
    from attgan import pipeline  # after reading, so that a bad input is refused without waiting for torch

    # Roughly how long each part takes. Most of a report's time goes to its structures.
    megavoxels = inputs.fixed.array.size / 1e6
    reporting_weight = 15 + megavoxels if layers else 5 + megavoxels / 10
    weights = np.array([100 + megavoxels, reporting_weight if report else 0, 2 + megavoxels / 3 if output else 0])
    registered, reported, _ = (weights.cumsum() / weights.sum()).tolist()
    result = pipeline.register(inputs, settings, part_of(progress, 0, registered))
    documents = {}
    if report:
        documents = report_files(inputs, layers, sources, result, reporting, part_of(progress, registered, reported))
    log_report(result.report)
    registration = Registration(
        inputs,
        result,
        {role: layout_of(sources.get(role)) for role in ("fixed", "moving", "moving_labels")},
        documents,
        [file.absolute() for file in files],  # The working folder may change before it is saved.
        (image_format, transform_format),
        isinstance(sources.get("moving_points"), Points) and not isinstance(moving_points, Points),
    )
    if output is not None:
        progress("Writing", reported)
        registration.save(output, overwrite=overwrite)
        with suppress(Cancelled):  # too late
            progress("Writing", 1.0)
    return registration


def _more_files(sources: Mapping[str, Any], report: bool) -> list[str]:
    """Those that not every registration writes."""
    names = report_names(sources) if report else []
    labels = sources.get("moving_labels")
    if str(labels).lower().endswith(".seg.nrrd") or dicom_kind(labels):
        names.append(SEGMENTS)
    return names


def _read(
    sources: Mapping[str, Any], start: GivenChain | None, label_names: dict[int, str], report: bool
) -> tuple[Inputs, Layers]:
    if start:
        sources = {**sources, "initial": start.read()}
    if report:
        inputs, layers = read_with_layers(sources)
        require_drawn(*layers.values())
    else:
        inputs = read_inputs(sources, by_name=True)
        layers = {}
    if start and "region" in sources:
        inputs = replace(inputs, as_one_patient=start.as_one_patient)
    return named(inputs, label_names), layers
