"""The fixed and the warped volume in one image: colour overlay, checkerboard and difference."""

from __future__ import annotations

from functools import partial

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.geometry import Grid, Volume
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_volume_without_window, free_name
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.volumes import read_grid
from AttGANRegistrationLib.views import derived, legends
from AttGANRegistrationLib.views.voxels import sample_of, values_on

WARPED_SHADE = 0.85  # or the squares of a good match could not be seen
_SQUARES_ACROSS = 10
_LEVELS = np.iinfo(np.uint16).max
_QUANTILES = np.linspace(0.005, 0.995, 12)
_DIFFERENCE_RAMP = ((0.55, 0.85, 1.0), (0.1, 0.4, 0.9), (0.0, 0.0, 0.0), (0.85, 0.4, 0.0), (1.0, 0.85, 0.45))


def combined(result: InspectionResult, mode: str) -> slicer.vtkMRMLVolumeNode:
    def make() -> slicer.vtkMRMLVolumeNode:
        grid = read_grid(result.warped)
        fixed, warped = matched(values_on(result.fixed, grid), values_on(result.warped, grid))
        take_turn()
        return _MAKERS[mode](result, fixed, warped, grid)

    return derived.node(result, mode, make, result.fixed, result.warped, _window_of(result.fixed))


def matched(fixed: np.ndarray, warped: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in the fixed image's units, with the same histogram where both have tissue, and without outliers."""
    some_fixed = sample_of(fixed)
    some_warped = sample_of(warped)
    empty = some_warped == some_warped.min()
    tissue = ~empty & (some_fixed > some_fixed.min())
    if not tissue.any():
        return fixed, warped
    targets, sources = (np.quantile(values[tissue], _QUANTILES) for values in (some_fixed, some_warped))
    floor = min(np.median(some_fixed[empty]), targets[0])
    # Through a table, which is several times quicker than interpolating at every voxel.
    low, high = some_warped.min(), sources[-1]
    table = np.interp(np.linspace(low, high, _LEVELS + 1), [low, *sources], [floor, *targets]).astype(np.float32)
    take_turn()
    return fixed.clip(np.float32(floor), np.float32(targets[-1])), table[_levels(warped, low, high, np.uint16)]


def _levels(values: np.ndarray, low: float, high: float, kind: type[np.unsignedinteger]) -> np.ndarray:
    """The whole range of that type, from `low` to `high`."""
    top = np.iinfo(kind).max
    scaled = values - np.float32(low)
    scaled *= np.float32(top / (high - low or 1))
    scaled += np.float32(0.5)
    return scaled.clip(0, top, out=scaled).astype(kind)


def _overlay(result: InspectionResult, fixed: np.ndarray, warped: np.ndarray, grid: Grid) -> slicer.vtkMRMLVolumeNode:
    low, high = _window_of(result.fixed) or (fixed.min(), fixed.max())
    green, magenta = (_levels(values, low, high, np.uint8) for values in (fixed, warped))
    name = free_name(_("Overlay (fixed green, warped magenta)"))
    colors = np.stack([magenta, green, magenta], -1)
    take_turn()
    volume = slicer.util.addVolumeFromArray(colors, grid.ijk_to_ras, name, "vtkMRMLVectorVolumeNode")
    volume.SetVoxelVectorType(volume.VoxelVectorTypeColorRGB)
    _set_window(volume, (0, 255))
    return volume


def _checkerboard(
    result: InspectionResult, fixed: np.ndarray, warped: np.ndarray, grid: Grid
) -> slicer.vtkMRMLVolumeNode:
    side = np.max(grid.spacing * grid.shape) / _SQUARES_ACROSS
    odd = [
        np.arange(size) // max(1, round(side / step)) % 2 == 1
        for size, step in zip(grid.shape, grid.spacing, strict=True)
    ]
    squares = odd[0][:, None, None] ^ odd[1][:, None] ^ odd[2]
    low, high = _window_of(result.fixed) or (fixed.min(), fixed.max())
    dimmed = np.minimum(warped, np.float32(WARPED_SHADE) * warped + np.float32((1 - WARPED_SHADE) * low))
    volume = add_volume_without_window(
        Volume(np.where(squares, dimmed, fixed), grid), _("Checkerboard (warped is darker)")
    )
    _set_window(volume, (low, high))
    return volume


def _difference(_result: InspectionResult, fixed: np.ndarray, warped: np.ndarray, grid: Grid) -> slicer.vtkMRMLNode:
    volume = add_volume_without_window(Volume(warped - fixed, grid), _("Difference (warped minus fixed)"))
    limit = float(np.ptp(fixed)) / 2 or 1.0  # not scaled to the differences, so that a good match looks dark
    legends.paint(volume, "Difference", partial(legends.ramp, _DIFFERENCE_RAMP), -limit, limit)
    words = zip((_("fixed is brighter"), _("the same"), _("warped is brighter")), _DIFFERENCE_RAMP[1:4], strict=True)
    legends.add_legend_in_words(volume, _("Difference"), legends.color_table("Difference legend", list(words)), True)
    return volume


def _window_of(volume: slicer.vtkMRMLVolumeNode) -> tuple[float, float] | None:
    display = volume.GetDisplayNode()
    if not isinstance(display, slicer.vtkMRMLScalarVolumeDisplayNode) or display.GetWindow() <= 0:
        return None
    return display.GetWindowLevelMin(), display.GetWindowLevelMax()


def _set_window(volume: slicer.vtkMRMLVolumeNode, window: tuple[float, float]) -> None:
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevelMinMax(*window)


_MAKERS = {"overlay": _overlay, "checkerboard": _checkerboard, "difference": _difference}
MODES = tuple(_MAKERS)
