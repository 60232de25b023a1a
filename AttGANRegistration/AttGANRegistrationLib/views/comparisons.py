"""The fixed and the warped volume in one image: colour overlay, checkerboard and difference."""

from __future__ import annotations

from functools import partial

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.geometry import Grid, Volume
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_volume
from AttGANRegistrationLib.scene.volumes import read_grid
from AttGANRegistrationLib.views import derived, legends
from AttGANRegistrationLib.views.voxels import sample_of, values_on

WARPED_SHADE = 0.85  # or the squares of a good match could not be seen
_SQUARES_ACROSS = 10
_QUANTILES = np.linspace(0.005, 0.995, 12)
_DIFFERENCE_RAMP = ((0.55, 0.85, 1.0), (0.1, 0.4, 0.9), (0.0, 0.0, 0.0), (0.85, 0.4, 0.0), (1.0, 0.85, 0.45))


def combined(result: InspectionResult, mode: str) -> slicer.vtkMRMLVolumeNode:
    def make() -> slicer.vtkMRMLVolumeNode:
        grid = read_grid(result.warped)
        fixed, warped = matched(values_on(result.fixed, grid), values_on(result.warped, grid))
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
    warped = np.interp(warped, [some_warped.min(), *sources], [floor, *targets])
    return np.clip(fixed, floor, targets[-1]).astype(np.float32), warped.astype(np.float32)


def _overlay(result: InspectionResult, fixed: np.ndarray, warped: np.ndarray, grid: Grid) -> slicer.vtkMRMLVolumeNode:
    low, high = _window_of(result.fixed) or (fixed.min(), fixed.max())
    green, magenta = (np.interp(values, (low, high), (0, 255)).round().astype(np.uint8) for values in (fixed, warped))
    name = slicer.mrmlScene.GenerateUniqueName(_("Overlay (fixed green, warped magenta)"))
    colors = np.stack([magenta, green, magenta], -1)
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
    dimmed = np.where(warped > low, low + WARPED_SHADE * (warped - low), warped).astype(np.float32)
    volume = add_volume(Volume(np.where(squares, dimmed, fixed), grid), _("Checkerboard (warped is darker)"))
    _set_window(volume, (low, high))
    return volume


def _difference(_result: InspectionResult, fixed: np.ndarray, warped: np.ndarray, grid: Grid) -> slicer.vtkMRMLNode:
    volume = add_volume(Volume(warped - fixed, grid), _("Difference (warped minus fixed)"))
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
