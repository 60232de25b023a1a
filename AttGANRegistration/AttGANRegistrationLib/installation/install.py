"""Installs and repairs the worker's packages. It asks nothing: consent is the caller's business."""

from __future__ import annotations

from collections.abc import Collection

from slicer.i18n import tr as _

from attgan.checkup import Findings
from AttGANRegistrationLib.installation import checkup, damage, packages, pip_runs, pytorch_extension
from AttGANRegistrationLib.running.worker_process import WorkerProcess


def install(worker: WorkerProcess, repair: bool = False) -> Findings:
    """Install what is missing and, with `repair`, replace what is there but does not work. Then try it all.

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
            with pip_runs.guarded():
                _fetch(missing, broken)
        finally:
            worker.release()
    findings = checkup.check(worker)
    for name, reason in findings["broken"].items():
        raise RuntimeError(_("{package} is installed but does not work: {reason}").format(package=name, reason=reason))
    return findings


def _fetch(missing: Collection[str], broken: Collection[str]) -> None:
    wanted = {name: it for name, it in packages.requirements().items() if name in missing or name in broken}
    # pip would call a damaged package satisfied, so those are replaced first, each without its dependencies.
    stale = {name: f"{name}=={version}" if version else name for name, version in damage.damaged(wanted).items()}
    stale |= {name: wanted[name] for name in wanted if name in broken or name in stale}
    for name in stale:
        damage.forget_if_unlisted(name)
    torch_versions = wanted.pop("torch") if "torch" in wanted and pytorch_extension.is_used() else None
    if torch_versions and stale.pop("torch", None):
        pytorch_extension.uninstall_torch()
    if stale:
        pip_runs.pip_install([*stale.values(), "--force-reinstall", "--no-deps"])
    if torch_versions:
        pytorch_extension.install_torch(torch_versions.removeprefix("torch"))
    if wanted:
        pip_runs.pip_install(list(wanted.values()))
