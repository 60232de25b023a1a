"""Which scan's coordinates each end of a transform has, as DICOM's FrameOfReferenceUID tells."""

from __future__ import annotations

import hashlib
from typing import NamedTuple


class Frames(NamedTuple):
    """As `frame_key` gives them. Either is empty where it is not known."""

    fixed: str = ""
    moving: str = ""

    def swapped(self) -> Frames:
        return Frames(self.moving, self.fixed)


def frame_key(uid: str) -> str:
    """What a result may store in place of the UID, which can hold a date and leads to a patient."""
    return hashlib.sha256(uid.encode(errors="replace")).hexdigest()[:16] if uid else ""


def is_on_the_fixed_scan(frame: str, frames: Frames, is_dose: bool) -> bool:
    """Whether something that should lie on the moving scan lies on the other one.

    Scans of one visit share a frame. So where the moving scan's is not known, an image gets the benefit of the doubt.
    A dose does not, since nothing in it would show the mistake.
    """
    return bool(frame) and frame == frames.fixed and frame != frames.moving and (is_dose or bool(frames.moving))
