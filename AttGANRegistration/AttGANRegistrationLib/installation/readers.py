"""The packages of the engine's file readers that Slicer does not bundle. They are installed on first need."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Iterable

from slicer.i18n import tr as _

from AttGANRegistrationLib.installation import pip_runs

_REQUIREMENTS = {"nibabel": "nibabel>=5.2", "h5py": "h5py>=3.11"}


def missing(names: Iterable[str]) -> list[str]:
    importlib.invalidate_caches()
    return [name for name in names if (spec := importlib.util.find_spec(name)) is None or spec.origin is None]


def require(names: Iterable[str]) -> None:
    if absent := " ".join(missing(names)):
        words = _('reading these files needs {names}; download with slicer.util.pip_install("{names}")')
        raise RuntimeError(words.format(names=absent))


def install(names: Iterable[str]) -> None:
    with pip_runs.guarded():
        pip_runs.pip_install([_REQUIREMENTS[name] for name in names])
