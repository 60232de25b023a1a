"""The figures of a sequence's outlines: volumes, paths and a heart's own. docs/reference/heart.md has the keys."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.heart import agreement
from attgan.heart.outlines import Outline, labels_of
from attgan.heart.phases import extreme_frame, fullest_frame
from attgan.heart.roles import TITLES, Roles
from attgan.heart.strain import strain_figures
from attgan.heart.structures import course_of
from attgan.heart.tracks import Tracks
from attgan.heart.valve_plane import ValvePlane, find_valve_plane
from attgan.heart.wall import NoStrain, find_wall
from attgan.images.cine import Motion
from attgan.images.metrics import voxel_ml
from attgan.images.resample import same_grid

Figures = dict[str, Any]
VENTRICLES = ("cavity", "right_ventricle")
_MUSCLE_DENSITY = 1.05  # g/mL
_NEARLY_ALL = 0.8  # of the stroke volume
_BASE_UNKNOWN = "the right ventricle's base moves through the slices. Outline {}"
_WITHOUT_A_PLANE = "end-systole as well, or the myocardium in a short-axis stack, which tells how far"


def is_a_heart(motion: Motion, roles: Roles) -> bool:
    """Unless the registration found no heartbeat, and the user spoke of none."""
    decided = {decision["name"]: decision["value"] for decision in motion.report.get("decisions", [])}
    return bool(decided.get("heartbeat", True) or roles.labels or roles.end_diastole is not None)


def measure(
    outlines: Sequence[Outline],
    motion: Motion,
    times: Sequence[float] | np.ndarray,
    time_unit: str,
    roles: Roles,
    drawn_frames: Collection[int],
    fullest: int | None = None,
) -> Figures:
    """`outlines` has one for each frame, or none. The figures are strict JSON.

    `drawn_frames` may be a dict of the labels drawn on each; otherwise all structures count as drawn there.
    `fullest` is end-diastole as the images suggest it, for when neither the user nor a ventricle says.
    """
    count = len(motion.transforms)
    if len(times) != count or len(outlines) not in (0, count):
        raise InputError(
            f"the motion has {count} frames, but there are {len(outlines)} outlines and {len(times)} times"
        )
    field = motion.transforms[0].forward.field
    assert field is not None
    grid = next((layer.grid for outline in outlines for layer in outline), field.grid)
    outlines = [outline or (Volume(np.zeros(grid.shape, np.uint8), grid),) for outline in outlines]
    if not all(layer.grid is grid or same_grid(layer.grid, grid) for outline in outlines for layer in outline):
        raise InputError("the outlines do not all lie on the cine's grid")
    tracks = Tracks(motion, grid)
    labels = sorted(set().union(*map(labels_of, outlines)))
    if outlines or roles.labels:
        roles.check(labels, outlines, grid, count)
    drawn = {
        label: [n for n in drawn_frames if not isinstance(drawn_frames, Mapping) or label in drawn_frames[n]]
        for label in labels
    }
    courses = {label: course_of(label, outlines, roles, grid) for label in labels}
    volumes = {label: voxel_ml(grid) * course.areas.sum(1) for label, course in courses.items()}
    plane, under_it = _valve_plane(outlines, roles, drawn, tracks)
    for role, label in roles.labels.items():
        if plane and role in under_it:
            volumes[label] = voxel_ml(grid) * plane.below(role, courses[label].areas)
    is_heart = is_a_heart(motion, roles)
    end_diastole, how = int(motion.reference), "the reference"
    if is_heart:
        end_diastole, how = _end_diastole(roles, volumes, drawn, tracks, fullest)
    figures: Figures = {
        "times": np.asarray(times, float).tolist(),
        "time_unit": time_unit,
        "reference": int(motion.reference),
        "drawn_frames": sorted(map(int, drawn_frames)),
        "excluded_slices": sorted(set(map(int, roles.excluded_slices))),
        "single_slice": bool(outlines) and 1 in grid.shape,
        "heartbeat": is_heart,
        "end_diastole": end_diastole,
        "end_diastole_from": how,
        "structures": [
            {
                "label": label,
                "name": roles.name_of(label),
                "role": roles.role_of(label),
                "volumes_ml": volumes[label].tolist(),
                "centres_ras": courses[label].centres,
            }
            for label in labels
        ],
        "valve_plane": None,
    }
    if plane:
        descent = plane.thickness * (plane.depths - plane.depths[end_diastole])
        figures["valve_plane"] = {"descent_mm": descent.tolist(), "roles": under_it}
    figures |= _ventricles(roles, volumes, drawn, end_diastole)
    if (right := roles.right_ventricle) is not None:
        figures["right_ventricle"] |= _withheld(volumes[right], drawn[right], "right_ventricle" in under_it, tracks)
    figures |= _strain(outlines, roles, tracks, end_diastole, np.asarray(times, float), time_unit)
    return figures | {"mass_g": _mass(volumes, roles, end_diastole, figures)}


def _valve_plane(
    outlines: Sequence[Outline], roles: Roles, drawn: dict[int, list[int]], tracks: Tracks
) -> tuple[ValvePlane | None, list[str]]:
    """With the roles that it bounds: those drawn on one frame. Further drawn frames say better where the base is."""
    once = {role: drawn[label][0] for role, label in roles.labels.items() if len(drawn[label]) == 1}
    if roles.myocardium is None or not once:
        return None, []
    frame = next(iter(once.values()))
    plane = find_valve_plane(roles.counted(outlines[frame], roles.myocardium), frame, tracks)
    return plane, [role for role, own in once.items() if own == frame and plane]


def _withheld(volumes: np.ndarray, drawn: list[int], has_plane: bool, tracks: Tracks) -> Figures:
    """Without a valve plane the right ventricle's ejection fraction reads 25 points low, and from end-systole 12."""
    is_a_stack = tracks.across is not None and tracks.grid.shape[tracks.across] > 1
    both_ends = len(drawn) > 1 and np.ptp(volumes[drawn]) >= _NEARLY_ALL * np.ptp(volumes)
    is_full = _is_drawn_full(volumes, drawn)
    if not is_a_stack or both_ends or (has_plane and is_full):
        return {}
    unknown = dict.fromkeys(("esv_ml", "stroke_volume_ml", "ejection_fraction_percent", "agreement"))
    return unknown | {"withheld": _BASE_UNKNOWN.format(_WITHOUT_A_PLANE if is_full else "end-diastole as well")}


def _is_drawn_full(volumes: np.ndarray, drawn: list[int]) -> bool:
    return any(volumes[frame] - volumes.min() >= _NEARLY_ALL * np.ptp(volumes) for frame in drawn)


def _mass(volumes: dict[int, np.ndarray], roles: Roles, end_diastole: int, figures: Figures) -> float | None:
    """A slice or a long-axis view holds only a part of the wall."""
    if roles.myocardium is None or figures["single_slice"] or "longitudinal" in (figures["strain"] or ()):
        return None
    return _MUSCLE_DENSITY * float(volumes[roles.myocardium][end_diastole])


def _end_diastole(
    roles: Roles, volumes: dict[int, np.ndarray], drawn: dict[int, list[int]], tracks: Tracks, fullest: int | None
) -> tuple[int, str]:
    if roles.end_diastole is not None:
        return int(roles.end_diastole), "given"
    for role in VENTRICLES:
        if (label := roles.labels.get(role)) is not None:
            frame = extreme_frame(volumes[label], 1, drawn[label])
            largest = volumes[label][frame] == volumes[label].max()
            return frame, f"largest {TITLES[role]}" if largest else f"drawn, and the {TITLES[role]} is all but largest"
    if fullest is not None:
        return int(fullest), "estimated from the images and the motion"
    return fullest_frame(None, tracks), "estimated from the motion"


def _ventricles(
    roles: Roles, volumes: dict[int, np.ndarray], drawn: dict[int, list[int]], end_diastole: int
) -> Figures:
    figures: Figures = dict.fromkeys(VENTRICLES)
    end_systole = None
    for role in VENTRICLES:
        if (label := roles.labels.get(role)) is not None:
            # Whoever drew both ventricles on the left one's end-systole means that frame for both.
            if end_systole is None or end_systole not in drawn[label]:
                end_systole = extreme_frame(volumes[label], -1, drawn[label])
            figures[role] = _ventricle(role, volumes[label], end_diastole, end_systole, drawn[label])
    return figures


def _ventricle(role: str, volumes: np.ndarray, end_diastole: int, end_systole: int, drawn: list[int]) -> Figures:
    full = float(volumes[end_diastole])
    empty = float(volumes[end_systole])
    own = end_diastole in drawn and end_systole in drawn
    return {
        "end_diastole": end_diastole,
        "end_systole": end_systole,
        "edv_ml": full,
        "esv_ml": empty,
        "stroke_volume_ml": full - empty,
        "ejection_fraction_percent": 100 * (full - empty) / full if full else None,
        "both_drawn": own,
        "agreement": None if own else agreement.sentence(role, _is_drawn_full(volumes, drawn)),
        "withheld": None,
    }


def _strain(
    outlines: Sequence[Outline], roles: Roles, tracks: Tracks, end_diastole: int, times: np.ndarray, time_unit: str
) -> Figures:
    if roles.myocardium is None:
        return {"strain": None, "no_strain_reason": None}
    outline = outlines[end_diastole]
    try:
        wall = find_wall(roles.counted(outline, roles.myocardium), tracks.grid)
    except NoStrain as reason:
        return {"strain": None, "no_strain_reason": str(reason)}
    right = None if roles.right_ventricle is None else roles.counted(outline, roles.right_ventricle)
    return {"strain": strain_figures(wall, right, tracks, end_diastole, times, time_unit), "no_strain_reason": None}
