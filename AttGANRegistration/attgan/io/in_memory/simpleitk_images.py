"""SimpleITK's images."""

from __future__ import annotations

from dataclasses import replace

import SimpleITK as sitk

from attgan.errors import InputError
from attgan.io.images import dose_notes, limits, nrrd_mha
from attgan.io.images.itk_writing import itk_image
from attgan.io.images.kept_notes import kept_notes
from attgan.io.images.segments import notes_on_grid
from attgan.io.images.stacks import InMemory, Layout, Stack
from attgan.io.in_memory.itk_geometry import geometry_for, held
from attgan.io.in_memory.voxels import require_scalar

_MODALITY = "0008|0060"  # DICOM's tag
_RUN_LENGTH_TYPES = (sitk.sitkLabelUInt8, sitk.sitkLabelUInt16, sitk.sitkLabelUInt32, sitk.sitkLabelUInt64)


def read(image: sitk.Image) -> InMemory:
    if image.GetPixelID() in _RUN_LENGTH_TYPES:
        image = sitk.LabelMapToLabel(image)
    if image.GetPixelID() in (sitk.sitkComplexFloat32, sitk.sitkComplexFloat64):
        raise InputError(limits.COMPLEX)
    require_scalar(image.GetNumberOfComponentsPerPixel())
    size = image.GetSize()
    limits.array_shape(size[:3])  # An empty image has no array to view.
    source = held("SimpleITK", sitk.GetArrayViewFromImage(image), size, nrrd_mha.geometry_of(image))
    notes = nrrd_mha.notes_of(image)
    units = dose_notes.units_in_notes(notes) or dose_notes.units_in_description(notes.get("descrip", ""))
    stack = replace(source.stack, dose_units=units, modality=notes.get(_MODALITY, "").strip())
    # SimpleITK keeps the header of a .seg.nrrd, whose segments are paired by name.
    if (segmented := replace(stack, notes=kept_notes(notes))).is_segmentation:
        stack = segmented
    return replace(source, stack=stack)


def make(stack: Stack, size: tuple[int, ...], place: Layout | None) -> sitk.Image:
    geometry = geometry_for(stack, len(size), place)
    image = itk_image(stack.frames.reshape(size[::-1]), geometry)
    if stack.is_segmentation:
        for key, text in notes_on_grid(stack.notes, stack.grid).items():
            image.SetMetaData(key, text)
    if stack.dose_units:
        image.SetMetaData(dose_notes.KEY, stack.dose_units)
    return image
