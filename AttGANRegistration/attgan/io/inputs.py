"""The inputs of a registration, from their files or from memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io.formats import format_of
from attgan.io.images.segments import Segmentation, dicom_kind, numbered_like, segment_names
from attgan.io.images.stacks import InMemory, Source, Wanted, read_stack
from attgan.io.images.volumes import read_grid, read_labels, read_mask, read_moving_labels, read_volume
from attgan.io.points.point_lists import read_points
from attgan.io.regions import read_region
from attgan.io.transforms.read import read_transform
from attgan.job import SIDES, Inputs, check_sizes

# By a role, or its last word. All others are images.
_READERS: dict[str, Callable[[Any], Any]] = {
    "moving_labels": read_moving_labels,
    "labels": read_labels,
    "mask": read_mask,
    "ignore": read_mask,
    "points": read_points,
    "guides": read_points,
}
_AFTER_THE_OTHERS = ("fixed_labels", "initial", "region")


def read_input(role: str, path: Any) -> Any:
    return _READERS.get(role, _READERS.get(role.split("_")[-1], read_volume))(path)


def read_fixed_labels(path: Source, moving: Volume | None) -> Volume:
    """To score the moving labels by value. Slicer numbers segments as they are drawn, so there the names must pair."""
    fixed = read_labels(path)
    if isinstance(fixed, Segmentation) and isinstance(moving, Segmentation):
        return numbered_like(fixed, moving)
    return fixed


def with_dicom_structures(files: Mapping[str, Any]) -> dict[str, Any]:
    """Each structure set or DICOM segmentation among them is read, with its side's image for a grid, and checked."""
    read = dict(files)
    for role, path in files.items():
        side, _, kind = role.partition("_")
        if kind in ("labels", "mask", "ignore") and side in files and dicom_kind(path):
            stack = read_stack(path, Wanted(grids=(read_grid(files[side]),)))
            other = SIDES[1 - SIDES.index(side)]
            if stack.frame_of_reference and _frame(files[side]) not in ("", stack.frame_of_reference):
                if stack.frame_of_reference == _frame(files.get(other)):
                    raise InputError(
                        f"{path}: by its FrameOfReferenceUID, this lies on the {other} image, not the {side}"
                    )
                stack = replace(stack, notices=(*stack.notices, "has another FrameOfReferenceUID than its image."))
            read[role] = InMemory(stack, file=Path(path))
    return read


def _frame(image: Source | None) -> str:
    """Its FrameOfReferenceUID, from the headers alone."""
    if isinstance(image, InMemory):
        return image.stack.frame_of_reference
    if image is None or format_of(Path(image)) != "dicom":
        return ""
    from attgan.io.dicom.series import find_series

    return find_series(Path(image)).images[0].frame_of_reference


def read_inputs(files: Mapping[str, Any], *, by_name: bool = False) -> Inputs:
    """`files` are keyed by `job.ROLES`. Each is a path, or what its reader takes in place of one.

    `by_name` gives fixed segments the values of their moving namesakes.
    """
    check_sizes(*((str(files[side]), read_grid(files[side])) for side in SIDES))
    files = with_dicom_structures(files)
    parts = {role: read_input(role, path) for role, path in files.items() if role not in _AFTER_THE_OTHERS}
    if "fixed_labels" in files:
        parts["fixed_labels"] = read_fixed_labels(
            files["fixed_labels"], parts.get("moving_labels") if by_name else None
        )
    if "initial" in files:
        parts["initial"] = read_transform(files["initial"]).as_mapping(parts["fixed"].grid)
    if "region" in files:
        parts["region"] = read_region(files["region"], parts["fixed"].grid)
    return Inputs(**parts, label_names=segment_names(parts.get("moving_labels"), parts.get("fixed_labels")))
