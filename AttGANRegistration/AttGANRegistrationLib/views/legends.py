"""Colour tables, and the legends that explain them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import slicer

from AttGANRegistrationLib.results import PREFIX
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.views import framing

Color = tuple[float, ...]
_DISPLAY_LEVELS = 256
_KEY = PREFIX + "Colors"
_PIXELS = np.array([144, 134.4])  # of a legend, in a view whose shorter side has the usual size
_LETTERS_ACROSS = 19
_USUAL_VIEW_PIXELS = 480
_SCALES = (0.85, 1.4)
_LARGEST_SHARE = 0.9


def ramp(colors: Sequence[Color], position: float) -> Color:
    """The colours lie evenly between the positions 0 and 1."""
    stops = np.linspace(0, 1, len(colors))
    return tuple(float(np.interp(position, stops, channel)) for channel in zip(*colors, strict=True))


def color_table(name: str, colors: Iterable[tuple[str, Color]]) -> slicer.vtkMRMLColorTableNode:
    """The scene's table of this name, made if there is none yet. A colour may have an opacity as its fourth part."""
    for table in slicer.util.getNodesByClass("vtkMRMLColorTableNode"):
        if table.GetAttribute(_KEY) == name:
            return table
    colors = list(colors)
    table = add_node("vtkMRMLColorTableNode", name)
    with slicer.util.NodeModify(table):
        table.SetAttribute(_KEY, name)
        table.SetHideFromEditors(False)  # the Save dialog leaves hidden nodes out
        table.SetTypeToUser()
        table.SetNumberOfColors(len(colors))
        for index, (color_name, color) in enumerate(colors):
            table.SetColor(index, color_name, *(*color, 1.0)[:4])
    return table


def has_our_colors(display: slicer.vtkMRMLDisplayNode) -> bool:
    return bool((table := display.GetColorNode()) and table.GetAttribute(_KEY))


def paint(volume: slicer.vtkMRMLVolumeNode, name: str, color_at: Callable[[float], Color], *window: float) -> None:
    """`color_at` takes a position in the window, from 0 to 1."""
    # Slicer rounds down to a level, so each gets the colour of its middle.
    middles = (min((level + 0.5) / (_DISPLAY_LEVELS - 1), 1) for level in range(_DISPLAY_LEVELS))
    levels = ((str(level), color_at(middle)) for level, middle in enumerate(middles))
    display = volume.GetDisplayNode()
    display.SetAndObserveColorNodeID(color_table(name, levels).GetID())
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(*window)


def add_legend(display: slicer.vtkMRMLDisplayNode, title: str, left: bool = False) -> slicer.vtkMRMLDisplayNode:
    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(display)
    legend.SetTitleText(title)
    legend.SetSize(0.24, 0.28)  # until a view shows it
    legend.SetPosition((0.02, 0.9) if left else (0.98, 0.03))  # Slicer writes the layers' names at the bottom left
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontFamilyToArial()
        text.SetBackgroundColor(0, 0, 0)
        text.SetBackgroundOpacity(0.8)  # a bright image or the grid may lie behind the words
    legend.SetVisibility(True)
    return legend


def add_legend_in_words(
    volume: slicer.vtkMRMLVolumeNode, title: str, words: slicer.vtkMRMLColorTableNode, left: bool = False
) -> None:
    # A legend lists every named colour of its display node, so it gets one with few. Slices use only the first node.
    key = add_node("vtkMRMLScalarVolumeDisplayNode", "Legend key")
    key.AutoWindowLevelOff()
    key.SetAndObserveColorNodeID(words.GetID())
    volume.AddAndObserveDisplayNodeID(key.GetID())
    legend = add_legend(key, title, left)
    legend.SetUseColorNamesForLabels(True)
    legend.SetLabelFormat(legend.GetDefaultTextLabelFormat())


def fit_to_views() -> None:
    """Slicer sizes a legend as a share of its view, so in a small view the words would shrink and overlap."""
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        display, volume = legend.GetPrimaryDisplayNode(), legend.GetDisplayableNode()
        if not (display and volume and has_our_colors(display)):
            continue
        sizes = [view.GetSliceNode().GetDimensions()[:2] for view in framing.on_screen() if _shows(view, volume)]
        if sizes:
            size = np.maximum(np.min(sizes, 0), 1)
            scale = np.clip(size.min() / _USUAL_VIEW_PIXELS, *_SCALES)
            scale = min(scale, (_LARGEST_SHARE * size / _PIXELS).min())
            legend.SetSize(*(scale * _PIXELS * (_share_of_width(legend), 1) / size))


def _share_of_width(legend: slicer.vtkMRMLColorLegendDisplayNode) -> float:
    """Short words would grow to fill the width, until their rows overlap."""
    table = legend.GetPrimaryDisplayNode().GetColorNode()
    count = table.GetNumberOfColors() if legend.GetUseColorNamesForLabels() else 0
    letters = max((len(table.GetColorName(index)) for index in range(count)), default=0)
    return float(np.clip(letters / _LETTERS_ACROSS, 0.5, 1))


def _shows(view: slicer.vtkMRMLSliceLogic, volume: slicer.vtkMRMLNode) -> bool:
    layers = view.GetSliceCompositeNode()
    return volume.GetID() in (layers.GetBackgroundVolumeID(), layers.GetForegroundVolumeID())


def refresh() -> None:
    """By itself, a legend follows only those changes of layer that are made in a view's own controls."""
    for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        layers.SetInteractionFlags(layers.ForegroundVolumeFlag)
        layers.Modified()
        layers.SetInteractionFlags(0)
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        legend.Modified()
    fit_to_views()
