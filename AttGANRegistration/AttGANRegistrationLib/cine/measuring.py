"""Measures a result again, from the outlines and the transforms that the scene holds now."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.heart.anatomy import check_anatomy
from attgan.heart.curves import measure
from attgan.heart.sequences import jacobians
from attgan.heart.tracks import Tracks
from attgan.images.cine import Cine, Motion
from AttGANRegistrationLib.cine import curves
from AttGANRegistrationLib.cine.fields import read_motion
from AttGANRegistrationLib.cine.nodes import CineNodes
from AttGANRegistrationLib.cine.outlines import Segments, described, read_outline, values_of
from AttGANRegistrationLib.cine.roles import CineRoles
from AttGANRegistrationLib.cine.sequences import items, volume_nodes

_measured: dict[str, object] = {}  # by the ID of an anchor, the state of the outlines that its figures are of


def update(result: CineNodes) -> None:
    """Does nothing unless the outlines have changed. Without them, the last figures stay."""
    if result.segmentations is not None and _measured.get(result.anchor.GetID()) != _state_of(result):
        note_as_measured(result)
        try:
            apply_roles(result, CineRoles(**result.recall("roles")))
        except InputError as error:
            curves.write_problem(result, str(error))


def note_as_measured(result: CineNodes) -> None:
    _measured[result.anchor.GetID()] = _state_of(result)


def apply_roles(result: CineNodes, roles: CineRoles) -> None:
    """Roles that do not fit raise `InputError`, and change nothing."""
    run = result.recall("run")
    grid = result.grid
    frames = result.frames_of(result.segmentations)
    if run["drawn"] and not frames:
        raise InputError(_("outlines of this result have been deleted"))
    segments = segments_in(result)
    motion = read_motion(result)
    values = values_of(segments)
    owner = _("{name} outlines").format(name=run["name"])
    own = roles.for_engine(segments, owner)
    outlines = [read_outline(node, grid, values) for node in frames]
    drawn = {int(frame): {values[key] for key in keys if key in values} for frame, keys in run["drawn"].items()}
    figures = measure(outlines, motion, run["times"], run["timeUnit"], own, drawn, run["fullest"])
    if figures["end_diastole"] != result.recall("endDiastole"):
        _redo_jacobians(result, motion, figures["end_diastole"])
    with slicer.util.NodeModify(result.anchor):
        result.store("roles", asdict(roles.resolved(segments, owner)))
        result.store("endDiastole", figures["end_diastole"])
        curves.write_figures(result, figures, segments)


def check_roles(result: CineNodes, roles: CineRoles) -> None:
    """Against the anatomy, as it is outlined on the reference frame."""
    if frames := result.frames_of(result.segmentations):
        segments = segments_in(result)
        outline = read_outline(frames[result.reference], result.grid, values_of(segments))
        check_anatomy(
            outline, roles.for_engine(segments, _("{name} outlines").format(name=result.recall("run")["name"]))
        )


def segments_in(result: CineNodes) -> Segments:
    """Each frame has a list of its own. Names and colours are those of the reference frame."""
    frames = result.frames_of(result.segmentations)
    return described(frames[result.reference :] + frames[: result.reference])


def _redo_jacobians(result: CineNodes, motion: Motion, end_diastole: int) -> None:
    if result.frames_of(result.jacobians):
        run = result.recall("run")
        grid = result.grid
        blank = Cine(np.broadcast_to(0, (len(run["times"]), *grid.shape)), grid, np.array(run["times"]))
        sizes = jacobians(blank, Tracks(motion, grid), end_diastole)
        with slicer.util.NodeModify(result.jacobians):
            for node, value in zip(volume_nodes(sizes), run["indexValues"], strict=True):
                result.jacobians.UpdateDataNodeAtValue(node, value)


def _state_of(result: CineNodes) -> object:
    state: list[object] = []
    for segmentation in (
        (node.GetSegmentation() for node in items(result.segmentations)) if result.segmentations else ()
    ):
        for segment in map(segmentation.GetSegment, keys := segmentation.GetSegmentIDs()):
            shape = segment.GetRepresentation(segmentation.GetSourceRepresentationName())
            state.append((segment.GetName(), segment.GetColor(), segment.GetLabelValue(), shape and shape.GetMTime()))
        state.append(keys)
    return state
