"""The first stage: from the inputs to the pair that is matched, its start, and what else steers it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from attgan.geometry import Mapping, Volume
from attgan.images.field_of_view import beyond_view
from attgan.images.intensity import is_ct, scale_intensities
from attgan.images.masks import marked, masked
from attgan.job import Inputs
from attgan.kernels import Kernels
from attgan.methods.constraints import Guides, Incompressibility
from attgan.methods.grids import voxel_size, working_grid
from attgan.methods.initial import NonlinearInitial
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.refine.descent import Constraints
from attgan.pipeline.decisions.same_patient import bone_of
from attgan.pipeline.decisions.skull_stripped import find_stripped, is_cut_out
from attgan.settings import Settings

_STRIPPED = (
    "The {side} image is cut out and the other shows far more, as a whole head does beside a stripped brain. "
    "Only the region of the {side} one was matched."
)
_MASK_NEEDED = (
    "A mask is needed: the {side} image is cut out, as a stripped brain is, and its place in the other was not found. "
    "Give the other image a mask of that region."
)
_ROOM_FOR_SHADING = 2  # under a bias field, clipping would take other tissue from one scan than from the other
_FAR_BELOW_AIR = -1500
_IDLE_GUIDES = "The guide landmarks had no effect: they gave no start, and no refinement followed them."


@dataclass(frozen=True, eq=False)
class Setup:
    scaled: tuple[Volume, Volume]  # the moving image is bent, if the start bends
    pair: Pyramid
    finest: Level  # judges the transform, so here nothing is bent
    start: np.ndarray
    trusted: bool  # whether the start is known to be near, so that no other need be tried
    constraints: Constraints
    notices: list[str]
    doubts: list[str]
    swapped: Pyramid | None = None  # for the symmetric method
    both_stripped: bool = False


def prepare(
    inputs: Inputs, settings: Settings, bend: NonlinearInitial | None, kernels: Kernels, most_voxels: int
) -> Setup:
    guides, trusted, notices, doubts, symmetric = None, False, [], [], settings.method == "symmetric"
    inputs = replace(inputs, fixed=_within_view(inputs.fixed, symmetric), moving=_within_view(inputs.moving, symmetric))
    if inputs.fixed_guides and inputs.moving_guides:
        voxel = max(voxel_size(image.grid).max() for image in (inputs.fixed, inputs.moving))
        guides = Guides(inputs.fixed_guides.positions, inputs.moving_guides.positions, float(voxel) / 2)
        if not inputs.initial and settings.linear_stage != "none":
            inputs, trusted = replace(inputs, initial=Mapping(guides.rigid_fit())), guides.fix_the_turn()
        elif not (settings.guiding and settings.refines):
            guides, notices = None, [_IDLE_GUIDES]
        elif inputs.initial:
            guides = guides.before_the_bend(inputs.initial)
    fixed, moving = _scaled(inputs)
    unmasked = not (inputs.fixed_mask or inputs.moving_mask)
    if stripping := unmasked and find_stripped(inputs, (fixed, moving), settings, kernels, trusted):
        if stripping.inputs:
            inputs, trusted = stripping.inputs, True
            notices.append(_STRIPPED.format(side=stripping.side))
            fixed, moving = _scaled(inputs)
        else:
            doubts = [_MASK_NEEDED.format(side=stripping.side)]
    grid = working_grid(fixed, settings.finest_spacing, most_voxels=most_voxels)
    pair = unbent = Pyramid.from_volumes(fixed, moving, grid, kernels, most_voxels)
    if bend:
        pair = Pyramid.from_volumes(fixed, moving := bend.apply_to(moving), grid, kernels, most_voxels)
    start = inputs.initial.linear if inputs.initial else np.eye(4)
    constraints, swapped, both = Constraints(guides, _held(inputs, bend, with_bone=symmetric)), None, False
    if symmetric:
        grid = working_grid(moving, settings.finest_spacing, most_voxels=most_voxels)
        swapped = Pyramid.from_volumes(moving, fixed, grid, kernels, most_voxels)
        del fixed, moving
        fixed, moving = _scaled(inputs, _ROOM_FOR_SHADING)
        # The air around a CT can be blank too, but there the outline is the skin.
        both = is_cut_out(fixed.array) and is_cut_out(moving.array) and not is_ct(inputs.fixed)
        moving = bend.apply_to(moving) if bend else moving
    return Setup((fixed, moving), pair, unbent.levels[-1], start, trusted, constraints, notices, doubts, swapped, both)


def _within_view(image: Volume, one_patient: bool) -> Volume:
    """The edge of a scanner's view is no anatomy, so what lies beyond it counts as missing."""
    ct = is_ct(image)
    beyond = beyond_view(image) if ct or one_patient else None
    if beyond is None and ct and one_patient:  # cropped so that little of the circle is left
        beyond = image.array < _FAR_BELOW_AIR
    if beyond is None or not beyond.any():
        return image
    return replace(image, array=np.where(beyond, np.float32(np.nan), image.array))


def _held(inputs: Inputs, bend: NonlinearInitial | None, *, with_bone: bool) -> Incompressibility | None:
    def of(image: Volume, ignored: Volume | None) -> Volume | None:
        bone, marks = bone_of(image) if with_bone else None, ignored and Volume(marked(ignored, image), image.grid)
        return Volume(np.maximum(bone.array, marks.array), image.grid) if bone and marks else bone or marks

    fixed, moving = of(inputs.fixed, inputs.fixed_ignore), of(inputs.moving, inputs.moving_ignore)
    return Incompressibility(fixed, bend.apply_to(moving) if bend and moving else moving) if fixed or moving else None


def _scaled(inputs: Inputs, ceiling: float = 1) -> tuple[Volume, Volume]:
    fixed = scale_intensities(masked(inputs.fixed, inputs.fixed_mask, inputs.fixed_ignore), ceiling=ceiling)
    return fixed, scale_intensities(masked(inputs.moving, inputs.moving_mask, inputs.moving_ignore), ceiling=ceiling)
