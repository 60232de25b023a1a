"""The worker's part of loading a cine file. There is no `slicer` to import in that process."""

from __future__ import annotations

import importlib
from dataclasses import replace
from pathlib import Path

from attgan.images.cine import Cine
from attgan.job import Progress


def read(path: Path, stage: str, progress: Progress) -> Cine:
    progress(stage, 0.0)
    importlib.invalidate_caches()  # nibabel may be younger than this process
    from attgan import io

    return replace(io.read_cine(path), name=io.image_stem(path))
