"""The Jacobian heatmap (log scale, diverging, centred on 1, with a legend in words); inverse error; attention.

A volume keeps the figure itself, which is what the Data Probe should read, so the logarithm is in the colours.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import slicer
from scipy import ndimage
from slicer.i18n import tr as _

from attgan.geometry import Grid, Volume
from attgan.report.drawing import JACOBIAN_LIMIT, JACOBIAN_RAMP
from attgan.system.threads import for_each
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_volume_without_window
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.volumes import read_volume
from AttGANRegistrationLib.views import derived, legends
from AttGANRegistrationLib.views.deformation import deformation_of
from AttGANRegistrationLib.views.voxels import sample_of, values_on

_MOST_VOXELS_ACROSS = 160
_FAINTEST_TISSUE = 0.06  # of the image's range

LEGEND = (0.25, 0.5, 1.0, 2.0, 4.0)
_ERROR_RAMP = ((0.1, 0.1, 0.1), (0.6, 0.1, 0.05), (1.0, 0.5, 0.0), (1.0, 1.0, 0.3))
_ERROR_LIMITS_MM = (0.2, 0.4, 1.0, 2.0, 4.0, 10.0, 20.0, 40.0)  # a harmless error never gets the brightest colour
_ATTENTION_RAMP = ((0.05, 0.0, 0.3), (0.1, 0.35, 0.75), (0.1, 0.75, 0.5), (1.0, 0.95, 0.1))


def within_anatomy(images: list[slicer.vtkMRMLVolumeNode], grid: Grid) -> np.ndarray:
    """Where any of the images has anatomy. It is found on a coarser grid if this one is large."""
    steps = np.ceil(np.array(grid.shape) / _MOST_VOXELS_ACROSS).astype(int)
    coarse = Grid(tuple(np.ceil(grid.shape / steps).astype(int).tolist()), grid.index_to_world @ np.diag([*steps, 1]))
    found = np.any(for_each(_enclosed, [values_on(image, coarse) for image in images]), 0)
    for axis, (size, step) in enumerate(zip(grid.shape, steps, strict=True)):
        found = found.take((np.arange(size) + step // 2) // step, axis, mode="clip")
    return found


def _enclosed(image: np.ndarray) -> np.ndarray:
    """True for tissue, and for what lies between tissue along two axes, such as a lung or a ventricle."""
    low, high = np.quantile(sample_of(image), (0.01, 0.995))
    if low == high:
        return np.ones(image.shape, bool)
    bright = (image > low + _FAINTEST_TISSUE * (high - low)).view(np.uint8)
    # Without specks of noise, and with a margin of one voxel on each side.
    tissue = ndimage.maximum_filter(ndimage.minimum_filter(bright, 2), 4, origin=-1)
    enclosing_axes = np.zeros_like(tissue)
    for axis in range(3):
        from_behind = np.flip(np.maximum.accumulate(np.flip(tissue, axis), axis), axis)
        enclosing_axes += np.maximum.accumulate(tissue, axis) & from_behind
    return enclosing_axes >= 2 if tissue.any() else np.ones(image.shape, bool)


def style_as_heatmap(
    jacobian: slicer.vtkMRMLScalarVolumeNode, title: str = "", words_for: Callable[[float], str] | None = None
) -> None:
    window = (1 / JACOBIAN_LIMIT, JACOBIAN_LIMIT)
    legends.paint(jacobian, "Jacobian heatmap", lambda at: _color_of(np.interp(at, (0, 1), window)), *window)
    name = "Jacobian legend" if words_for is None else "Jacobian legend of a cine"
    words = legends.color_table(name, [((words_for or _words_for)(value), _color_of(value)) for value in LEGEND])
    legends.add_legend_in_words(jacobian, title or _("Local volume"), words)


def style_inverse_error(volume: slicer.vtkMRMLScalarVolumeNode) -> None:
    errors = sample_of(slicer.util.arrayFromVolume(volume))
    errors = errors[np.isfinite(errors)]
    high = np.quantile(errors, 0.999) if errors.size else 0
    limit = next((limit for limit in _ERROR_LIMITS_MM if limit >= high), _ERROR_LIMITS_MM[-1])
    legends.paint(volume, "Inverse error", partial(legends.ramp, _ERROR_RAMP), 0, limit)
    legend = legends.add_legend(volume.GetDisplayNode(), _("Inverse error"))
    legend.SetNumberOfLabels(5)
    legend.SetLabelFormat("%.3g mm")


def style_attention(volume: slicer.vtkMRMLScalarVolumeNode, scale: str) -> None:
    """The window is not fitted to the values, so that a colour means the same in every map."""
    legends.paint(volume, "Attention", partial(legends.ramp, _ATTENTION_RAMP), 0, 1)
    legend = legends.add_legend(volume.GetDisplayNode(), _("Attention,\n{scale}").format(scale=scale))
    legend.SetNumberOfLabels(5)
    legend.SetLabelFormat("%.2f")


def jacobian_layer(result: InspectionResult, with_affine: bool) -> slicer.vtkMRMLScalarVolumeNode:
    divisor = 1.0 if with_affine else abs(_affine_determinant(result))  # a mirror's map is positive already
    style = partial(style_as_heatmap, title="" if with_affine else _("Local volume,\nwithout affine"))
    name = _("{jacobian} heatmap") if with_affine else _("{jacobian} without affine")
    return _layer(result, "heatmap", result.jacobian, name.format(jacobian=result.jacobian.GetName()), style, divisor)


def inverse_error_layer(result: InspectionResult) -> slicer.vtkMRMLScalarVolumeNode:
    name = _("{error} map").format(error=result.inverseError.GetName())
    return _layer(result, "errorMap", result.inverseError, name, style_inverse_error, 1.0)


def _layer(
    result: InspectionResult,
    role: str,
    source: slicer.vtkMRMLScalarVolumeNode,
    name: str,
    style: Callable[[slicer.vtkMRMLScalarVolumeNode], None],
    divisor: float,
) -> slicer.vtkMRMLScalarVolumeNode:
    """A copy that is clear around the anatomy, where nothing was matched and a colour would only distract."""
    images = list(filter(None, (result.fixed, result.warped)))
    if not images and divisor == 1:
        return source

    def make() -> slicer.vtkMRMLScalarVolumeNode:
        own = read_volume(source)
        grid = own.grid
        values = own.array.astype(np.float32, copy=False)
        values /= np.float32(divisor)
        take_turn()
        if images:
            np.putmask(values, ~within_anatomy(images, grid), np.nan)
        take_turn()
        volume = add_volume_without_window(Volume(values, grid), name)
        style(volume)
        volume.GetDisplayNode().SetThreshold(-1e30, 1e30)  # which leaves out only what is not a number
        volume.GetDisplayNode().ApplyThresholdOn()
        return volume

    return derived.node(result, role, make, source, *images, divisor, name)


def _affine_determinant(result: InspectionResult) -> float:
    if figures := result.figures:
        return figures["affine_determinant"] or 1.0
    deformation = deformation_of(result)
    return (float(np.linalg.det(deformation.affine)) or 1.0) if deformation else 1.0


def _color_of(determinant: float) -> legends.Color:
    return legends.ramp(JACOBIAN_RAMP, 0.5 + np.log(determinant) / np.log(JACOBIAN_LIMIT) / 2)


def _words_for(determinant: float) -> str:
    if determinant == 1:
        return _("same size")
    words = _("{factor}x larger in moving") if determinant > 1 else _("{factor}x larger in fixed")
    return words.format(factor=round(max(determinant, 1 / determinant)))
