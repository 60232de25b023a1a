"""Pairs to try the module on."""

from __future__ import annotations

import slicer
from slicer.i18n import tr as _

from attgan import example
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.phantom import make_pair
from AttGANRegistrationLib.scene.inputs import InputNodes
from AttGANRegistrationLib.scene.nodes import add_volume, all_or_nothing
from AttGANRegistrationLib.views.structures import name_labels, structure_table

_BRAIN_WINDOW = (30, 280)


def add_example(kind: str) -> InputNodes:
    makers = {"generated": _generated_pair, "brains": _real_brains, "heads": _sample_heads}
    if kind not in makers:
        raise InputError(_("the examples are {names}").format(names=", ".join(makers)))
    with all_or_nothing():
        return makers[kind]()


def _generated_pair() -> InputNodes:
    pair = make_pair().inputs
    assert pair.fixed_labels is not None
    assert pair.moving_labels is not None
    structures = [
        (_("Cortex"), (0.5, 0.75, 0.45)),
        (_("White matter"), (0.95, 0.85, 0.55)),
        (_("Ventricles"), (0.35, 0.65, 0.95)),
        (_("Nuclei"), (0.85, 0.45, 0.35)),
    ]
    table = structure_table(_("Example structures"), structures)
    return InputNodes(
        fixed=add_volume(pair.fixed, _("Example fixed")),
        moving=add_volume(pair.moving, _("Example moving")),
        movingLabels=_add_labels(pair.moving_labels, _("Example moving labels"), table),
        fixedLabels=_add_labels(pair.fixed_labels, _("Example fixed labels"), table),
    )


def _real_brains() -> InputNodes:
    pair = example.read_example()
    assert pair.moving_labels is not None
    nodes = InputNodes(
        fixed=add_volume(pair.fixed, _("IXI fixed")),
        moving=add_volume(pair.moving, _("IXI moving")),
        movingLabels=add_volume(pair.moving_labels, _("IXI moving labels"), "vtkMRMLLabelMapVolumeNode"),
    )
    name_labels(nodes.movingLabels, pair.label_names)
    for scan in (nodes.fixed, nodes.moving):  # Slicer's automatic window washes out a stripped brain
        scan.GetDisplayNode().AutoWindowLevelOff()
        scan.GetDisplayNode().SetWindowLevelMinMax(*_BRAIN_WINDOW)
    for node in nodes.by_role().values():
        node.SetDescription(example.CREDIT)  # so that it stays with them in a saved scene
    return nodes


def _add_labels(labels: Volume, name: str, table: slicer.vtkMRMLColorTableNode) -> slicer.vtkMRMLLabelMapVolumeNode:
    node = add_volume(labels, name, "vtkMRMLLabelMapVolumeNode")
    node.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    return node


def _sample_heads() -> InputNodes:
    """Two MR scans of one head, which Slicer's Sample Data module downloads."""
    import SampleData  # a Slicer module, so it may not be loaded yet when this one is

    try:
        return InputNodes(*(SampleData.downloadSample(name) for name in ("MRBrainTumor1", "MRBrainTumor2")))
    except (IndexError, RuntimeError, ValueError, OSError) as error:
        raise InputError(_("Slicer could not download its sample heads; check the network")) from error
