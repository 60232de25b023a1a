"""Reads what `inspect` is given."""

from __future__ import annotations

from collections import abc
from typing import Any

import numpy as np

from attgan import io
from attgan.api.chains import GivenChain
from attgan.api.log import log
from attgan.errors import InputError
from attgan.geometry import Grid, Mapping
from attgan.images.intensity import intensity_range
from attgan.images.notices import sentences_by_role
from attgan.inspection.sample import display_range
from attgan.inspection.subject import Subject
from attgan.io.dicom.patients import read_patient
from attgan.io.inputs import with_dicom_structures
from attgan.job import SIDES, Tick
from attgan.transforms.apply import image_of_a_coarse_field
from attgan.transforms.chain import Chain
from attgan.workflows import paired, require_drawn, with_label_names

_ANY_GRID = Grid((8, 8, 8), np.eye(4))  # A matrix has the same figures on every grid.


def read_subject(
    given: GivenChain,
    inverse: GivenChain | None,
    sources: abc.Mapping[str, Any],
    label_names: dict[int, str],
    tick: Tick,
    *,
    identifiers: bool,
    needs_grid: bool,
) -> Subject:
    """`sources` are the images, labels, points and masks, by their roles."""
    if ("fixed_points" in sources) != ("moving_points" in sources):
        raise InputError("points are scored in pairs, so give both --fixed-points and --moving-points")
    if "moving" in sources and "fixed" not in sources:
        raise InputError("the moving image is compared with the fixed one, so give that too, as --reference")
    for side in SIDES:
        if side not in sources and sources.keys() & {f"{side}_mask", f"{side}_ignore"}:
            raise InputError(f"a mask says where the {side} image counts, so give that image too")
    chain = given.read()
    if gaps := sum(int(warp.gaps.sum()) for warp in chain.warps if warp.gaps is not None):
        log.warning("The field is undefined in %s voxels, which are filled in from their neighbours.", f"{gaps:,}")
    sources = with_dicom_structures(sources)
    images = {side: io.read_volume(sources[side]) for side in ("fixed", "moving") if side in sources}
    layers = {role: io.read_structures(source) for role, source in sources.items() if role.endswith("_labels")}
    layers = with_label_names(paired(layers), label_names)
    if "moving" in images:  # A fixed image alone may be blank: it only gives the grid.
        for image in images.values():
            if display_range(image) is None:  # That looks at a sample of the voxels, and this refuses by all.
                intensity_range(image)
    require_drawn(*layers.values())
    volumes = images | {role: side[0].labels for role, side in layers.items()}
    for sentence in sentences_by_role(volumes):
        log.warning("%s", sentence)
    grid = next((volumes[role].grid for role in ("fixed", "fixed_labels") if role in volumes), None)
    if grid is None and not chain.warps:
        if needs_grid or "moving_labels" in layers:
            raise InputError(f"{chain.name} is linear and has no grid of its own; give the fixed image as --reference")
        grid = _ANY_GRID
    grid = grid or image_of_a_coarse_field(chain)
    points = {role: io.read_points(source) for role, source in sources.items() if role.endswith("_points")}
    masks = {role: io.read_mask(source) for role, source in sources.items() if role.endswith(("_mask", "_ignore"))}
    subject = Subject(
        forward=chain.as_mapping(grid, tick),
        inverse=_inverse(chain, inverse, images["moving"].grid if "moving" in images else None, tick),
        name=given.title,
        fixed=images.get("fixed"),
        moving=images.get("moving"),
        reference=grid,
        fixed_structures=layers.get("fixed_labels", ()),
        moving_structures=layers.get("moving_labels", ()),
        fixed_points=points.get("fixed_points"),
        moving_points=points.get("moving_points"),
        fixed_patient=read_patient(sources.get("fixed") if identifiers else None),
        moving_patient=read_patient(sources.get("moving") if identifiers else None),
        as_one_patient=given.as_one_patient,
    )
    return subject.within(masks)


def _inverse(chain: Chain, given: GivenChain | None, moving: Grid | None, tick: Tick) -> Mapping | None:
    """One that is stored. An inverted link folds in the direction in which it is stored, so that one counts too."""
    if given:
        return given.read().as_mapping(moving, tick)
    stored = [warp.stored_inverse is not None for warp in chain.warps]
    if any(warp.backwards for warp in chain.warps) or (stored and all(stored)):
        return chain.inverted().as_mapping(moving, tick)
    return None
