"""What the API and a batch share: the options of a report, what is read for it, and the files that it adds."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.inspection.reporting import Reporting
from attgan.inspection.subject import LabelLayer
from attgan.inspection.tolerances import Tolerances
from attgan.io.dicom.patients import read_patient
from attgan.io.images.segments import Segmentation, segment_names
from attgan.io.images.volumes import read_structures
from attgan.io.inputs import read_fixed_labels, read_inputs, with_dicom_structures
from attgan.io.results.pair import PAGE
from attgan.job import SIDES, Inputs, Progress, Result
from attgan.report.csv_text import sheets

Layers = dict[str, tuple[LabelLayer, ...]]
"""By the role of a label map."""
TOLERANCES = {f"tolerance_{declared.name}": declared.name for declared in fields(Tolerances)}
"""The field of `Tolerances` that each option sets."""


def reporting_from(
    options: Mapping[str, Any], reviewer: str, comment: str, identifiers: bool, *, report: bool = True
) -> Reporting:
    """The tolerances are among the `options`. `report` says whether one is made."""
    limits = {name: options[option] for option, name in TOLERANCES.items() if options.get(option) is not None}
    limits = {name: limit.item() if isinstance(limit, np.generic) else limit for name, limit in limits.items()}
    reporting = Reporting(Tolerances(**limits), reviewer, comment, identifiers, tuple(limits))
    if not report and reporting != Reporting():
        raise InputError("tolerances, --reviewer, --comment and --identifiers are for the report, so give --report too")
    return reporting


def report_names(roles: Collection[str]) -> list[str]:
    """Not all tables: a landmarks.csv or summary.csv beside a registration's results may be the user's own."""
    names = [PAGE, "pass_fail.csv"]
    if any(role.endswith("_labels") for role in roles):
        names.append("volume_change.csv")
    return names


def read_with_layers(files: Mapping[str, Any]) -> tuple[Inputs, Layers]:
    """The layers keep the segments' names and their overlap, which the label maps of `Inputs` cannot."""
    files = with_dicom_structures(files)
    inputs = read_inputs({role: path for role, path in files.items() if role != "fixed_labels"})
    layers: Layers = {}
    for role, path in files.items():
        if role == "moving_labels" and inputs.moving_labels and not isinstance(inputs.moving_labels, Segmentation):
            layers[role] = (LabelLayer(inputs.moving_labels),)
        elif role.endswith("_labels"):
            layers[role] = read_structures(path)
    if len(fixed := layers.get("fixed_labels", ())) == 1 and not fixed[0].paired_by_name:
        inputs = replace(inputs, fixed_labels=fixed[0].labels)
    elif fixed:
        with suppress(InputError):  # segments that overlap are scored in the report alone
            inputs = replace(inputs, fixed_labels=read_fixed_labels(files["fixed_labels"], inputs.moving_labels))
    return replace(inputs, label_names=segment_names(inputs.moving_labels, inputs.fixed_labels)), layers


def named(inputs: Inputs, given: dict[int, str]) -> Inputs:
    """A fixed segment's own name holds, then the one that is given, then a moving segment's."""
    return replace(inputs, label_names=inputs.label_names | given | segment_names(inputs.fixed_labels))


def require_drawn(*sides: tuple[LabelLayer, ...]) -> None:
    for layers in sides:
        if not any(layer.labels.array.any() for layer in layers):
            raise InputError(f"{layers[0].labels.name}: the labels are empty: every voxel is 0")


def with_label_names(layers: Layers, names: dict[int, str]) -> Layers:
    """For label maps. Segments keep the names that their file gives them."""
    return {
        role: tuple(layer if layer.names else replace(layer, names=names) for layer in side)
        for role, side in layers.items()
    }


def report_files(
    inputs: Inputs, layers: Layers, files: Mapping[str, Any], result: Result, reporting: Reporting, progress: Progress
) -> dict[str, bytes]:
    """By name. The figures join the result's report, under "inspection"."""
    from attgan.tasks import review_result

    structures = with_label_names(paired(layers), inputs.label_names)
    context: dict[str, object] = {role.replace("labels", "structures"): side for role, side in structures.items()}
    if reporting.identifiers:
        context |= {f"{side}_patient": read_patient(files[side]) for side in SIDES}
    review = review_result(inputs, result, progress, reporting, **context)
    result.report["inspection"] = figures = review.inspection.figures
    wanted = report_names(files)
    return {PAGE: review.page.encode()} | {name: sheet for name, sheet in sheets(figures).items() if name in wanted}


def paired(layers: Layers) -> Layers:
    """Two segmentations are paired by name if they share one. Otherwise values pair them. So does the run's Dice."""
    names = [{name for layer in side for name in layer.names.values()} for side in layers.values()]
    if len(names) < 2 or names[0] & names[1]:
        return layers
    return {role: tuple(replace(layer, paired_by_name=False) for layer in side) for role, side in layers.items()}
