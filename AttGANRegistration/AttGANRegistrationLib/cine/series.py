"""The images of one node: a sequence of volumes or of single slices, or a multivolume."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid
from AttGANRegistrationLib.cine.sequences import Node, browser_of, index_values, item_shown, items
from AttGANRegistrationLib.inputs import check_node
from AttGANRegistrationLib.reading.images import array_of
from AttGANRegistrationLib.reading.routes import route_to
from AttGANRegistrationLib.reading.volumes import check_voxels, own_grid

FRAME_COUNT = "MultiVolume.NumberOfFrames"  # marks a multivolume, whose class only the application has
_CLOSEST_TIMES = 0.002  # a sequence takes two index values within 0.001 for one


class Series:
    """Its `grids` are in world coordinates. Without a `unit`, its `times` count the images."""

    def __init__(self, given: Any) -> None:
        check_node(given, "cine", "vtkMRMLSequenceNode", "vtkMRMLVolumeNode")
        self.browser = browser_of(given)
        is_proxy = self.browser is not None and given.IsA("vtkMRMLVolumeNode")
        self.node = self.browser.GetSequenceNode(given) if self.browser and is_proxy else given
        self.name, self.is_sequence = self.node.GetName(), bool(self.node.IsA("vtkMRMLSequenceNode"))
        self.volume = (self.browser and self.browser.GetProxyNode(self.node)) if self.is_sequence else self.node
        self._images = self._frames_of_sequence() if self.is_sequence else self._frames_of_multivolume()
        if len(self._images) < 2:
            raise InputError(_('"{name}" has fewer than two frames').format(name=self.name))
        matrix = self._to_world()
        self.grids = [Grid(own.shape, matrix @ own.index_to_world) for own in map(own_grid, self._images)]
        self.times, self.unit = self._time_stamps()

    @property
    def shown(self) -> int:
        """The number of the image that the views show."""
        if self.is_sequence:
            return item_shown(self.node, self.browser)
        display = self.node.GetDisplayNode()
        return display.GetFrameComponent() if hasattr(display, "GetFrameComponent") else 0

    def array(self, number: int) -> np.ndarray:
        """The node's memory, to be read only."""
        voxels = array_of(self._images[number].GetImageData())
        return voxels if self.is_sequence else voxels[..., number]

    def _frames_of_sequence(self) -> list[Node]:
        for node in (nodes := items(self.node)):
            image = node.GetImageData() if node.IsA("vtkMRMLScalarVolumeNode") else None
            if image is None or not image.GetNumberOfPoints() or image.GetNumberOfScalarComponents() != 1:
                raise InputError(_('"{name}" is not a sequence of grey-scale images').format(name=self.name))
        return nodes

    def _frames_of_multivolume(self) -> list[Node]:
        check_voxels(self.node)
        count = self.node.GetImageData().GetNumberOfScalarComponents()
        if not self.node.IsA("vtkMRMLMultiVolumeNode") and self.node.GetAttribute(FRAME_COUNT) != str(count):
            raise InputError(_('"{name}" is a single volume and no cine').format(name=self.name))
        return [self.node] * count

    def _to_world(self) -> np.ndarray:
        if self.volume is None:
            return np.eye(4)
        if not (route := route_to(self.volume, None)).is_linear:
            raise InputError(_('"{name}" is under a transform that bends; take it out of that').format(name=self.name))
        return route.matrix

    def _time_stamps(self) -> tuple[np.ndarray, str]:
        """Slicer's DICOM plugins number the frames, and leave the times in attributes."""
        labels = (self.node.GetAttribute("MultiVolume.FrameLabels") or "").split(",")
        candidates = [
            ([image.GetAttribute("DICOM.triggerTime") for image in self._images], "ms"),
            (labels, self.node.GetAttribute("MultiVolume.FrameIdentifyingDICOMTagUnits")),
            *([(index_values(self.node), self.node.GetIndexUnit())] if self.is_sequence else []),
        ]
        for texts, unit in candidates:
            with suppress(TypeError, ValueError):
                times = np.array([float(text) for text in texts])
                if unit and len(times) == len(self._images) and np.isfinite(times).all() and np.ptp(times):
                    return times, unit
        return np.arange(len(self._images), dtype=float), ""


def ascend(times: Sequence[float] | np.ndarray) -> bool:
    return bool((np.diff(times) > _CLOSEST_TIMES).all())
