"""A folder of the command line's results, as a result in the scene. Its files are only read."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.worker.opening import Opened, open_results
from AttGANRegistrationLib.jobs.register import add_registration
from AttGANRegistrationLib.jobs.run import Task
from AttGANRegistrationLib.results import OUTPUTS, RegistrationResult, result_at
from AttGANRegistrationLib.scene.inputs import InputNodes
from AttGANRegistrationLib.scene.nodes import add_volume, all_or_nothing
from AttGANRegistrationLib.scene.volumes import read_volume
from AttGANRegistrationLib.views.structures import name_labels


def opening(folder: Path, nodes: InputNodes, must_fit: bool) -> Task:
    """A volume that is not the run's own is refused if it `must_fit`, and else left out."""
    nodes.check()
    parent = nodes.moving and nodes.moving.GetParentTransformNode()
    # The command line knew the volumes only as their files have them, below any parent.
    images = {side: read_volume(node, node.GetParentTransformNode()) for side, node in nodes.by_role().items()}
    if nodes.fixed and nodes.fixed.GetParentTransformNode():  # it is not shown where the results lie
        del images["fixed"]
    frame = earlier.movingFrame if (earlier := result_at(parent)) else parent

    def collect(opened: Opened) -> RegistrationResult:
        strangers = {side: node for side, node in nodes.by_role().items() if side not in opened.sides}
        for side, node in strangers.items() if must_fit else ():
            words = _('"{name}" is not the {side} image of these results, as its file has it')
            raise InputError(words.format(name=node.GetName(), side=side))
        own = replace(nodes, **dict.fromkeys(strangers))
        with all_or_nothing():
            result = add_registration(opened.result, folder.name, own, own.moving and frame, None, OUTPUTS, None)
            if labels := opened.result.review.labels:
                node = add_volume(labels, _("{name} labels").format(name=folder.name), "vtkMRMLLabelMapVolumeNode")
                names = opened.result.report["quality"].get("label_names", {})
                result.keep("labels", node)
                result.own(name_labels(node, {int(label): name for label, name in names.items()}))
                node.GetDisplayNode().SetSliceIntersectionThickness(1)
        return result

    return Task(lambda _tick: partial(open_results, folder, images), collect, tuple(nodes.by_role().values()))
