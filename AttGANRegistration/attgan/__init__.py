"""Fold-free deformable image registration.

    result = attgan.register("fixed.nii.gz", "moving.nii.gz", preset="brain")
    result.save("out")

World coordinates are RAS millimetres. A transform takes a point of the fixed image to the moving image.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from attgan.api.accumulating import accumulate
    from attgan.api.applying import apply
    from attgan.api.batches import register_batch
    from attgan.api.cine import CineRegistration, register_cine
    from attgan.api.exporting import export
    from attgan.api.fusing import fuse
    from attgan.api.inspecting import inspect
    from attgan.api.registering import register
    from attgan.api.registration import Registration
    from attgan.api.templates import template
    from attgan.errors import Cancelled, InputError
    from attgan.geometry import Grid, Volume
    from attgan.images.cine import Cine
    from attgan.settings import Settings

__version__ = "0.11.0"
__all__ = [
    "Cancelled",
    "Cine",
    "CineRegistration",
    "Grid",
    "InputError",
    "Registration",
    "Settings",
    "Volume",
    "accumulate",
    "apply",
    "export",
    "fuse",
    "inspect",
    "register",
    "register_batch",
    "register_cine",
    "template",
]

# Each is imported when it is first used, so that importing the package loads no library.
_MODULES = {
    "Cancelled": "errors",
    "Cine": "images.cine",
    "CineRegistration": "api.cine",
    "Grid": "geometry",
    "InputError": "errors",
    "Registration": "api.registration",
    "Settings": "settings",
    "Volume": "geometry",
    "accumulate": "api.accumulating",
    "apply": "api.applying",
    "export": "api.exporting",
    "fuse": "api.fusing",
    "inspect": "api.inspecting",
    "register": "api.registering",
    "register_batch": "api.batches",
    "register_cine": "api.cine",
    "template": "api.templates",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__} - {"TYPE_CHECKING", "import_module"})
