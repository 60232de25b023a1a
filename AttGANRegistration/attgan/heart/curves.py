"""The figures of a cine's outlines: volumes, ejection fractions and strain. docs/reference/heart.md has the keys."""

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
from attgan.heart.strain import NoStrain, global_strain
from attgan.heart.tracks import Tracks
from attgan.images.cine import Motion
from attgan.images.metrics import voxel_ml
from attgan.images.resample import same_grid

Figures = dict[str, Any]
VENTRICLES = ("cavity", "right_ventricle")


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
    volumes = {
        label: voxel_ml(grid) * np.array([np.count_nonzero(roles.counted(outline, label)) for outline in outlines])
        for label in labels
    }
    drawn = {
        label: [n for n in drawn_frames if not isinstance(drawn_frames, Mapping) or label in drawn_frames[n]]
        for label in labels
    }
    end_diastole, how = _end_diastole(roles, volumes, drawn, tracks, fullest)
    figures: Figures = {
        "times": np.asarray(times, float).tolist(),
        "time_unit": time_unit,
        "reference": int(motion.reference),
        "drawn_frames": sorted(map(int, drawn_frames)),
        "excluded_slices": sorted(set(map(int, roles.excluded_slices))),
        "single_slice": bool(outlines) and 1 in grid.shape,
        "end_diastole": end_diastole,
        "end_diastole_from": how,
        "structures": [
            {"label": label, "name": roles.name_of(label), "role": roles.role_of(label), "volumes_ml": curve.tolist()}
            for label, curve in volumes.items()
        ],
    }
    end_systole = None
    for role in VENTRICLES:
        figures[role] = None
        if (label := roles.labels.get(role)) is not None:
            # Whoever drew both ventricles on the left one's end-systole means that frame for both.
            if end_systole is None or end_systole not in drawn[label]:
                end_systole = extreme_frame(volumes[label], -1, drawn[label])
            figures[role] = _ventricle(role, volumes[label], end_diastole, end_systole, drawn[label])
    return figures | _strain(outlines, roles, tracks, end_diastole)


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
        "agreement": None if own else agreement.sentence(role),
    }


def _strain(outlines: Sequence[Outline], roles: Roles, tracks: Tracks, end_diastole: int) -> Figures:
    if roles.myocardium is None:
        return {"strain": None, "no_strain_reason": None}
    try:
        curves, slices = global_strain(roles.counted(outlines[end_diastole], roles.myocardium), tracks, end_diastole)
    except NoStrain as reason:
        return {"strain": None, "no_strain_reason": str(reason)}
    strain: Figures = {"slices": slices}
    for name, curve in curves.items():
        peak = int(np.abs(curve).argmax())
        strain[name] = {"percent": curve.tolist(), "peak_percent": float(curve[peak]), "peak_frame": peak}
    return {"strain": strain, "no_strain_reason": None}
