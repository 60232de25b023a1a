"""The folder of files that the registration of a cine leaves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from attgan.heart.analysis import Analysis
from attgan.images.cine import Motion
from attgan.io.images.stack_writing import check_stack_format, stack_for_file, write_stack
from attgan.io.images.stacks import Stack
from attgan.io.results.folder import check_output_folder
from attgan.io.results.pair import Writers, write_content, write_folder
from attgan.io.results.stored_reports import REPORT, SUBFOLDERS
from attgan.io.transforms.fields import write_frame_field

SUFFIXES = {"nrrd": "seq.nrrd", "nii.gz": "nii.gz"}


def check_sequence_folder(
    folder: Path,
    cine: Stack,
    layers: int,
    image_format: str,
    overwrite: bool,
    extras: Iterable[str],
    sources: list[Path],
) -> None:
    """Refuse, before the work starts, a folder or a format that could not take the results."""
    images = [f"{stem}.{SUFFIXES[image_format]}" for stem in ("corrected", "jacobian", *_label_stems(layers))]
    check_stack_format(cine, cine.grid, folder / images[0])
    fields = [name for frame in range(len(cine.frames)) for name in _field_names(frame)]
    check_output_folder(folder, overwrite, sources, [*images, *extras, *fields])


def write_sequence_results(
    folder: Path,
    cine: Stack,
    motion: Motion,
    analysis: Analysis,
    image_format: str,
    overwrite: bool,
    extras: Mapping[str, bytes],
    sources: list[Path],
) -> None:
    """By the rules of `write_results`. Every sequence gets the frame axis of `cine`."""
    writers: Writers = {}
    for frame, transform in enumerate(motion.transforms):
        for name, mapping in zip(_field_names(frame), (transform.forward, transform.inverse), strict=True):
            writers[name] = partial(write_frame_field, mapping, cine.grid)
    layers = [np.stack([one.array for one in layer]) for layer in zip(*analysis.outlines, strict=True)]
    images = {"corrected": analysis.corrected.frames, "jacobian": analysis.jacobians.frames}
    for stem, frames in (images | dict(zip(_label_stems(len(layers)), layers, strict=True))).items():
        notes = {key: text for key, text in cine.notes.items() if key == "axis 3 index type"}
        notes["DataNodeClassName"] = "vtkMRMLScalarVolumeNode" if stem in images else "vtkMRMLLabelMapVolumeNode"
        resampling = {"corrected": ("linear", None), "jacobian": ("linear", 1)}.get(stem, ("nearest", 0))
        stack = replace(cine, frames=frames, notes=notes)
        writers[f"{stem}.{SUFFIXES[image_format]}"] = partial(_write_placed, stack, *resampling)
    writers |= {name: partial(write_content, content) for name, content in extras.items()}
    write_folder(folder, writers, REPORT, motion.report | {"heart": analysis.figures}, overwrite, sources)


def _write_placed(stack: Stack, interpolation: str, fill: float | None, path: Path) -> None:
    write_stack(stack_for_file(stack, path, interpolation, fill), path)


def _field_names(frame: int) -> list[str]:
    return [f"{subfolder}/{frame:03}.nrrd" for subfolder in SUBFOLDERS]


def _label_stems(layers: int) -> list[str]:
    """Structures that overlap need a sequence for each layer."""
    return [f"labels-{layer + 1}" if layer else "labels" for layer in range(layers)]
