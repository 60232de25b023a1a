"""`attgan.register_batch`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from attgan.api.arguments import (
    SETTINGS,
    LabelNames,
    PathLike,
    as_label_names,
    as_settings,
    check_flags,
    check_keywords,
    whole_number,
    wrong,
)
from attgan.api.log import log, logging_stages
from attgan.api.registration import check_formats
from attgan.batch.cluster import ClusterRunner
from attgan.batch.folder import BatchFolder
from attgan.batch.local import LocalRunner
from attgan.batch.plan import atlas_side, members_of
from attgan.batch.run import Batch, Runner
from attgan.batch.tables import Cohort
from attgan.batch.task import Request
from attgan.errors import InputError
from attgan.io.input_file import as_path
from attgan.io.inputs import read_input
from attgan.io.subject_folder import find_subjects
from attgan.io.tables.pairs import ListedPair, read_batch_pairs
from attgan.job import Progress
from attgan.settings import Settings
from attgan.system.atomic import real_path
from attgan.workflows import TOLERANCES, reporting_from


@dataclass(frozen=True, eq=False)
class BatchRegistration:
    """The result of `attgan.register_batch`."""

    batch: Batch
    passed_over: list[str]
    """What a folder of scans holds besides subjects."""

    @property
    def pairs(self) -> list[dict[str, Any]]:
        """Worst first, each with its `id`, `status`, `reasons`, and the `folder` of its results or None."""
        return [
            {
                "id": one.member.name,
                "status": one.status,
                "reasons": one.reasons,
                "folder": self.batch.folder.path / one.member.folder if one.member.report else None,
            }
            for one in self.batch.cohort.standings()
        ]


def register_batch(
    pairs: PathLike,
    output: PathLike,
    *,
    atlas: PathLike | None = None,
    atlas_labels: PathLike | None = None,
    atlas_points: PathLike | None = None,
    atlas_mask: PathLike | None = None,
    atlas_ignore: PathLike | None = None,
    label_names: LabelNames | None = None,
    log_jacobians: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    settings: Settings | None = None,
    report: bool = False,
    reviewer: str = "",
    comment: str = "",
    identifiers: bool = False,
    overwrite: bool = False,
    image_format: str = "nrrd",
    transform_format: str = "nrrd",
    progress: Progress | None = None,
    say: Callable[[str], None] = log.info,
    **options: Any,
) -> BatchRegistration:
    """Register a table of pairs, or an atlas to a folder of scans, as `attgan batch` does. Call it again to resume.

    Every input is a path. The arguments that are not listed here are those of `register`.

    Args:
        pairs: A table with the columns id, fixed and moving. With `atlas`, also a folder of scans.
        output: The folder for the results.
        atlas: An image to register to each scan. Its labels, points, mask and ignored voxels follow.
        log_jacobians: Also write each subject's log Jacobians on the atlas's grid, with and without the affine part.
        jobs: Pairs at a time. The default is what cores and memory allow.
        scheduler: The address of a Dask scheduler, whose cluster does the work.
        overwrite: Take over a folder from the batch of another table.
        say: Told how many pairs are up to date, and where the others will run.

    Returns:
        The pairs, worst first. One that fails stops no other, and has the status "failed".

    Raises:
        InputError: For an argument that cannot be used.
    """
    check_keywords(register_batch, options, (*SETTINGS, *TOLERANCES))
    check_flags(log_jacobians=log_jacobians, report=report, overwrite=overwrite)
    check_formats(image_format, transform_format)
    check_place(jobs, scheduler)
    settings = portable(as_settings(settings, options))
    reporting = reporting_from(options, reviewer, comment, identifiers, report=report)
    source = as_path("pairs", pairs)
    folder = as_path("output", output)
    # The atlas moves, so that each subject's results lie on its own grid.
    given = {"": atlas, "_labels": atlas_labels, "_points": atlas_points, "_mask": atlas_mask, "_ignore": atlas_ignore}
    files = {f"moving{kind}": as_path(f"atlas{kind}", path) for kind, path in given.items() if path is not None}
    listed, passed_over = _pairs(source, files, folder)
    side = "moving" if files else atlas_side(listed)
    if log_jacobians and not side:
        raise InputError(
            "--log-jacobians needs an atlas: one image that is fixed in every pair, or moving in every one"
        )
    formats = image_format, transform_format
    request = Request(settings, report, *formats, side if log_jacobians else "", reporting, side if files else "")
    cohort = Cohort(members_of(listed, request), side, as_label_names(label_names))
    batch = Batch(cohort, request, BatchFolder(real_path(folder)), source)
    run_batch(batch, jobs, scheduler, overwrite, say, logging_stages(progress))
    return BatchRegistration(batch, passed_over)


def check_place(jobs: object, scheduler: object) -> None:
    if jobs is not None and whole_number("jobs", jobs) < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}")
    if scheduler == "":
        raise InputError("--scheduler needs an address, such as tcp://head-node:8786")
    if scheduler is not None and not isinstance(scheduler, str):
        raise wrong("scheduler", "an address", scheduler)
    if jobs and scheduler:
        raise InputError("a cluster decides how many pairs run at a time, so give jobs or scheduler, not both")


def portable(settings: Settings) -> Settings:
    """Checked, and fit for a cluster's workers, which start in other folders."""
    settings.check_recipe()
    return replace(settings, model=str(Path(settings.model).absolute())) if settings.model else settings


def run_batch(
    batch: Batch, jobs: int | None, scheduler: str | None, overwrite: bool, say: Callable[[str], None], tell: Progress
) -> None:
    runner: Runner = ClusterRunner(scheduler) if scheduler else LocalRunner(jobs)
    with closing(runner):
        batch.run(runner, overwrite, say, tell)


def _pairs(source: Path, atlas: dict[str, Path], output: Path) -> tuple[list[ListedPair], list[str]]:
    """With the names of what a folder holds besides subjects."""
    if "moving" not in atlas and (atlas or source.is_dir()):
        raise InputError(f"{'the labels, points and masks of an atlas need' if atlas else 'a folder needs'} --atlas")
    for role, path in atlas.items():
        read_input(role, path)
    if source.is_dir():
        pairs, passed_over = find_subjects(source, [*atlas.values(), output])
    else:
        pairs = read_batch_pairs(source, bool(atlas))
        passed_over = []
    return [replace(pair, files=pair.files | atlas) for pair in pairs], passed_over
