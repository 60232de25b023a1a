"""From a caller's image to what the readers take, and from a result back to the caller's type."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from nibabel.spatialimages import SpatialImage

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.images.cine import Cine
from attgan.images.resample import same_grid
from attgan.io.images.segments import Segmentation
from attgan.io.images.stacks import FrameAxis, InMemory, Layout, Source, Stack, named
from attgan.io.in_memory import ants_images, nibabel_images, simpleitk_images
from attgan.io.in_memory.voxels import own_copy
from attgan.io.input_file import as_path, described, naming

IMAGES = "a path, a SimpleITK, nibabel or ANTs image, or an attgan.Volume"
_LIBRARIES = {"SimpleITK": simpleitk_images, "nibabel": nibabel_images, "ants": ants_images}


def as_source(image: object, name: str, accepted: str = IMAGES) -> Path | InMemory:
    """A path, or a copy of an image in memory. `name` is what messages call that, and `accepted` what they offer."""
    if isinstance(image, InMemory):
        return image
    if isinstance(image, str | os.PathLike):
        return as_path(name, image)
    if isinstance(image, Volume | Cine):
        with naming(name):
            return _from_own(image, name)
    library = _library_of(image)
    if library is None:
        advice = ""
        if isinstance(image, np.ndarray):
            advice = (
                ". An array has no geometry: give attgan.Volume(array, attgan.Grid.from_ijk(array.shape, ijk_to_ras))"
            )
        raise InputError(f"{name} must be {accepted}, not {described(image)}{advice}")
    with naming(name):
        held: InMemory = _LIBRARIES[library].read(image)
    return replace(held, stack=named(held.stack, name))


def _library_of(image: object) -> str | None:
    if isinstance(image, sitk.Image):
        return "SimpleITK"
    if isinstance(image, SpatialImage):
        return "nibabel"
    # Whoever has an ANTs image has imported the library, which takes seconds and is no dependency.
    if isinstance(image, getattr(sys.modules.get("ants"), "ANTsImage", ())):
        return "ants"
    return None


def _from_own(image: Volume | Cine, name: str) -> InMemory:
    if isinstance(image, Cine):
        axis = FrameAxis(tuple(repr(float(time)) for time in image.times), unit=image.time_unit)
        stack = Stack(own_copy(image.frames), image.grid, axis=axis)
    elif isinstance(image, Segmentation) and image.stack:
        stack = replace(image.stack, frames=own_copy(image.stack.frames))
    else:
        frames = own_copy(image.array[None])
        stack = Stack(
            frames,
            image.grid,
            modality=image.modality,
            frame_of_reference=image.frame_of_reference,
            patient_id=image.patient_id,
        )
    stack = replace(stack, name=image.name or name, notices=image.notices)
    # One that was read is named after its file.
    return InMemory(stack, file=Path(image.name) if image.name else None)


def layout_of(source: Source | None) -> Layout | None:
    """None for a file and for attgan's own types."""
    return source.layout if isinstance(source, InMemory) else None


def as_foreign(stack: Stack, like: Layout, places: Iterable[Layout | None]) -> Any:
    """A new image of the library of `like`.

    The first of `places` that is of that library and lies on the stack's grid lends its header's geometry, unrounded,
    and its number of axes. Libraries refuse to combine images that differ in those.
    """
    fitting = (it for it in (*places, like) if it and it.library == like.library and same_grid(it.grid, stack.grid))
    place = next(fitting, None)
    size: tuple[int, ...] = stack.grid.shape[::-1]
    if len(stack.frames) > 1:
        size = (*size, len(stack.frames))
    if place and np.prod(place.size) == stack.frames.size:
        size = place.size
    elif len(like.size) == 2 and _is_planar(stack):
        size = size[:2]
    return _LIBRARIES[like.library].make(stack, size, place)


def _is_planar(stack: Stack) -> bool:
    """Whether it is one axial slice at S = 0, which is where a 2D image lies."""
    matrix = stack.grid.ijk_to_ras
    return stack.frames.shape[:2] == (1, 1) and np.allclose(matrix[2, [0, 1, 3]], 0, atol=1e-6)
