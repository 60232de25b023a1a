"""What can be shown of a result."""

from __future__ import annotations

from dataclasses import dataclass, fields

from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.views import deformation

COMPARISONS = ("off", "sideBySide", "overlay", "checkerboard", "flicker", "difference")
COLOR_MAPS = ("jacobian", "inverseError", "likelyError", "attention")  # they share a layer; a later one goes first
OVERLAYS = ("labels", "grid", "arrows", *COLOR_MAPS)
_THIN_SLICES = 20


@dataclass(frozen=True)
class Layers:
    """Which parts of a result are shown. Without the warped volume, the fixed one is shown in its place.

    Three overlays on one image are hard to read, so each gets a view of its own, unless they are wanted `everywhere`.
    """

    warped: bool = True
    grid: bool = True
    jacobian: bool = True
    labels: bool = True
    everywhere: bool = False
    compare: str = "off"
    arrows: bool = False
    folds: bool = True
    inverseError: bool = False  # takes the heatmap's place
    affine: bool = True  # whether the heatmap includes the affine part
    attention: bool = False  # takes the heatmap's place too
    attentionScale: str = ""  # which of the result's attention maps; without one, the finest
    likelyError: bool = False  # takes the heatmap's place too

    def __post_init__(self) -> None:
        _check("compare", self.compare, COMPARISONS)
        for name in SWITCHES:
            _check(name, getattr(self, name), (True, False))
            object.__setattr__(self, name, bool(getattr(self, name)))  # 1 would be stored as "1", and read as False


SWITCHES = tuple(field.name for field in fields(Layers) if isinstance(field.default, bool))


def _check(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        message = _("{name} must be one of {allowed}, not {value}")
        raise InputError(message.format(name=name, allowed=", ".join(map(repr, allowed)), value=repr(value)))


def layers_for(result: InspectionResult, **chosen: bool | str) -> Layers:
    """Fills in what was not chosen. A comparison comes without overlays, which would hide it."""
    known = [field.name for field in fields(Layers)]
    if unknown := sorted(set(chosen) - set(known)):
        message = _("there is no view called {name}; choose from {known}")
        raise InputError(message.format(name=unknown[0], known=", ".join(known)))
    _check("attentionScale", chosen.get("attentionScale", ""), (*result.attention, ""))
    hidden = () if chosen.get("compare", "off") == "off" else OVERLAYS
    return Layers(**{"everywhere": is_thin(result), **dict.fromkeys(hidden, False), **chosen})  # type: ignore[arg-type]


def available_layers(result: InspectionResult) -> set[str]:
    """The names of the switches, and the comparisons, that this result has the nodes for."""
    available = {name for name in ("warped", "labels", "folds", *COLOR_MAPS) if getattr(result, name)}
    if result.jacobian:
        available.add("affine")
    if deformation.can_be_drawn(result):
        available |= {"grid", "arrows"}
    if result.warped and result.fixed and result.fixed.GetImageData():
        available |= {"overlay", "checkerboard", "flicker", "difference"}
    if result.warped and result.moving and result.moving.GetImageData():
        available.add("sideBySide")
    return {*available, "everywhere", "off"}


def switched_on(result: InspectionResult, layers: Layers) -> set[str]:
    """The names of the switches, and the one comparison, that are both wanted and available."""
    available = available_layers(result)
    names = {name for name in available - set(COMPARISONS) if getattr(layers, name)}
    names -= set([name for name in COLOR_MAPS if name in names][:-1])
    return {*names, layers.compare if layers.compare in available else "off"}


def attention_scale(result: InspectionResult, layers: Layers) -> str:
    """That of the map to show. Empty if the result has none."""
    return layers.attentionScale or next(reversed(result.attention), "")


def is_thin(result: InspectionResult) -> bool:
    """Two of three views see a single slice or a short stack edge-on, so an overlay kept to one of them is lost."""
    extent = deformation.extent_of(result)
    return extent is not None and min(extent.shape) < _THIN_SLICES
