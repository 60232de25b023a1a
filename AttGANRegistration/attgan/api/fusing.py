"""`attgan.fuse`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from attgan.api.arguments import (
    SETTINGS,
    Image,
    LabelNames,
    PathLike,
    as_label_names,
    as_settings,
    as_sources,
    check_flags,
    check_keywords,
    files_among,
    wrong,
)
from attgan.api.log import logging_stages
from attgan.fusion import Atlas, fuse_atlases
from attgan.geometry import Volume
from attgan.io.images.stacks import Source, Stack
from attgan.io.images.volumes import read_mask, read_structures, read_volume
from attgan.io.in_memory.conversion import as_foreign, as_source, layout_of
from attgan.io.input_file import as_path
from attgan.io.inputs import with_dicom_structures
from attgan.io.results.folder import check_folder
from attgan.io.results.pair import Writers, write_content, write_folder
from attgan.io.results.stored_reports import FUSION
from attgan.job import Progress
from attgan.report.csv_text import csv_bytes
from attgan.report.fusion import FusionReport, volume_table
from attgan.settings import Settings

_FILES = ["labels.nrrd", "agreement.nrrd", "volumes.csv"]


@dataclass(frozen=True, eq=False)
class Fusion:
    """The result of `attgan.fuse`. Its images have the target's grid and type. A path gives a `Volume`."""

    labels: Image
    agreement: Image
    """The share of the atlases that give each voxel its label, from 0 to 1."""
    report: FusionReport
    """What fusion.json holds: the verdict, each atlas's own, and each structure's name and volume."""


def fuse(
    target: Image,
    atlases: Sequence[tuple[Image, Image]],
    *,
    target_mask: Image = None,
    label_names: LabelNames | None = None,
    settings: Settings | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Fusion:
    """Label a scan from several atlases. Each is registered to it, and counts most where it looks most like it.

    Args:
        target: The scan to label, as `register` takes an image.
        atlases: A list of pairs: an image and its labels. Label maps are paired by value, and segments by name.
        target_mask: Register only the target's voxels that lie on this mask.
        label_names: Names for the labels' values, as `register` takes them.
        settings: All settings at once, in place of keywords.
        output: A folder for labels.nrrd, agreement.nrrd and volumes.csv. It is checked before the work begins.
        overwrite: Replace earlier results there.
        progress: Called with a stage's name and the share that is done, from 0 to 1. It may raise `Cancelled`.
        **options: Any setting in `help(attgan.Settings)`.

    Raises:
        InputError: For an argument that cannot be used.
    """
    check_keywords(fuse, options, SETTINGS)
    check_flags(overwrite=overwrite)
    progress = logging_stages(progress)
    settings = as_settings(settings, options)
    if not isinstance(atlases, list | tuple) or not all(
        isinstance(it, list | tuple) and len(it) == 2 for it in atlases
    ):
        raise wrong("atlases", "a list of pairs, each of an image and its labels", atlases)
    source = as_source(target, "target")
    mask = as_sources({"target_mask": target_mask}).get("target_mask")
    pairs = [
        (as_source(image, f"atlas {number}"), as_source(labels, f"the labels of atlas {number}"))
        for number, (image, labels) in enumerate(atlases, 1)
    ]
    names = as_label_names(label_names)
    files = files_among(source, mask, label_names, *(part for pair in pairs for part in pair))
    folder = None if output is None else as_path("output", output)
    if folder:
        check_folder(folder, _FILES, overwrite, files, FUSION)

    progress("Reading", 0)
    image = read_volume(source)
    masked = mask and read_mask(with_dicom_structures({"fixed": source, "fixed_mask": mask})["fixed_mask"])
    fused = fuse_atlases(image, masked, [_atlas(*pair) for pair in pairs], names, settings, progress)
    if folder:
        progress("Writing", 1)
        contents: list[Volume | bytes] = [fused.labels, fused.agreement, csv_bytes(volume_table(fused.report))]
        writers: Writers = {name: partial(write_content, it) for name, it in zip(_FILES, contents, strict=True)}
        write_folder(folder, writers, FUSION, fused.report, overwrite, files)
    like = layout_of(source)
    labels, agreement = (
        as_foreign(Stack.of(it), like, [like]) if like else it for it in (fused.labels, fused.agreement)
    )
    return Fusion(labels, agreement, fused.report)


def _atlas(image: Source, labels: Source) -> Atlas:
    drawn = with_dicom_structures({"moving": image, "moving_labels": labels})["moving_labels"]
    return Atlas(read_volume(image), read_structures(drawn))
