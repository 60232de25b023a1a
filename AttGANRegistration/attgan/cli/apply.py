"""`attgan apply`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from attgan.cli.chain_options import add_chain, given_chain, warn
from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.images.label_maps import has_lost_labels, looks_like_labels, smallest_integers, whole_numbers
from attgan.images.notices import sentences
from attgan.images.resample import INTERPOLATIONS, background
from attgan.job import no_tick
from attgan.transforms.apply import output_grid, pull_frames, share_left_out
from attgan.transforms.chain import Chain
from attgan.transforms.dose import dose_route, dose_values
from attgan.transforms.frames_of_reference import frame_key, is_on_the_fixed_scan
from attgan.transforms.points import carry_points

if TYPE_CHECKING:
    from attgan.io.images.stacks import Stack
    from attgan.io.images.volumes import Reference

HELP = (
    "carry an image, a label map, a segmentation, a dose, a sequence or points from the moving image to the fixed one"
)
_NOTICEABLE_SHARE = 0.01
_KEEPING_VALUES = ("nearest", "label")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain(parser)
    parser.add_argument("input", type=Path, metavar="INPUT", help="what lies on the moving image")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write; its suffix is its format")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    parser.add_argument(
        "--reference", type=Path, metavar="IMAGE", help="the grid of OUTPUT (default: the field's, or else INPUT's)"
    )
    parser.add_argument(
        "--interpolation",
        choices=(*INTERPOLATIONS, "label"),
        help="label is nearest with smooth borders (default: nearest for a label map, or else linear)",
    )
    parser.add_argument(
        "--fill", type=float, metavar="VALUE", help="for what INPUT does not cover (default: its background)"
    )
    parser.add_argument(
        "--dose",
        action="store_true",
        help="INPUT is a radiotherapy dose: keep its spacing and extent, write floats and fill with 0 "
        "(default: if its file says so)",
    )
    parser.add_argument(
        "--shared-frame",
        action="store_true",
        help="both scans have one DICOM frame of reference, as the phases of a 4D CT do, so INPUT may have it too",
    )


def run(arguments: argparse.Namespace) -> None:
    from attgan.io.points import point_lists
    from attgan.io.results.folder import check_output_file

    check_output_file(
        arguments.output, arguments.overwrite, [*arguments.transforms, arguments.input, arguments.reference]
    )
    chain = given_chain(arguments)
    if arguments.input.suffix.lower() in point_lists.SUFFIXES:
        what = _apply_to_points(chain, arguments)
    else:
        what = _apply_to_voxels(chain, arguments)
    print(f"Wrote {arguments.output}: {what}.")


def _apply_to_points(chain: Chain, arguments: argparse.Namespace) -> str:
    from attgan.io.points.point_lists import read_points, write_points

    if arguments.dose:
        raise InputError(f"{arguments.input}: these are points, not a dose; leave out --dose")
    carried, beyond = carry_points(chain, read_points(arguments.input))
    write_points(carried, arguments.output, arguments.input, overwrite=arguments.overwrite)
    if beyond:
        warn(f"{beyond} of the points lie beyond the transform's grid, where it moves nothing.")
    return f"{len(carried.names)} {'point' if len(carried.names) == 1 else 'points'}"


def _apply_to_voxels(chain: Chain, arguments: argparse.Namespace) -> str:
    from attgan.io.images.stacks import Wanted, read_stack
    from attgan.io.images.volumes import read_reference

    reference = read_reference(arguments.reference) if arguments.reference else None
    stack = read_stack(arguments.input, Wanted(labels=arguments.interpolation in _KEEPING_VALUES))
    if stack.frame_of_reference and not arguments.shared_frame:
        _require_the_moving_scans(stack, chain, reference, arguments)
    carry = _apply_to_dose if stack.dose_units or arguments.dose else _apply_to_image
    what = carry(stack, chain, reference.grid if reference else output_grid(chain), arguments)
    for sentence in sentences("The input", stack) + sentences("The reference", reference):
        warn(sentence)
    return what


def _require_the_moving_scans(
    stack: Stack, chain: Chain, reference: Reference | None, arguments: argparse.Namespace
) -> None:
    frames = chain.frames
    frame = frame_key(stack.frame_of_reference)
    if not frames.fixed and reference and not arguments.reference.samefile(arguments.input):
        frames = frames._replace(fixed=frame_key(reference.frame_of_reference))
    if is_on_the_fixed_scan(frame, frames, is_dose=bool(stack.dose_units or arguments.dose)):
        otherwise = "" if frames.moving else ", or give --shared-frame if both scans have this frame of reference"
        raise InputError(
            f"{stack.name}: by its FrameOfReferenceUID, this lies on the scan that it would be carried onto; "
            f"use --invert to carry it the other way{otherwise}"
        )
    if frames.moving not in ("", frame):
        warn("The input's FrameOfReferenceUID is not the moving scan's. Check that it lies on that scan.")


def _apply_to_dose(stack: Stack, chain: Chain, target: Grid | None, arguments: argparse.Namespace) -> str:
    from attgan.cli.progress import progress_bar
    from attgan.io import write_stack
    from attgan.io.images.dose_notes import UNKNOWN_UNITS
    from attgan.io.images.stack_writing import check_stack_format

    interpolation = arguments.interpolation or "linear"
    units = stack.dose_units or UNKNOWN_UNITS
    if stack.is_segmentation:
        raise InputError(f"{stack.name}: this is a segmentation, not a dose; leave out --dose")
    if arguments.fill or interpolation == "label":
        raise InputError(f"{stack.name}: a dose is filled with 0, and takes the interpolation nearest, linear or cubic")
    route, grid = dose_route(chain, stack.grid, target)
    check_stack_format(replace(stack, dose_units=units), grid, arguments.output)
    with progress_bar() as progress:
        values = dose_values(stack.frames)
        tick = partial(progress, "Warping")
        frames = pull_frames(values, stack.volume(), grid, route, interpolation, 0, tick)
        carried = replace(stack, frames=frames, grid=grid, dose_units=units)
        write_stack(carried, arguments.output, overwrite=arguments.overwrite)
    _warn_of_inverted_folds(chain)
    return f"a dose (units: {units}), {interpolation} interpolation, filled with 0"


def _apply_to_image(stack: Stack, chain: Chain, chosen: Grid | None, arguments: argparse.Namespace) -> str:
    from attgan.cli.carried_flags import flag_warnings
    from attgan.cli.progress import progress_bar
    from attgan.io import write_stack
    from attgan.io.images.segments import without_old_flags
    from attgan.io.images.shear import grid_for_file, is_sheared, loses_shear
    from attgan.io.images.stack_writing import check_stack_format

    if chosen and not arguments.reference and chain.links[0] is not chain.warps[0] and is_sheared(chosen.axes):
        raise InputError("the matrix before the field would shear its grid; give the fixed image as --reference")
    grid = grid_for_file(chosen or stack.grid, arguments.output)
    suffix = check_stack_format(stack, grid, arguments.output)
    whole = whole_numbers(stack.frames)
    typical = max(whole, key=np.count_nonzero)  # A sequence of labels may have them in few of its frames.
    is_labels = stack.is_segmentation or looks_like_labels(typical, stack.modality)
    is_scaled = is_labels and whole is not stack.frames
    if not is_labels and not arguments.interpolation and has_lost_labels(typical):
        raise InputError(
            f"{stack.name}: this looks like a label map that was scaled to 8 bits, which lost its values; "
            "save it again as 16-bit integers, or give --interpolation"
        )
    if is_scaled:
        stack = replace(stack, frames=whole)
    interpolation = arguments.interpolation or ("nearest" if is_labels else "linear")
    empty = 0 if is_labels else background(max(stack.frames, key=np.count_nonzero), stack.modality)
    fill = empty if arguments.fill is None else arguments.fill
    if stack.is_segmentation and (interpolation in ("linear", "cubic") or fill):
        raise InputError(f"{stack.name}: a segmentation takes no --fill, and the interpolation nearest or label")

    left_out = share_left_out(Volume((stack.frames != empty).any(0), stack.grid), grid, chain)
    if left_out == 1 and not chosen:
        raise InputError(f"{stack.name}: the transform moves it off its own grid; give the fixed image as --reference")
    with progress_bar() as progress:
        frames = pull_frames(
            stack.frames, stack.volume(), grid, chain, interpolation, fill, partial(progress, "Warping")
        )
        if is_scaled and np.array_equal(frames, np.rint(frames)):
            frames = smallest_integers(frames)
        carried = replace(without_old_flags(stack), frames=frames, grid=grid)
        is_voted = interpolation == "label" and frames.dtype.kind != "f"
        has_structures = is_voted or (is_labels and interpolation in _KEEPING_VALUES)
        flagged = flag_warnings(stack, carried, chain, arguments.reference) if has_structures else []
        write_stack(carried, arguments.output, overwrite=arguments.overwrite)

    for sentence in flagged:
        warn(sentence)
    if left_out == 1 or (left_out > _NOTICEABLE_SHARE and not chosen):
        warn(f"{left_out:.0%} of the input falls outside the output's grid; choose another with --reference.")
    _warn_of_inverted_folds(chain)
    if loses_shear(chosen or stack.grid, arguments.output):
        warn("The output was resampled onto a rectangular grid, since Slicer and ITK drop the shear of a NIfTI.")
    if stack.is_segmentation and suffix != ".nrrd":
        warn("Only a .seg.nrrd keeps the names and colours of segments.")
    return f"{'labels' if is_labels else 'an image'}, {interpolation} interpolation, filled with {fill:g}"


def _warn_of_inverted_folds(chain: Chain) -> None:
    from attgan.inspection.folds import find_folds

    if any(warp.backwards and find_folds(Chain((warp.inverted(),)).as_mapping(), no_tick) for warp in chain.warps):
        warn("An inverted transform folds, and has no true inverse there; see `attgan inspect --repair`.")
