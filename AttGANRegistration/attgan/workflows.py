"""What `register` and `batch` read for a report, and the files that it adds to their results."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from attgan.errors import InputError
from attgan.inspection.reporting import Reporting
from attgan.inspection.subject import LabelLayer
from attgan.io.dicom.patients import read_patient
from attgan.io.images.volumes import read_structures
from attgan.io.inputs import read_fixed_labels, read_inputs
from attgan.io.results.pair import PAGE
from attgan.job import SIDES, Inputs, Progress, Result
from attgan.report.csv_text import sheets

Layers = dict[str, tuple[LabelLayer, ...]]
"""By the role of a label map."""
_PASS_FAIL, _VOLUME_CHANGE = "pass_fail.csv", "volume_change.csv"


def report_names(roles: Collection[str]) -> list[str]:
    """Not all tables: a landmarks.csv or summary.csv beside a registration's results may be the user's own."""
    return [PAGE, _PASS_FAIL] + [_VOLUME_CHANGE] * any(role.endswith("_labels") for role in roles)


def read_with_layers(files: Mapping[str, Path], later_starts: Sequence[Path] = ()) -> tuple[Inputs, Layers]:
    """The layers keep the segments' names and their overlap, which the label maps of `Inputs` cannot."""
    inputs = read_inputs({role: path for role, path in files.items() if role != "fixed_labels"}, later_starts)
    layers = {role: read_structures(path) for role, path in files.items() if role.endswith("_labels")}
    if len(fixed := layers.get("fixed_labels", ())) == 1 and not fixed[0].paired_by_name:
        inputs = replace(inputs, fixed_labels=fixed[0].labels)
    elif fixed:
        with suppress(InputError):  # segments that overlap are scored in the report alone
            inputs = replace(inputs, fixed_labels=read_fixed_labels(files["fixed_labels"], inputs.moving_labels))
    return inputs, layers


def report_files(
    inputs: Inputs, layers: Layers, files: Mapping[str, Path], result: Result, reporting: Reporting, progress: Progress
) -> dict[str, bytes]:
    """By name. The figures join the result's report, under "inspection"."""
    from attgan.tasks import review_result

    context: dict[str, object] = {role.replace("labels", "structures"): it for role, it in _paired(layers).items()}
    if reporting.identifiers:
        context |= {f"{side}_patient": read_patient(files[side]) for side in SIDES}
    review = review_result(inputs, result, progress, reporting, **context)
    result.report["inspection"] = figures = review.inspection.figures
    wanted = report_names(files)
    return {PAGE: review.page.encode()} | {name: sheet for name, sheet in sheets(figures).items() if name in wanted}


def _paired(layers: Layers) -> Layers:
    """Two segmentations are paired by name if they share one. Otherwise values pair them. So does the run's Dice."""
    names = [{name for layer in side for name in layer.names.values()} for side in layers.values()]
    if len(names) < 2 or names[0] & names[1]:
        return layers
    return {role: tuple(replace(layer, paired_by_name=False) for layer in side) for role, side in layers.items()}
