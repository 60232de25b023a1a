"""Every setting, declared once with its default, range and help text; and the presets."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, field, fields
from typing import Any

from attgan.errors import InputError

METHODS = {
    "auto": "Automatic",
    "attgan": "Attentional GAN",
    "fcnet": "FCNet, no training set",
    "refine": "Refinement only, no network",
    "symmetric": "Symmetric, for one patient",
    "affine": "Affine only",
    "rigid": "Rigid only",
}
LINEAR_METHODS = ("affine", "rigid")
ONE_PATIENT_METHODS = ("symmetric", "fcnet")
LINEAR_STAGES = ("none", "rigid", "affine")
METRICS = ("auto", "ncc", "mi", "mind", "mi+mind", "ncc+mi+mind")
DEVICES = ("auto", "cpu", "cuda")
PRESETS: dict[str, dict[str, Any]] = {
    "general": {},
    "brain": {"finest_spacing": 1.0, "search": False},
    "body": {"method": "refine", "finest_spacing": 0.1, "gradient_sigma": 3.2, "field_sigma": 0.5, "effort": 2.0},
    "fast": {
        "method": "refine",
        "megavoxels": 2.6,
        "effort": 0.3,
        "field_sigma": 0.55,
        "volume_stiffness": 0.16,
        "search": False,
    },
    "cardiac": {"method": "fcnet", "linear": "none"},
    "same-patient": {"method": "symmetric", "linear": "rigid"},
    "published": {"method": "attgan", "recipe": "published"},
}


def setting(default: Any, description: str, *, choices: Any = None, limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": description, "choices": choices, "limits": limits})


def fill_settings(settings: Any, values: dict[str, Any]) -> None:
    """With the defaults for all others. Refuses a wrong name or type, and a value outside its choices or limits."""
    known = [declared.name for declared in fields(settings)]
    if unknown := sorted(set(values) - set(known)):
        raise InputError(f"there is no setting {unknown[0]!r}; the settings are {', '.join(known)}")
    for declared in fields(settings):
        value = values.get(declared.name, declared.default)
        kind = type(declared.default)
        choices = declared.metadata["choices"]
        limits = declared.metadata["limits"]
        if not isinstance(value, (int, float) if kind is float else kind):
            raise InputError(f"{declared.name} must be of type {kind.__name__}, not {value!r}")
        if choices and value not in choices:
            raise InputError(f"{declared.name} must be one of {', '.join(choices)}, not {value!r}")
        if limits and not limits[0] <= value <= limits[1]:
            raise InputError(f"{declared.name} must be from {limits[0]:g} to {limits[1]:g}, not {value:g}")
        object.__setattr__(settings, declared.name, value)  # It is frozen.


@dataclass(frozen=True, init=False)
class Settings:
    """How to register a pair: a preset's values, with any others that are given on top.

    `dataclasses.replace` gives every value, so it cannot change the preset: make new settings for that.
    """

    preset: str = setting(
        "general",
        "brain: brains; body: a breathing chest or abdomen; fast: a first look; cardiac: two frames of a cine; "
        "same-patient: change over time, or CT to cone-beam CT; published: as in the paper, so it may fold. "
        "A preset changes the defaults of the other settings",
        choices=tuple(PRESETS),
    )
    method: str = setting(
        "auto",
        "auto: attgan, fcnet or symmetric, as the images call for; "
        "attgan: the generator, then a polish; fcnet: a network fitted to these images alone; "
        "refine: no generator; symmetric: for one patient; affine, rigid: no deformation",
        choices=tuple(METHODS),
    )
    refine: bool = setting(True, "polish the generator's field on this pair, or replace it if it fails its check")
    perceptual: str = setting(
        "auto",
        "match two brains by the perceptual network's classes too; auto: with the method attgan",
        choices=("auto", "on", "off"),
    )
    metric: str = setting(
        "auto",
        "ncc: correlation; mi: mutual information; mind: local structure; auto: all three, which serves any contrasts",
        choices=METRICS,
    )
    search: bool = setting(True, "search for large motion; brains are never searched")
    guiding: bool = setting(True, "let guide landmarks pull on the field; they still give the start")
    model: str = setting("", "a model file from `attgan train`, in place of the shipped one")
    attention: bool = setting(False, "also give the generator's attention maps: where it is sure of the match")
    device: str = setting("auto", "where to compute; auto takes a GPU if there is one", choices=DEVICES)
    finest_spacing: float = setting(0.0, "work no finer than this, in mm; 0 follows the fixed image", limits=(0, 100))
    megavoxels: float = setting(8.0, "match on at most so many million voxels", limits=(0.1, 500))
    memory: float = setting(0.0, "coarsen the work to fit in so many GB; 0 follows what is free", limits=(0, 10_000))
    gradient_sigma: float = setting(1.7, "smoothing of each refinement step, in voxels", limits=(1, 8))
    field_sigma: float = setting(0.6, "smoothing of the field after each step, in voxels", limits=(0.5, 4))
    volume_stiffness: float = setting(0.19, "how firmly refinement evens out volume change", limits=(0, 0.5))
    effort: float = setting(1.0, "a factor on the number of refinement steps", limits=(0.1, 10))
    linear: str = setting("affine", "the alignment that comes before the deformation", choices=LINEAR_STAGES)
    closeness: float = setting(0.0, "from -1, a smoother field, to 1, a closer match", limits=(-1, 1))
    recipe: str = setting(
        "default", "published runs a method as its paper has it, folds and all", choices=("default", "published")
    )
    difference: str = setting("squared", "the published FCNet's measure of mismatch", choices=("squared", "absolute"))
    # The paper leaves it open.
    weight_penalty: float = setting(0.1, "the published FCNet's factor on its mean squared weight", limits=(0, 1000))

    def __init__(self, preset: str = "general", **changes: Any) -> None:
        values = dict(PRESETS.get(str(preset), {}))
        if preset == "published" and changes.get("method") == "fcnet":
            values["linear"] = "none"  # its paper has no linear stage, where the GAN's has
        if changes.get("method") in LINEAR_METHODS:
            values.pop("linear", None)  # such a method is itself the linear stage
        fill_settings(self, {"preset": preset, **values, **changes})
        if self.method in ("refine", "symmetric") and not self.refine:
            raise InputError(f"the method {self.method} without refinement leaves only the affine; choose that method")
        if self.method in LINEAR_METHODS and self.linear not in ("affine", self.method):
            raise InputError(f"the method {self.method} is itself the linear stage, so linear cannot be {self.linear}")
        if self.model and not self.has_generator:
            raise InputError(f"a model was given, but the method {self.method} uses none")
        if self.metric not in ("auto", "ncc") and self.method not in LINEAR_METHODS and not self.refines:
            raise InputError(f"the metric {self.metric} needs the refinement: the networks have no use for a metric")
        if self.perceptual == "on" and not self.perceives:
            raise InputError("the perceptual network serves only the methods attgan and refine, in the default recipe")
        if self.attention and not self.has_generator:
            raise InputError(f"attention maps were asked for, but the method {self.method} has no generator")

    @property
    def linear_stage(self) -> str:
        return self.method if self.method in LINEAR_METHODS else self.linear

    @property
    def has_generator(self) -> bool:
        return self.method in ("auto", "attgan")

    @property
    def refines(self) -> bool:
        return self.method in ("auto", "attgan", "refine", "symmetric") and self.refine and self.recipe != "published"

    @property
    def perceives(self) -> bool:
        served = self.has_generator or (self.method == "refine" and self.perceptual == "on")
        return served and self.perceptual != "off" and self.recipe != "published"

    @property
    def most_voxels(self) -> int:
        return round(self.megavoxels * 1e6)

    def notices(self) -> list[str]:
        """Of the refinement's settings that were changed, though this method has no use for them."""
        idle = ["gradient_sigma", "field_sigma", "volume_stiffness"]
        if not self.refines:
            idle.insert(0, "effort")
        elif self.method != "symmetric":
            return []
        usual = Settings(self.preset)
        changed = ", ".join(name for name in idle if getattr(self, name) != getattr(usual, name))
        return [f"These settings belong to the refinement, which did not run: {changed}."] if changed else []

    def check_recipe(self) -> None:
        """For a pair. A cine takes FCNet whatever the method, so such settings can be made."""
        if self.recipe == "published" and self.method not in ("auto", "attgan", "fcnet"):
            raise InputError(f"the method {self.method} has no published recipe; choose attgan or fcnet")

    @classmethod
    def from_preset(cls, preset: str = "general", **changes: Any) -> Settings:
        return cls(preset, **changes)


def _listed(settings: type) -> str:
    lines = []
    for declared in fields(settings):
        choices, limits = declared.metadata["choices"], declared.metadata["limits"]
        allowed = ""
        if choices:
            allowed = f"; one of {', '.join(choices)}"
        elif limits:
            allowed = f"; from {limits[0]:g} to {limits[1]:g}"
        lines.append(f"    {declared.name} (default {declared.default!r}{allowed}): {declared.metadata['help']}.")
    return "\n".join(lines)


Settings.__doc__ = f"{inspect.getdoc(Settings)}\n\nArgs:\n{_listed(Settings)}"
