"""The jobs that Slicer hands to the worker. torch is imported only by those that need it, when they run."""

from __future__ import annotations

from attgan.job import Inputs, Progress, Result
from attgan.settings import Settings


def register(inputs: Inputs, settings: Settings, progress: Progress) -> Result:
    from attgan import pipeline

    return pipeline.register(inputs, settings, progress)
