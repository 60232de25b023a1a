"""Loads a cine from a file as `attgan sequence` reads it. Slicer makes no sequence of a 4D NIfTI."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path

from slicer.i18n import tr as _

from attgan.images.cine import Cine
from attgan.images.notices import sentences
from AttGANRegistrationLib.cine import file_job
from AttGANRegistrationLib.cine.sequences import Node, add_cine, all_sequences_or_none
from AttGANRegistrationLib.installation import pip_runs
from AttGANRegistrationLib.jobs.run import Task

_READER = "nibabel>=5.2"  # the one package of the engine's readers that Slicer does not bundle


def has_reader() -> bool:
    importlib.invalidate_caches()
    spec = importlib.util.find_spec("nibabel")
    return spec is not None and spec.origin is not None


def install_reader() -> None:
    with pip_runs.guarded():
        pip_runs.pip_install([_READER])


def loading(path: str | Path, on_added: Callable[[Node], None]) -> Task:
    """Its result is a new sequence of whole volumes, with a browser."""
    if not has_reader():
        raise RuntimeError(_('reading a cine file needs nibabel; slicer.util.pip_install("nibabel") downloads it'))
    job = partial(file_job.read, Path(path).absolute(), _("Reading the cine"))  # the worker has another directory

    def collect(cine: Cine) -> Node:
        with all_sequences_or_none():
            sequence = add_cine(cine, cine.name)
        sequence.SetDescription("\n".join(sentences(_("The cine"), cine)))  # such as that it was resampled
        on_added(sequence)
        return sequence

    return Task(lambda _tick: job, collect)
