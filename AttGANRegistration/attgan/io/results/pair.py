"""The folder of files that a registration or an inspection leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from attgan import geometry
from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.inspection.subject import Inspection
from attgan.io.images.itk_writing import split_note, write_affine, write_field, write_image
from attgan.io.images.segments import Segmentation, without_old_flags
from attgan.io.images.shear import volume_for_file
from attgan.io.images.stack_writing import write_stack
from attgan.io.images.stacks import Stack
from attgan.io.points.markups import write_markups
from attgan.io.results.folder import IMAGE_FORMATS, TRANSFORM_FORMATS, attention_name, check_folder, files_to_replace
from attgan.io.results.publishing import publish, write_report
from attgan.io.results.stored_reports import AFFINE, CHECKSUMS, FRAMES, INSPECTION, POINTS, REPORT, SPLIT, checksum_of
from attgan.io.transforms.fields import stored_grid
from attgan.job import Inputs, Result
from attgan.system.atomic import staging_folder
from attgan.transforms.apply import pull_frames
from attgan.transforms.chain import Chain, Warp
from attgan.transforms.frames_of_reference import Frames, frame_key

PAGE = "report.html"
SEGMENTS = "labels.seg.nrrd"
MAPS = ("jacobian.nrrd", "folds.nrrd", "inverse_error.nrrd", "likely_error.nrrd")
Writers = dict[str, Callable[[Path], None]]


def write_results(
    folder: str | Path,
    inputs: Inputs,
    result: Result,
    *,
    overwrite: bool = False,
    image_format: str = "nrrd",
    transform_format: str = "nrrd",
    extras: Mapping[str, Volume | bytes] | None = None,
    sources: Iterable[str | Path] = (),
) -> None:
    """Write every result, or raise and leave the folder as it was.

    The transform is stored as ITK does: displacements in LPS millimetres, from the fixed image to the moving one. The
    saved report gains the list `files` and their checksums, by which a later run knows what it may remove.

    Args:
        folder: Made if it is not there.
        inputs: What was registered. The files of its volumes are never replaced.
        result: What `attgan.pipeline.register` returned.
        overwrite: Replace earlier results. One that was changed since is kept under another name.
        image_format: "nrrd" or "nii.gz".
        transform_format: "nrrd", "nii.gz" or "h5".
        extras: More files, by name.
        sources: The files of other inputs, such as points or a start, which are never replaced either.
    """
    for chosen, known in ((image_format, IMAGE_FORMATS), (transform_format, TRANSFORM_FORMATS)):
        if chosen not in known:
            raise InputError(f"the output format {chosen!r} is not one of {', '.join(known)}")
    may_be_coarse = transform_format == "nrrd" or result.short_of_memory  # no other header can name the image's grid
    writers: Writers = {
        f"transform.{transform_format}": _field_writer(result.transform.forward, inputs.fixed.grid, may_be_coarse),
        f"inverse.{transform_format}": _field_writer(result.transform.inverse, inputs.moving.grid, may_be_coarse),
        AFFINE: partial(write_affine, result.transform.forward.linear),
        f"warped.{image_format}": partial(_write_placed, result.warped),
        f"jacobian.{image_format}": partial(_write_placed, result.jacobian, fill=1),
    }
    if result.likely_error is not None:
        writers[f"likely_error.{image_format}"] = partial(
            _write_placed, result.likely_error, interpolation="nearest", fill=0
        )
    if result.labels is not None:
        writers[f"labels.{image_format}"] = partial(_write_placed, result.labels, interpolation="nearest", fill=0)
    if isinstance(inputs.moving_labels, Segmentation) and (segments := inputs.moving_labels.stack):
        writers[SEGMENTS] = partial(_write_carried, segments, result.transform.forward, inputs.fixed.grid)
    if result.points is not None:
        writers[POINTS] = partial(write_markups, result.points)
    for scale, attention in result.attention.items():
        writers[attention_name(scale, image_format)] = partial(write_content, attention)
    writers |= {name: partial(write_content, content) for name, content in (extras or {}).items()}
    volumes = [volume.name for volume in vars(inputs).values() if isinstance(volume, Volume)]
    frames = frames_of(inputs)
    report = result.report | ({FRAMES: frames._asdict()} if any(frames) else {})
    if split := split_note(stored_grid(result.transform.inverse, inputs.moving.grid), inputs.moving.grid):
        report |= {SPLIT: split}  # not every format's header can hold it
    write_folder(Path(folder), writers, REPORT, report, overwrite, [*volumes, *sources])


def frames_of(inputs: Inputs) -> Frames:
    return Frames(frame_key(inputs.fixed.frame_of_reference), frame_key(inputs.moving.frame_of_reference))


def _field_writer(mapping: geometry.Mapping, image: Grid, may_be_coarse: bool) -> Callable[[Path], None]:
    grid = stored_grid(mapping, image)
    if not may_be_coarse and image.is_finer_than(grid):
        grid = image
    return partial(write_field, mapping, grid, made_for=None if grid is image else image)


def _write_placed(volume: Volume, path: Path, interpolation: str = "linear", fill: float | None = None) -> None:
    write_image(volume_for_file(volume, path, interpolation, fill), path)


def carried_segments(segments: Stack, forward: geometry.Mapping, grid: Grid) -> Stack:
    chain = Chain((Warp(forward, forward.field.grid) if forward.field else forward.linear,))
    frames = pull_frames(segments.frames, segments.volume(), grid, chain, "nearest", 0)
    carried = replace(without_old_flags(segments), frames=frames, grid=grid)
    return replace(carried, name="", frame_of_reference="", patient_id="", notices=())


def _write_carried(segments: Stack, forward: geometry.Mapping, grid: Grid, path: Path) -> None:
    write_stack(carried_segments(segments, forward, grid), path)


def check_inspection_folder(folder: Path, overwrite: bool, inputs: Iterable[str | Path]) -> None:
    check_folder(folder, [PAGE, *MAPS], overwrite, inputs, INSPECTION)


def write_inspection(
    folder: Path, inspection: Inspection, extras: Mapping[str, bytes], overwrite: bool, sources: Iterable[str | Path]
) -> None:
    """The maps, `extras` by file name, and the figures, by the same rules as a registration's results."""
    volumes = inspection.jacobian, inspection.folds, inspection.inverse_error, inspection.likely_error
    maps = zip(MAPS, volumes, strict=True)
    contents: dict[str, Volume | bytes] = {**{name: volume for name, volume in maps if volume}, **extras}
    writers: Writers = {name: partial(write_content, content) for name, content in contents.items()}
    write_folder(folder, writers, INSPECTION, inspection.figures, overwrite, sources)


def write_folder(
    folder: Path, writers: Writers, name: str, report: Mapping[str, Any], overwrite: bool, sources: Iterable[str | Path]
) -> None:
    with staging_folder(folder) as staging:
        stage_files(staging, writers, name, report)
        publish(staging, name, lambda names: files_to_replace(folder, names, overwrite, sources, name))


def stage_files(staging: Path, writers: Writers, name: str, report: Mapping[str, Any]) -> None:
    """With the report, called `name`, which lists them."""
    pending = {}
    with ThreadPoolExecutor(1) as pool:  # Each file is summed while the next is written.
        for file, write in writers.items():
            (staging / file).parent.mkdir(exist_ok=True)
            write(staging / file)
            pending[file] = pool.submit(checksum_of, staging / file)
    checksums = {file: checksum.result() for file, checksum in pending.items()}
    write_report({**report, "files": [*writers, name], CHECKSUMS: checksums}, staging / name)


def write_content(content: Volume | bytes, path: Path) -> None:
    if isinstance(content, Volume):
        _write_placed(content, path, fill=0)
    else:
        path.write_bytes(content)
