"""Installs and repairs the worker's packages. It asks nothing: consent is the caller's business."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection

from slicer.i18n import tr as _

from attgan.worker.checkup import Findings
from AttGANRegistrationLib.installation import checkup, damage, packages, pip_runs, pytorch_extension
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess

logger = logging.getLogger(__name__)


def install(
    worker: WorkerProcess, repair: bool = False, allow_plain_torch: Callable[[str], bool] = lambda _reason: True
) -> Findings:
    """Install what is missing and, with `repair`, replace what is there but does not work. Then try it all.

    If the PyTorch extension fails, `allow_plain_torch` is given the reason, and says whether pip may take over.
    Returns what `checkup.check` found. Raises RuntimeError, with the reason, if a package still does not work.
    """
    if worker.busy:
        raise RuntimeError(_("another job is still running"))
    missing = packages.missing()
    broken = [name for name in checkup.check(worker)["broken"] if name not in missing] if repair else []
    if missing or broken:
        worker.stop()  # on Windows, files that it has loaded cannot be replaced
        worker.reserve(lambda _event: None)  # so that no job starts on half of a package
        try:
            _fetch(missing, broken, allow_plain_torch)
        finally:
            worker.release()
    findings = checkup.check(worker)
    for name, reason in findings["broken"].items():
        raise RuntimeError(_("{package} is installed but does not work: {reason}").format(package=name, reason=reason))
    return findings


def _fetch(missing: Collection[str], broken: Collection[str], allow_plain_torch: Callable[[str], bool]) -> None:
    wanted = {name: it for name, it in packages.requirements().items() if name in missing or name in broken}
    if "torch" in wanted and pytorch_extension.is_used():
        try:
            _fetch_torch_through_extension(wanted["torch"], "torch" in broken)
            del wanted["torch"]
        except Exception as error:  # it needs servers that pip does not, and may fail in any way
            logger.warning("The PyTorch extension could not install torch", exc_info=True)
            if not allow_plain_torch(str(error)):
                raise RuntimeError(str(error)) from error
    with pip_runs.guarded():
        _replace(_stale(wanted, broken))
        if wanted:
            pip_runs.pip_install(list(wanted.values()))


def _fetch_torch_through_extension(requirement: str, broken: bool) -> None:
    stale = _stale({"torch": requirement}, ["torch"] if broken else [])
    with pip_runs.guarded():
        if stale.pop("torch", None):
            damage.forget_if_unlisted("torch")
            pytorch_extension.uninstall_torch()
        _replace(stale)
        pytorch_extension.install_torch(requirement.removeprefix("torch"))
    if "torch" in packages.missing():
        raise RuntimeError(_("it ended without installing anything"))


def _stale(wanted: dict[str, str], broken: Collection[str]) -> dict[str, str]:
    """What to ask for in place of each package that is broken or damaged, among these and their dependencies."""
    stale = {name: f"{name}=={version}" if version else name for name, version in damage.damaged(wanted).items()}
    return stale | {name: wanted[name] for name in wanted if name in broken or name in stale}


def _replace(stale: dict[str, str]) -> None:
    """pip would call a damaged package satisfied, so those are replaced first, each without its dependencies."""
    for name in stale:
        damage.forget_if_unlisted(name)
    if stale:
        pip_runs.pip_install([*stale.values(), "--force-reinstall", "--no-deps"])
