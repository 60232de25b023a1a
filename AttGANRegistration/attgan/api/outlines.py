"""The arguments of `register_cine` that say what is drawn where."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from attgan.api.arguments import whole_number, wrong
from attgan.errors import InputError
from attgan.heart.drawn_frame import find_frame
from attgan.heart.outlines import Outline, onto_grid
from attgan.images.cine import Cine
from attgan.io.images.stacks import InMemory
from attgan.io.in_memory.conversion import as_source

_TWICE = "frame {} is given two sets of labels; those of --labels are the reference frame's"
UNNAMED = -1  # stands for the frame of `labels` until that is found


def label_sources(reference: int | None, labels: object, also_labels: object) -> dict[int, Path | InMemory]:
    """By frame."""
    sources = {} if labels is None else {UNNAMED if reference is None else reference: as_source(labels, "labels")}
    pairs = list(also_labels.items()) if isinstance(also_labels, Mapping) else also_labels
    if not isinstance(pairs, list | tuple) or not all(isinstance(it, list | tuple) and len(it) == 2 for it in pairs):
        raise wrong("also_labels", "a dictionary from frame numbers to label maps", also_labels)
    for key, image in pairs:
        frame = whole_number("each frame of also_labels", key)
        if frame < 0:
            raise InputError(f"frames count from 0, so there is no frame {frame}")
        if frame in sources:
            raise InputError(_TWICE.format(frame))
        sources[frame] = as_source(image, f"also_labels[{frame}]")
    return sources


def with_reference(cine: Cine, drawn: dict[int, Outline]) -> tuple[int, dict[int, Outline]]:
    """Where no reference was named: the frame that the labels fit, or else 0; and the outlines by their frames."""
    if UNNAMED not in drawn:
        return 0, drawn
    others = {frame: outline for frame, outline in drawn.items() if frame != UNNAMED}
    reference = find_frame(cine, onto_grid(drawn[UNNAMED], cine.grid))
    if reference is None:
        raise InputError("the labels follow the edges of no frame, so name the one they were drawn on: --reference N")
    if reference in others:
        raise InputError(_TWICE.format(reference))
    return reference, {reference: drawn[UNNAMED], **others}


def role_labels(given: Mapping[str, object], names: dict[int, str], is_drawn: bool) -> dict[str, int]:
    """The label of each role that was given one, as a value or a name."""
    labels = {}
    for role, label in given.items():
        if label is None:
            continue
        option = f"--{role.replace('_', '-')}"
        if not is_drawn:
            raise InputError(f"{option} names one of the structures of --labels, so give that too")
        if isinstance(label, str):
            labels[role] = _named(option, label, names)
        else:
            labels[role] = whole_number(role, label, "a label's value or a segment's name")
    return labels


def _named(option: str, given: str, names: dict[int, str]) -> int:
    """A segment's name comes first, since it may be a number."""
    for value, name in names.items():
        if name == given:
            return value
    if given.isdecimal():
        return int(given)
    if not names:
        raise InputError(f"{option} {given}: a label map has no names, so give the label's value")
    raise InputError(f"{option} {given}: there is no such segment; there are {', '.join(map(repr, names.values()))}")
