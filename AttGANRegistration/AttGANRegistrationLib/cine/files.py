"""Loads a cine from a file as `attgan sequence` reads it. Slicer makes no sequence of a 4D NIfTI."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from slicer.i18n import tr as _

from attgan.images.cine import Cine
from attgan.images.notices import sentences
from AttGANRegistrationLib.cine import file_job
from AttGANRegistrationLib.cine.sequences import Node, add_cine, all_sequences_or_none
from AttGANRegistrationLib.installation import readers
from AttGANRegistrationLib.jobs.run import Task

READERS = ["nibabel"]


def loading(path: str | Path, on_added: Callable[[Node], None]) -> Task:
    """Its result is a new sequence of whole volumes, with a browser."""
    readers.require(READERS)
    job = partial(file_job.read, Path(path).absolute(), _("Reading the cine"))  # the worker has another directory

    def collect(cine: Cine) -> Node:
        with all_sequences_or_none():
            sequence = add_cine(cine, cine.name)
        sequence.SetDescription("\n".join(sentences(_("The cine"), cine)))  # such as that it was resampled
        on_added(sequence)
        return sequence

    return Task(lambda _tick: job, collect)
