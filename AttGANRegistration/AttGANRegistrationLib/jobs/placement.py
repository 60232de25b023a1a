"""Where the inputs lie, and the ways in which putting a volume under a result would spoil the next run."""

from __future__ import annotations

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.results import all_results
from AttGANRegistrationLib.scene.inputs import InputNodes, is_under


def unregistered_position(parent: slicer.vtkMRMLTransformNode | None) -> np.ndarray:
    """From the world into the coordinates below the moving volume's parent, as far as a matrix can say it."""
    if parent is None or not parent.IsTransformToWorldLinear():
        return np.eye(4)
    return np.linalg.inv(slicer.util.arrayFromTransformMatrix(parent, toWorld=True))


def check_none_left_behind(nodes: InputNodes) -> None:
    """Labels, landmarks and masks are read where they are shown, so they must have moved with their volume."""
    for result in all_results():
        for volume, transform in ((result.moving, result.transform), (result.fixed, result.inverse)):
            if volume not in (nodes.fixed, nodes.moving) or not is_under(volume, transform):
                continue
            for node in nodes.drawn_on(volume):
                if node in result.inputs.drawn_on(volume) and not is_under(node, transform):
                    words = _('"{volume}" is under "{transform}" but "{name}" is not; put both there, or neither')
                    names = {"volume": volume.GetName(), "transform": transform.GetName(), "name": node.GetName()}
                    raise InputError(words.format(**names))


def check_fixed_stays(fixed: slicer.vtkMRMLNode | None, judged: slicer.vtkMRMLTransformNode) -> None:
    """With the fixed volume aligned already, a correct transform would seem to overshoot."""
    for result in all_results():
        for one, other in ((result.transform, result.inverse), (result.inverse, result.transform)):
            if judged is one and is_under(fixed, other):
                words = _('"{name}" is under the inverse of this transform; take it out of "{inverse}" first')
                raise InputError(words.format(name=fixed and fixed.GetName(), inverse=other.GetName()))
