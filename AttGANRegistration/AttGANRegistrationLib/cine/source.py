"""A cine as the user chose it, in any of the forms that Slicer's DICOM browser gives."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.cine import Cine, slice_axis
from attgan.cine_slices import Slice, arrange
from attgan.errors import InputError
from attgan.geometry import Grid
from AttGANRegistrationLib.cine.nodes import PART
from AttGANRegistrationLib.cine.sequences import Node, index_values
from AttGANRegistrationLib.cine.series import FRAME_COUNT, Series, ascend


class CineSource:
    """`given` is one node, or a list with one for each slice. Making this reads no voxel."""

    def __init__(self, given: Any) -> None:
        if given is None or given in ([], ()):
            raise InputError(_("choose a cine"))
        self.series = [Series(node) for node in (given if isinstance(given, list | tuple) else [given])]
        first = self.series[0]
        self.name, self._images = first.name, [(it, n) for it in self.series for n in range(len(it.grids))]
        if len(self.series) == 1 and all(_alike(first.grids[0], grid) for grid in first.grids):
            self.grid, self._order = first.grids[0], first.times.argsort(kind="stable")[:, None]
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
        first, found = self.series[0], []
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
