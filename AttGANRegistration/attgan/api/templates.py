"""`attgan.template`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from attgan.api import TEMPLATE_ROUNDS
from attgan.api.arguments import SETTINGS, PathLike, as_settings, check_flags, check_keywords, whole_number
from attgan.api.batches import check_place, portable, run_batch
from attgan.api.log import log, logging_stages
from attgan.batch.run import Batch
from attgan.batch.template import IMAGE, SCANS, TemplateJob, TemplateReport
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io.images.volumes import read_volume
from attgan.io.input_file import as_path
from attgan.io.subject_folder import find_subjects
from attgan.job import Progress
from attgan.settings import Settings
from attgan.system.atomic import real_path

_MOST_BIAS = 0.5  # voxels
_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Template:
    """The result of `attgan.template`."""

    image: Volume
    report: TemplateReport
    """What template.json holds: the mean displacement, and each scan's status."""


def template(
    folder: PathLike,
    output: PathLike,
    *,
    rounds: int = TEMPLATE_ROUNDS,
    jobs: int | None = None,
    scheduler: str | None = None,
    settings: Settings | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Template:
    """Build the average of a folder of scans, in their mean shape and position. Call it again to resume.

    Args:
        folder: Images or DICOM subfolders of one contrast. Files named ID_mask and ID_ignore belong to the scan ID.
        output: The folder for template.nrrd, and for each scan's registration to it.
        rounds: How often each scan is registered, after a linear round.
        jobs: As for `register_batch`.
        scheduler: As for `register_batch`.
        settings: All settings at once, in place of keywords.
        overwrite: Replace the template of other scans or settings.
        progress: Called with a stage's name and the share that is done, from 0 to 1. It may raise `Cancelled`.
        **options: Any setting in `help(attgan.Settings)`.

    Raises:
        InputError: For an argument that cannot be used, or a scan that cannot be registered.
    """
    check_keywords(template, options, SETTINGS)
    check_flags(overwrite=overwrite)
    check_place(jobs, scheduler)
    if whole_number("rounds", rounds) < 1:
        raise InputError(f"--rounds must be 1 or more, not {rounds}")
    settings = portable(as_settings(settings, options))
    source = as_path("folder", folder)
    results = real_path(as_path("output", output))
    if source.resolve() in (results, results / SCANS):
        raise InputError(f"{output}: the results would lie among the scans; choose another output folder")
    found, passed_over = find_subjects(source, [results])
    if len(found) < 2:
        raise InputError(f"{folder}: a template needs at least two scans, and this holds only {found[0].name}")
    if passed_over:
        log.warning("Not taken as scans: %s", _listed(passed_over))
    scans = []
    for scan in found:
        files = {role.replace("fixed", "moving"): path for role, path in scan.files.items() if role != "fixed_labels"}
        scans.append(replace(scan, files=files))

    def run_round(batch: Batch, tell: Progress) -> None:
        run_batch(batch, jobs, scheduler, overwrite, log.info, tell)

    report = TemplateJob(scans, settings, int(rounds), source, results, run_round).run(
        overwrite, logging_stages(progress)
    )
    if report["mean_displacement_voxels"] > _MOST_BIAS:
        log.warning("The template is still over half a voxel from the scans' mean shape; give more --rounds.")
    if doubtful := [name for name, status in report["scans"].items() if status != "ok"]:
        log.warning("These scans are part of the average, and need a look: %s", _listed(doubtful))
    return Template(read_volume(results / IMAGE), report)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
