"""A job that is done only for what it leaves behind: torch imported, the device ready and the kernels compiled."""

from __future__ import annotations

from attgan.example import read_example
from attgan.job import Progress
from attgan.settings import Settings
from attgan.worker import packing


def rehearse(device: str, progress: Progress) -> None:
    """Real scans take the path that most users' will, so no list of kernels has to be kept up."""
    packing.register(read_example(), Settings.from_preset(device=device, effort=0.1), {}, progress)
