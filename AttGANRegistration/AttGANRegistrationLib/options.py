"""The keyword arguments of the logic's calls."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.reporting import Reporting
from attgan.settings import Settings
from AttGANRegistrationLib.installation import packages

RUN_OPTIONS = ("show", "onProgress", "onFinished")
REPORT_OPTIONS = ("tolerances", "reviewer", "comment", "identifiers")


def take(options: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def engine_settings(typed: dict[str, Any]) -> Settings:
    settings = _snake_case(typed)
    if settings.get("model"):
        settings["model"] = str(Path(settings["model"]).absolute())  # the worker has another working directory
    return Settings.from_preset(**settings)


def changed_reporting(reporting: Reporting, typed: dict[str, Any]) -> Reporting:
    """The tolerances may be a dictionary of those that change. Each that it names then judges any pair."""
    if unknown := sorted(set(typed) - set(REPORT_OPTIONS)):
        words = _("a report has no option {name}; its options are {names}")
        raise InputError(words.format(name=unknown[0], names=", ".join(REPORT_OPTIONS)))
    if isinstance(limits := typed.get("tolerances"), dict):
        limits = _snake_case(limits)
        named = tuple(dict.fromkeys([*reporting.named, *limits]))
        changes: dict[str, Any] = {"tolerances": reporting.tolerances.changed(**limits), "named": named}
        return replace(reporting, **typed | changes)
    if "tolerances" in typed:  # a whole set names none
        typed = typed | {"named": ()}
    return replace(reporting, **typed)


def _snake_case(typed: dict[str, Any]) -> dict[str, Any]:
    """Names may be camelCase, as is usual in Slicer."""
    return {
        re.sub("[A-Z]|(?<=[a-z])[0-9]", lambda start: "_" + start[0].lower(), name): it for name, it in typed.items()
    }


def require_packages() -> None:
    if missing := packages.missing():
        words = _("registration needs {names}; AttGANRegistrationLogic().installDependencies() downloads {size}")
        raise RuntimeError(words.format(names=", ".join(missing), size=packages.download_size()))
