"""The landmarks that guided a transform, which cannot also judge it.

A result keeps their positions, since the user may edit or delete the point lists before inspecting it.
"""

from __future__ import annotations

import json

import numpy as np
import slicer

from attgan.job import Points, without_guides
from AttGANRegistrationLib.results import PREFIX, all_results
from AttGANRegistrationLib.scene.inputs import Guides
from AttGANRegistrationLib.scene.routes import lineage

_POSITIONS = PREFIX + "guidePositions"


def remember_guides(transform: slicer.vtkMRMLTransformNode, guides: list[Guides]) -> None:
    """The fixed ones are in the world, the moving ones in the coordinates below `transform`."""
    if guides:
        positions = [np.concatenate([points.positions for points in side]) for side in zip(*guides, strict=True)]
        transform.SetAttribute(_POSITIONS, json.dumps(np.round(positions, 4).tolist()))


def guides_behind(transform: slicer.vtkMRMLTransformNode) -> list[Guides]:
    """Those of the results among the transform and its parents. An inverse has them the other way round."""
    found = []
    chain = lineage(transform)
    for result in all_results():
        if stored := result.anchor.GetAttribute(_POSITIONS):
            fixed, moving = (Points(side, ("",) * len(side)) for side in np.array(json.loads(stored)))
            if result.transform in chain:
                found.append((fixed, moving))
            if result.inverse in chain:
                found.append((moving, fixed))
    return found


def scored_points(fixed: Points, moving: Points, guides: list[Guides]) -> tuple[Points | None, Points | None, int]:
    """The pairs that coincide with no guide, and how many others there are."""
    kept: tuple[Points | None, Points | None] = fixed, moving
    for pairs in guides:
        kept = without_guides(*kept, *pairs)
    return *kept, len(fixed.names) - (len(kept[0].names) if kept[0] else 0)
