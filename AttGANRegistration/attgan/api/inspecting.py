"""`attgan.inspect`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from attgan.api.arguments import (
    Image,
    LabelNames,
    PathLike,
    PointList,
    as_label_names,
    as_sources,
    check_flags,
    check_keywords,
    files_among,
)
from attgan.api.chains import GivenChain, Transforms
from attgan.api.log import log, logging_stages
from attgan.api.subject import read_subject
from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.images.resample import same_grid
from attgan.inspection import measure
from attgan.inspection.figures import Figures
from attgan.inspection.mending import mend
from attgan.inspection.subject import Inspection, Subject
from attgan.io.images import itk_writing
from attgan.io.input_file import as_path
from attgan.io.results import pair
from attgan.io.results.folder import check_output_file, require_suffix, staged_file
from attgan.job import Progress
from attgan.report.csv_text import sheets
from attgan.workflows import TOLERANCES, reporting_from


def inspect(
    transform: Transforms,
    *,
    invert: bool | int | Sequence[int] = False,
    fixed: Image = None,
    reference: Image = None,
    moving: Image = None,
    inverse: Transforms = None,
    fixed_labels: Image = None,
    moving_labels: Image = None,
    label_names: LabelNames | None = None,
    fixed_points: PointList = None,
    moving_points: PointList = None,
    fixed_mask: Image = None,
    moving_mask: Image = None,
    fixed_ignore: Image = None,
    moving_ignore: Image = None,
    reviewer: str = "",
    comment: str = "",
    identifiers: bool = False,
    output: PathLike | None = None,
    repair: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **tolerances: float,
) -> Figures:
    """Judge a transform from any tool: its folds, volume change and inverse error, and how well it aligns.

    A result stands for its transform and inverse, as its folder does, and gives the same figures. To judge the match,
    give the images, labels or points too, in any form that `register` takes; and the masks, if the run had any.

    Args:
        transform: From fixed points to moving points, as `apply` takes it.
        invert: True judges the inverse. Numbers, counted from 1, invert only those transforms of the list.
        fixed: The fixed image. Its grid and its anatomy are what is measured; the default is the field's whole grid.
        reference: Another name for `fixed`.
        moving: The moving image, to judge the match.
        inverse: A stored inverse of the whole transform, to check it too.
        fixed_labels: A label map or .seg.nrrd on the fixed image.
        moving_labels: The same structures on the moving image.
        label_names: Names for the labels' values: a dictionary, or a CSV table with the columns label and name.
        fixed_points: Points on the fixed image: a path, or an array of RAS millimetres shaped [count, 3].
        moving_points: The same points on the moving image, paired by row.
        fixed_mask: Judge only the fixed image's voxels that lie on this mask. Folds count everywhere.
        moving_mask: The same, for the moving image.
        fixed_ignore: Do not judge the fixed image's voxels that lie on this mask.
        moving_ignore: The same, for the moving image.
        reviewer: Who reviews the result.
        comment: The reviewer's comment.
        identifiers: Name the files, and the patient of a DICOM input.
        output: A folder to write a report, tables and maps to.
        repair: A file to write a fold-free copy to, as a displacement field.
        overwrite: Replace an earlier inspection or repaired copy.
        progress: Called with a stage's name and the share that is done, from 0 to 1. It may raise `Cancelled`.
        **tolerances: The limits for pass or fail, such as `tolerance_dice=0.7`. Distances are in millimetres.

    Returns:
        The dictionary that `attgan inspect --json` prints. A key ends in its unit, and places are RAS millimetres on
        the fixed image. A Jacobian above 1 means larger in the moving image.

    Raises:
        InputError: For an argument that cannot be used.
    """
    check_keywords(inspect, tolerances, TOLERANCES)
    check_flags(overwrite=overwrite)
    progress = logging_stages(progress)
    reporting = reporting_from(tolerances, reviewer, comment, identifiers)
    given = GivenChain.of("transform", transform, invert)
    stored_inverse = None if inverse is None else GivenChain.of("inverse", inverse)
    if fixed is not None and reference is not None:
        raise InputError("fixed and reference are two names for the fixed image; give one of them")
    sources = as_sources(
        {
            "fixed": fixed,
            "reference": reference,
            "moving": moving,
            "fixed_labels": fixed_labels,
            "moving_labels": moving_labels,
            "fixed_points": fixed_points,
            "moving_points": moving_points,
            "fixed_mask": fixed_mask,
            "moving_mask": moving_mask,
            "fixed_ignore": fixed_ignore,
            "moving_ignore": moving_ignore,
        }
    )
    if "reference" in sources:
        sources["fixed"] = sources.pop("reference")
    names = as_label_names(label_names)
    files = files_among(*given.files, *sources.values(), label_names, *(stored_inverse.files if stored_inverse else ()))
    folder = None if output is None else as_path("output", output)
    copy = None if repair is None else as_path("repair", repair)
    _check_outputs(folder, copy, overwrite, files)

    tick = partial(progress, "Reading")
    subject = read_subject(
        given, stored_inverse, sources, names, tick, identifiers=identifiers, needs_grid=bool(folder)
    )
    if copy and not subject.forward.field:
        raise InputError(f"{subject.name} is linear, so it has no folds to repair")
    inspection = measure.inspect(subject, progress, reporting=reporting)
    with ExitStack() as pending:
        if copy and subject.forward.field:
            mended = mend(subject.forward, progress)
            inspection.figures["repair"] = mended.figures
            # It appears only if the folder does.
            staged = pending.enter_context(staged_file(copy, overwrite))
            itk_writing.write_field(mended.forward, subject.forward.field.grid, staged, _image_of_the_field(subject))
        if folder:
            pair.write_inspection(folder, inspection, _documents(subject, inspection), overwrite, files)
    log.info("Verdict: %s", inspection.figures["verdict"]["headline"])
    return inspection.figures


def _image_of_the_field(subject: Subject) -> Grid | None:
    """The subject's grid, if the field lies on every nth voxel of it."""
    image, field = subject.grid, subject.forward.field
    if image and field and image.is_finer_than(field.grid):
        return image if same_grid(image.every(image.strides_of(field.grid)), field.grid) else None
    return None


def _check_outputs(folder: Path | None, copy: Path | None, overwrite: bool, inputs: list[Path]) -> None:
    if folder:
        pair.check_inspection_folder(folder, overwrite, inputs)
    if copy:
        require_suffix(copy, itk_writing.FIELD_SUFFIXES, "a displacement field")
        check_output_file(copy, overwrite, inputs)
        if folder and copy.resolve() in [(folder / name).resolve() for name in ("", *pair.MAPS)]:
            raise InputError(f"{copy}: the inspection itself needs this name; choose another for the repaired copy")


def _documents(subject: Subject, inspection: Inspection) -> dict[str, bytes]:
    from attgan.report.page import html_page

    return {pair.PAGE: html_page(subject, inspection).encode(), **sheets(inspection.figures)}
