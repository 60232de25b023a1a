"""The keyword arguments of the logic's calls."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from attgan.settings import Settings
from AttGANRegistrationLib.installation import packages

RUN_OPTIONS = ("show", "onProgress", "onFinished")


def take(options: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def engine_settings(typed: dict[str, Any]) -> Settings:
    """Names may be camelCase, as is usual in Slicer."""
    settings = {re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name): it for name, it in typed.items()}
    if settings.get("model"):
        settings["model"] = str(Path(settings["model"]).absolute())  # the worker has another working directory
    return Settings.from_preset(**settings)


def require_packages() -> None:
    if missing := packages.missing():
        words = _("registration needs {names}; AttGANRegistrationLogic().installDependencies() downloads {size}")
        raise RuntimeError(words.format(names=", ".join(missing), size=packages.download_size()))
