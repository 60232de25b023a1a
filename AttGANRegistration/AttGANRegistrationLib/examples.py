"""Pairs to try the module on."""

from __future__ import annotations

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.phantom import make_pair
from AttGANRegistrationLib.scene.inputs import InputNodes
from AttGANRegistrationLib.scene.nodes import add_volume, all_or_nothing
from AttGANRegistrationLib.views.legends import color_table


def add_example(kind: str) -> InputNodes:
    makers = {"generated": _generated_pair, "heads": _sample_heads}
    if kind not in makers:
        raise InputError(_("the examples are {names}").format(names=", ".join(makers)))
    with all_or_nothing():
        return makers[kind]()


def _generated_pair() -> InputNodes:
    pair = make_pair().inputs
    assert pair.fixed_labels is not None
    assert pair.moving_labels is not None
    return InputNodes(
        fixed=add_volume(pair.fixed, _("Example fixed")),
        moving=add_volume(pair.moving, _("Example moving")),
        movingLabels=_add_labels(pair.moving_labels, _("Example moving labels")),
        fixedLabels=_add_labels(pair.fixed_labels, _("Example fixed labels")),
    )


def _add_labels(labels: Volume, name: str) -> slicer.vtkMRMLLabelMapVolumeNode:
    """With a colour table of their own: Slicer's would call these four "tissue", "bone", "skin" and so on."""
    structures = [
        (_("Background"), (0.0, 0.0, 0.0, 0.0)),
        (_("Cortex"), (0.5, 0.75, 0.45)),
        (_("White matter"), (0.95, 0.85, 0.55)),
        (_("Ventricles"), (0.35, 0.65, 0.95)),
        (_("Nuclei"), (0.85, 0.45, 0.35)),
    ]
    node = add_volume(labels, name, "vtkMRMLLabelMapVolumeNode")
    node.GetDisplayNode().SetAndObserveColorNodeID(color_table(_("Example structures"), structures).GetID())
    return node


def _sample_heads() -> InputNodes:
    """Two MR scans of one head, which Slicer's Sample Data module downloads."""
    import SampleData  # a Slicer module, so it may not be loaded yet when this one is

    try:
        return InputNodes(*(SampleData.downloadSample(name) for name in ("MRBrainTumor1", "MRBrainTumor2")))
    except (IndexError, RuntimeError, ValueError, OSError) as error:
        raise InputError(_("Slicer could not download its sample heads; check the network")) from error
