"""Reads what `attgan inspect` is given."""

from __future__ import annotations

import argparse

import numpy as np

from attgan import io
from attgan.cli.chain_options import given_chain, warn
from attgan.errors import InputError
from attgan.geometry import Grid, Mapping
from attgan.images.intensity import intensity_range
from attgan.images.notices import sentences_by_role
from attgan.inspection.sample import display_range
from attgan.inspection.subject import LabelLayer, Subject
from attgan.io.dicom.patients import read_patient
from attgan.job import Tick
from attgan.transforms.chain import Chain

_ANY_GRID = Grid((8, 8, 8), np.eye(4))  # A matrix has the same figures on every grid.


def given_subject(arguments: argparse.Namespace, tick: Tick) -> Subject:
    if bool(arguments.fixed_points) != bool(arguments.moving_points):
        raise InputError("points are scored in pairs, so give both --fixed-points and --moving-points")
    if arguments.moving and not arguments.reference:
        raise InputError("the moving image is compared with the fixed one, so give that too, as --reference")
    chain = given_chain(arguments)
    if gaps := sum(int(warp.gaps.sum()) for warp in chain.warps if warp.gaps is not None):
        warn(f"The field is undefined in {gaps:,} voxels, which are filled in from their neighbours.")
    fixed, moving = (path and io.read_volume(path) for path in (arguments.reference, arguments.moving))
    fixed_structures, moving_structures = (
        io.read_structures(path) if path else () for path in (arguments.fixed_labels, arguments.moving_labels)
    )
    if fixed and moving:  # A fixed image alone may be blank: it only gives the grid.
        for image in (fixed, moving):
            if display_range(image) is None:  # That looks at a sample of the voxels, and this refuses by all.
                intensity_range(image)
    require_drawn(fixed_structures, moving_structures)
    sides = {"fixed_labels": fixed_structures, "moving_labels": moving_structures}
    labels = {role: layers[0].labels for role, layers in sides.items() if layers}
    for sentence in sentences_by_role({"fixed": fixed, "moving": moving, **labels}):
        warn(sentence)
    grid = fixed.grid if fixed else fixed_structures[0].labels.grid if fixed_structures else None
    if grid is None and not chain.warps:
        if arguments.output or moving_structures:
            raise InputError(f"{chain.name} is linear and has no grid of its own; give the fixed image as --reference")
        grid = _ANY_GRID
    return Subject(
        forward=chain.as_mapping(grid, tick),
        inverse=_inverse(chain, arguments, moving.grid if moving else None, tick),
        name=" + ".join(
            ("inverse of " if place in arguments.invert else "") + path.absolute().name
            for place, path in enumerate(arguments.transforms, 1)
        ),
        fixed=fixed,
        moving=moving,
        reference=grid,
        fixed_structures=fixed_structures,
        moving_structures=moving_structures,
        fixed_points=arguments.fixed_points and io.read_points(arguments.fixed_points),
        moving_points=arguments.moving_points and io.read_points(arguments.moving_points),
        fixed_patient=read_patient(arguments.reference if arguments.identifiers else None),
        moving_patient=read_patient(arguments.moving if arguments.identifiers else None),
    )


def require_drawn(*sides: tuple[LabelLayer, ...]) -> None:
    for layers in filter(None, sides):
        if not any(layer.labels.array.any() for layer in layers):
            raise InputError(f"{layers[0].labels.name}: the labels are empty: every voxel is 0")


def _inverse(chain: Chain, arguments: argparse.Namespace, moving: Grid | None, tick: Tick) -> Mapping | None:
    """One that files hold. An inverted link folds in the direction in which it is stored, so that one counts too."""
    if arguments.inverse:
        return io.read_transform(arguments.inverse).as_mapping(moving, tick)
    stored = [warp.stored_inverse is not None for warp in chain.warps]
    if any(warp.backwards for warp in chain.warps) or (stored and all(stored)):
        return chain.inverted().as_mapping(moving, tick)
    return None
