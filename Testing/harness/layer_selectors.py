"""The three volume selectors of a slice view's controller, which in the application is qMRMLSliceControllerWidget.

Each writes to its layer whenever it signals, as if the user had chosen. It signals when its volume is renamed or one
above it in the list is removed, and it chooses a neighbour when its own is removed. Slicer's link logic then copies
that layer to the other views, if this one is linked. The foreground's opacity slider does likewise whenever it moves.
"""

from contextlib import ExitStack
from functools import partial

import vtk
from PyQt5 import QtCore, sip

from harness.node_selector import qMRMLNodeComboBox

LAYERS = {"Label": "vtkMRMLLabelMapVolumeNode", "Foreground": "vtkMRMLVolumeNode", "Background": "vtkMRMLVolumeNode"}


def add_layer_selectors(logic):
    """They live until what this returns is closed."""
    scene, selectors = logic.GetMRMLScene(), {layer: qMRMLNodeComboBox() for layer in LAYERS}
    lifetime = ExitStack()
    for layer, selector in selectors.items():
        lifetime.callback(sip.delete, selector)
        selector.nodeTypes = [LAYERS[layer]]
        selector.noneEnabled, selector.addEnabled, selector.removeEnabled = True, False, False
        selector.setMRMLScene(scene)
        selector.currentNodeChanged.connect(partial(_choose, logic, layer))
    follow = partial(_follow, logic, selectors)
    layers = logic.GetSliceCompositeNode()
    for observed, event, observer in (
        (layers, vtk.vtkCommand.ModifiedEvent, follow),
        (scene, scene.EndBatchProcessEvent, follow),
        (layers, vtk.vtkCommand.ModifiedEvent, _opacity_slider(logic)),
    ):
        lifetime.callback(observed.RemoveObserver, observed.AddObserver(event, observer))
    follow()
    return lifetime


def _opacity_slider(logic):
    position = logic.GetSliceCompositeNode().GetForegroundOpacity()

    def follow(layers, _event):  # if it held the node itself, Python would collect the two while VTK still calls it
        nonlocal position
        if position != layers.GetForegroundOpacity() and not logic.GetMRMLScene().IsBatchProcessing():
            position = layers.GetForegroundOpacity()
            logic.StartSliceCompositeNodeInteraction(layers.ForegroundOpacityFlag)
            logic.EndSliceCompositeNodeInteraction()

    return follow


def _choose(logic, layer, volume):
    layers = logic.GetSliceCompositeNode()
    logic.StartSliceCompositeNodeInteraction(getattr(layers, f"{layer}VolumeFlag"))
    getattr(layers, f"Set{layer}VolumeID")(volume and volume.GetID())
    logic.EndSliceCompositeNodeInteraction()


def _follow(logic, selectors, *_):
    if not logic.GetMRMLScene().IsBatchProcessing():
        for layer, selector in selectors.items():
            with QtCore.QSignalBlocker(selector):
                selector.setCurrentNodeID(getattr(logic.GetSliceCompositeNode(), f"Get{layer}VolumeID")())
