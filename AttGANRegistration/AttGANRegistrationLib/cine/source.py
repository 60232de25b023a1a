"""A cine as the user chose it, in any of the forms that Slicer's DICOM browser gives."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.images.cine import Cine, slice_axis
from attgan.images.slice_sorting import Slice, arrange
from AttGANRegistrationLib.cine.nodes import PART
from AttGANRegistrationLib.cine.sequences import Node, browser_of, index_values, item_shown, items
from AttGANRegistrationLib.scene.image_data import array_of
from AttGANRegistrationLib.scene.inputs import check_node
from AttGANRegistrationLib.scene.routes import route_to
from AttGANRegistrationLib.scene.volumes import check_voxels, own_grid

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


class CineSource:
    """`given` is one node, or a list with one for each slice. Making this reads no voxel."""

    def __init__(self, given: Any) -> None:
        if given is None or given in ([], ()):
            raise InputError(_("choose a cine"))
        self.series = [Series(node) for node in (given if isinstance(given, list | tuple) else [given])]
        first = self.series[0]
        self.name, self._images = first.name, [(it, n) for it in self.series for n in range(len(it.grids))]
        if len(self.series) == 1 and all(_alike(first.grids[0], grid) for grid in first.grids):
            self.grid = first.grids[0]
            self._order = first.times.argsort(kind="stable")[:, None]
            self.times = np.sort(first.times)
        elif all(grid.shape[0] == 1 for it in self.series for grid in it.grids):
            self._order, self.grid, self.times = arrange([_slice(it, n) for it, n in self._images])
        else:
            raise InputError(_('the frames of "{name}" do not lie on one grid').format(name=self.name))
        self.unit = first.unit if len({it.unit for it in self.series}) == 1 and ascend(self.times) else ""
        if not self.unit:
            self.times = np.arange(len(self.times), dtype=float)

    @property
    def sequence(self) -> Node | None:
        """The user's own, if its browser steps through whole volumes phase by phase."""
        first = self.series[0]
        if not first.is_sequence or self._order.shape[1] > 1 or (np.diff(self._order[:, 0]) < 0).any():
            return None
        master = first.browser.GetMasterSequenceNode() if first.browser else first.node
        return first.node if index_values(master) == index_values(first.node) else None

    @property
    def nodes(self) -> list[Node]:
        return [node for it in self.series for node in (it.node, it.browser, it.volume) if node is not None]

    @property
    def slices(self) -> int:
        return self.grid.shape[slice_axis(self.grid) or 0]

    @property
    def frame_shown(self) -> int:
        return int(np.argwhere(self._order == self.series[0].shown)[0, 0])

    def read(self) -> Cine:
        """A copy."""
        arrays = [it.array(number) for it, number in map(self._images.__getitem__, self._order.flat)]
        frames = np.stack(arrays).reshape(len(self.times), *self.grid.shape)
        return Cine(frames, self.grid, self.times, self.unit, self.name)

    def with_other_slices(self) -> list[Node]:
        """This single slice and those of its study that are parallel to it and as long, or nothing without any."""
        first = self.series[0]
        found = []
        if self.grid.shape[0] > 1:
            return []
        for node in slicer.mrmlScene.GetNodes():
            is_series = node.IsA("vtkMRMLSequenceNode") or node.GetAttribute(FRAME_COUNT)
            if is_series and node is not first.node and not node.GetAttribute(PART):
                with suppress(InputError):
                    pair = CineSource([first.node, node])
                    if pair.grid.shape[0] == 2 and _study(pair.series[1]) == _study(first):
                        found.append(node)
        return [first.node, *found] if found else []


def _alike(first: Grid, second: Grid) -> bool:
    return first.shape == second.shape and np.allclose(first.index_to_world, second.index_to_world, rtol=0, atol=1e-3)


def _slice(series: Series, number: int) -> Slice:
    return Slice(series.grids[number], series.times[number], series.name)


def _study(series: Series) -> int:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = series.volume and tree.GetItemByDataNode(series.volume)
    return tree.GetItemParent(item) if item else tree.GetSceneItemID()
