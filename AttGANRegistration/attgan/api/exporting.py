"""`attgan.export`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from attgan import __version__
from attgan.api.arguments import Image, PathLike, as_sources, check_choice, check_flags, check_keywords, files_among
from attgan.api.chains import GivenChain, Transforms
from attgan.errors import InputError
from attgan.geometry import Mapping, Transform
from attgan.io.images.volumes import read_grid
from attgan.io.input_file import as_path
from attgan.io.results.folder import check_folder
from attgan.io.results.pair import write_folder
from attgan.io.results.stored_reports import EXPORT
from attgan.io.transforms import exports
from attgan.migrations import EXPORT_FORMAT
from attgan.transforms.apply import output_grid

_STILL_MM = 1e-3
_ANTS = "antsApplyTransforms -d 3 -i {} -r {} -o OUTPUT"
_COMMANDS = {
    exports.ANTS_WARP: [
        f"{_ANTS.format('MOVING', 'FIXED')} -t {exports.ANTS_WARP} -t {exports.ANTS_AFFINE}",
        f"{_ANTS.format('FIXED', 'MOVING')} -t [{exports.ANTS_AFFINE},1] -t {exports.ANTS_INVERSE}",
    ],
    exports.ANTS_AFFINE: [f"{_ANTS.format('MOVING', 'FIXED')} -t {exports.ANTS_AFFINE}"],
    exports.FSL_WARP: [
        f"applywarp --rel -i MOVING -r FIXED -o OUTPUT -w {exports.FSL_WARP}",
        f"applywarp --rel -i FIXED -r MOVING -o OUTPUT -w {exports.FSL_INVERSE}",
    ],
    exports.FSL_MATRIX: [f"flirt -in MOVING -ref FIXED -out OUTPUT -applyxfm -init {exports.FSL_MATRIX}"],
}


def export(
    transform: Transforms,
    output: PathLike,
    *,
    to: str,
    fixed: Image = None,
    moving: Image = None,
    invert: bool | int | Sequence[int] = False,
    overwrite: bool = False,
    **unknown: object,
) -> list[str]:
    """Write a transform and its inverse as the files of ANTs or FSL.

    Args:
        transform: As `apply` takes it.
        output: The folder for the files.
        to: "ants" or "fsl".
        fixed: The image that gives the warp its grid. For ANTs, the default is the field's own.
        moving: FSL counts in the voxels of both images, so it needs the very two files that it will be given.
        invert: As for `apply`.
        overwrite: Replace an earlier export.

    Returns:
        That tool's commands that use the files: onto the fixed image, and for a warp also back.

    Raises:
        InputError: For an argument that cannot be used.
    """
    check_keywords(export, unknown)
    check_choice("to", to, ("ants", "fsl"))
    check_flags(overwrite=overwrite)
    given = GivenChain.of("transform", transform, invert)
    sources = as_sources({"fixed": fixed, "moving": moving})
    if to == "fsl" and len(sources) < 2:
        raise InputError("FSL counts in the voxels of both images, so give --fixed and --moving, as FSL will get them")
    folder = as_path("output", output)
    files = files_among(*given.files, *sources.values())
    check_folder(folder, [], overwrite, files, EXPORT)
    grids = {side: read_grid(source) for side, source in sources.items()}
    chain = given.read()
    grid = grids.get("fixed") or output_grid(chain) or chain.domain
    forward = chain.as_mapping(grid)
    if forward.field and np.abs(forward.field.steps).max() * forward.field.grid.spacing.max() > _STILL_MM:
        whole = Transform(forward, chain.inverted().as_mapping(grids.get("moving")))
    else:  # A linear result is stored as a field too.
        whole = Transform(Mapping(forward.linear), Mapping(np.linalg.inv(forward.linear)))
    writers = exports.fsl_files(whole, **grids) if to == "fsl" else exports.ants_files(whole, grid)
    commands = next(lines for name, lines in _COMMANDS.items() if name in writers)
    report = {"format_version": EXPORT_FORMAT, "versions": {"attgan": __version__}, "to": to, "commands": commands}
    write_folder(folder, writers, EXPORT, report, overwrite, files)
    return list(commands)
