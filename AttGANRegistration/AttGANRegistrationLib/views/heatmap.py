"""Colours a Jacobian volume: log scale, diverging, centred on 1, with a legend in words.

The volume keeps the determinant itself, which is what the Data Probe should read, so the logarithm is in the colours.
"""

from __future__ import annotations

import numpy as np
import slicer

from AttGANRegistrationLib.writing.nodes import add_node

LIMIT = 4.0  # the colours run from 1 / LIMIT to LIMIT
LEGEND = {
    0.25: "4x larger in fixed",
    0.5: "2x larger in fixed",
    1.0: "same size",
    2.0: "2x larger in moving",
    4.0: "4x larger in moving",
}
_RAMP = ((0.0, 0.75, 1.0), (0.0, 0.3, 1.0), (0.1, 0.1, 0.1), (1.0, 0.1, 0.05), (1.0, 0.65, 0.0))
_DISPLAY_LEVELS = 256


def color_of(determinant: float) -> tuple[float, ...]:
    position = np.log(determinant) / np.log(LIMIT)
    stops = np.linspace(-1, 1, len(_RAMP))
    return tuple(float(np.interp(position, stops, channel)) for channel in zip(*_RAMP, strict=True))


def style_as_heatmap(jacobian: slicer.vtkMRMLScalarVolumeNode) -> None:
    levels = {float(value): f"{value:.2f}" for value in np.linspace(1 / LIMIT, LIMIT, _DISPLAY_LEVELS)}
    display = jacobian.GetDisplayNode()
    display.SetAndObserveColorNodeID(_color_table("Jacobian heatmap", levels).GetID())
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(1 / LIMIT, LIMIT)
    _add_legend(jacobian)


def _add_legend(jacobian: slicer.vtkMRMLScalarVolumeNode) -> None:
    # A legend lists every named colour of its display node, so it gets one with five. Slices use only the first node.
    key = add_node("vtkMRMLScalarVolumeDisplayNode", "Jacobian legend key")
    key.AutoWindowLevelOff()
    key.SetAndObserveColorNodeID(_color_table("Jacobian legend", LEGEND).GetID())
    jacobian.AddAndObserveDisplayNodeID(key.GetID())

    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(key)
    legend.SetTitleText("Local volume")
    legend.SetUseColorNamesForLabels(True)
    legend.SetLabelFormat(legend.GetDefaultTextLabelFormat())
    legend.SetSize(0.24, 0.28)
    legend.SetPosition(0.98, 0.03)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontFamilyToArial()
        text.SetBackgroundColor(0, 0, 0)
        text.SetBackgroundOpacity(0.8)  # a bright image or the grid may lie behind the words
    legend.SetVisibility(True)


def _color_table(name: str, names_by_determinant: dict[float, str]) -> slicer.vtkMRMLColorTableNode:
    """The scene's table of this name, made if there is none yet."""
    for table in slicer.util.getNodesByClass("vtkMRMLColorTableNode"):
        if table.GetAttribute("AttGANRegistration.Colors") == name:
            return table
    table = add_node("vtkMRMLColorTableNode", name)
    table.SetAttribute("AttGANRegistration.Colors", name)
    table.SetHideFromEditors(False)  # the Save dialog leaves hidden nodes out
    table.SetTypeToUser()
    table.SetNumberOfColors(len(names_by_determinant))
    for index, (determinant, color_name) in enumerate(names_by_determinant.items()):
        table.SetColor(index, color_name, *color_of(determinant), 1.0)
    return table
