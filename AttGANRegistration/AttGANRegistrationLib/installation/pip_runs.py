"""Running pip in Slicer's Python so that it cannot change Slicer's own packages, and says why when it fails."""

from __future__ import annotations

import importlib.metadata
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import CalledProcessError

import qt
import slicer
from slicer.i18n import tr as _

from AttGANRegistrationLib.installation.packages import BUNDLED


@contextmanager
def guarded() -> Iterator[None]:
    """Pins Slicer's packages for every pip that starts inside, and turns its failure into a RuntimeError.

    The options travel in the environment, because the PyTorch extension takes none to pass on.
    """
    with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath, ignore_cleanup_errors=True) as folder:
        pins = Path(folder, "constraints.txt").absolute()
        log = Path(folder, "pip.log").absolute()
        bundled = (package for name in BUNDLED for package in importlib.metadata.distributions(name=name))
        pins.write_text("\n".join(f"{package.name}=={package.version}" for package in bundled))
        log.touch()
        constraints = f"{os.environ.get('PIP_CONSTRAINT', '')} {pins.as_uri()}"  # pip splits this at spaces
        try:
            # Without pip's cache, where one damaged download would fail every later attempt.
            with _environment(
                PIP_CONSTRAINT=constraints, PIP_ONLY_BINARY=":all:", PIP_LOG=str(log), PIP_NO_CACHE_DIR="1"
            ):
                yield
        except CalledProcessError as error:
            raise RuntimeError(_why_it_failed(log.read_text("utf-8", "replace"))) from error


def pip_install(arguments: list[str]) -> None:
    """Returns when pip has ended. Slicer 5.12 stays usable meanwhile; 5.10 redraws only when pip prints a line."""
    try:
        from slicer import packaging
    except ImportError:
        slicer.util.pip_install(arguments)
        return
    waiting = qt.QEventLoop()
    packaging.pip_install(arguments, blocking=False, requester="AttGAN Registration", completedCallback=waiting.exit)
    # Under --testing that call blocks after all, and never calls back.
    if packaging.isPipInstallInProgress() and (status := waiting.exec_()):
        raise CalledProcessError(status, "pip")


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _why_it_failed(log: str) -> str:
    errors = re.findall(r"(?m)^\S+ ERROR: (.+)", log)
    if any("No matching distribution" in error for error in errors) and "Could not fetch URL" in log:
        return _("the package server cannot be reached; check the network connection and any proxy")
    if "The user requested (constraint)" in log:
        return _("no release fits the packages that Slicer bundles, which were left as they are ({detail})").format(
            detail=" ".join(errors[:1])
        )
    if errors:
        return _("pip failed: {reason}").format(reason=errors[0])
    return _("pip failed; the Python console has its output")
