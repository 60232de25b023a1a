"""Labels from several atlases: the task for the worker, and its nodes, which are added all or none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.fusion import Atlas, Fused, fuse_atlases
from attgan.report.fusion import FusionReport, volume_table
from attgan.settings import Settings
from AttGANRegistrationLib.jobs.run import Task
from AttGANRegistrationLib.jobs.tables import fill_table_node
from AttGANRegistrationLib.scene.image_data import image_from
from AttGANRegistrationLib.scene.inputs import InputNodes, Mask, Node
from AttGANRegistrationLib.scene.nodes import add_node, add_volume, add_volume_without_window, all_or_nothing
from AttGANRegistrationLib.scene.segments import GEOMETRY, LABELMAP, geometry_text, read_structures
from AttGANRegistrationLib.scene.volumes import read_volume


@dataclass(frozen=True)
class FusedLabels:
    target: Node
    labels: Node  # a label map, or a segmentation if the atlases' labels are such
    agreement: Node  # the share of the atlases that give each voxel its label
    volumes: Node  # a table
    report: FusionReport

    def show(self) -> None:
        """The agreement waits in the foreground, at no opacity."""
        if slicer.app.layoutManager():
            label_map = self.labels if self.labels.IsA("vtkMRMLLabelMapVolumeNode") else None
            slicer.util.setSliceViewerLayers(self.target, self.agreement, label_map, 0, 0.5)
            slicer.app.applicationLogic().FitSliceToBackground(True, False)


@dataclass(frozen=True)
class Fusion:
    target: Node
    atlases: Sequence[tuple[Node, Node]]
    settings: Settings
    mask: Mask = None

    def check(self) -> None:
        """Raise `InputError` for the first reason why this cannot run."""
        if self.target is None:
            raise InputError(_("choose the volume to label as the fixed one"))
        if not all(isinstance(atlas, list | tuple) and len(atlas) == 2 and all(atlas) for atlas in self.atlases):
            raise InputError(_("each atlas is a volume with its labels"))
        if len(self.atlases) < 2:
            raise InputError(_("add at least two atlases"))
        for image, labels in self.atlases:
            if image is self.target:
                raise InputError(_('"{name}" is the volume to label, so it is no atlas').format(name=image.GetName()))
            InputNodes(self.target, image, labels, fixedMask=self.mask).check()
        self.settings.check_recipe()

    def task(self) -> Task:
        """Takes copies of the inputs now, where the views show them."""
        self.check()
        nodes = InputNodes(self.target, fixedMask=self.mask)
        parts, masks = nodes.read(lambda _node: None)
        atlases = []
        for image, labels in self.atlases:
            volume = read_volume(image)
            atlases.append(Atlas(volume, read_structures(labels, volume)))
        job = partial(fuse_atlases, parts["fixed"], masks.get("fixed_mask"), atlases, {}, self.settings)
        return Task(lambda _tick: job, self._collect, (self.target, *(labels for _image, labels in self.atlases)))

    def _collect(self, fused: Fused) -> FusedLabels:
        name = self.target.GetName()
        first = self.atlases[0][1]
        with all_or_nothing():
            title = _("{name} fused labels").format(name=name)
            if first.IsA("vtkMRMLSegmentationNode"):
                labels = self._add_segmentation(fused, title)
            else:
                labels = add_volume(fused.labels, title, "vtkMRMLLabelMapVolumeNode")
                if isinstance(display := first.GetDisplayNode(), slicer.vtkMRMLLabelMapVolumeDisplayNode):
                    labels.GetDisplayNode().SetAndObserveColorNodeID(display.GetColorNodeID())  # it holds the names
            agreement = add_volume_without_window(fused.agreement, _("{name} atlas agreement").format(name=name))
            agreement.GetDisplayNode().SetWindowLevelMinMax(0, 1)
            table = add_node("vtkMRMLTableNode", _("{name} fused volumes").format(name=name))
            fill_table_node(table, volume_table(fused.report))
        return FusedLabels(self.target, labels, agreement, table, fused.report)

    def _add_segmentation(self, fused: Fused, title: str) -> Node:
        """Each segment looks like its first namesake among the atlases."""
        node = add_node("vtkMRMLSegmentationNode", title)
        node.CreateDefaultDisplayNodes()
        segmentation = node.GetSegmentation()
        segmentation.SetConversionParameter(GEOMETRY, geometry_text(fused.labels.grid))
        drawn = [labels.GetSegmentation() for _image, labels in reversed(self.atlases)]
        originals = {one.GetName(): one for it in drawn for one in map(it.GetSegment, it.GetSegmentIDs())}
        image = slicer.vtkOrientedImageData()
        image.ShallowCopy(image_from(fused.labels.array))
        image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(fused.labels.grid.ijk_to_ras))
        for structure in fused.report["structures"]:
            segment = slicer.vtkSegment()
            if original := originals.get(structure["name"]):
                segment.DeepCopyMetadata(original)
            segment.SetName(structure["name"])
            segment.SetLabelValue(structure["label"])
            segment.AddRepresentation(LABELMAP, image)
            segmentation.AddSegment(segment)
        return node
