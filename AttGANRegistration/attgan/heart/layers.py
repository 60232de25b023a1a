"""Which drawn structures share a layer, and which layers must not run into each other."""

from __future__ import annotations

import itertools

from attgan.heart.outlines import Box, Outline, labels_of, mask_of


def arrange(drawn: dict[int, Outline], box: Box) -> tuple[dict[int, int], list[list[int]]]:
    """Each label's layer, which is the one it was drawn in if it can be; and groups of labels that never overlap.

    Structures that only touch may have been drawn in separate layers. In one group, they go on tiling.
    """
    clashes = set().union(*(_overlaps(outline, box) for outline in drawn.values()))
    layer_of: dict[int, int] = {}
    for outline in drawn.values():
        for number, layer in enumerate(outline):
            for label in sorted(labels_of((layer,)) - layer_of.keys()):
                taken = {own for other, own in layer_of.items() if (label, other) in clashes}
                layer_of[label] = next(free for free in itertools.count(number) if free not in taken)
    groups: list[list[int]] = []
    for number in sorted(set(layer_of.values())):
        labels = [label for label, own in layer_of.items() if own == number]
        fitting = next((group for group in groups if clashes.isdisjoint(itertools.product(group, labels))), None)
        if fitting is None:
            groups.append(labels)
        else:
            fitting += labels
    return layer_of, groups


def _overlaps(outline: Outline, box: Box) -> set[tuple[int, int]]:
    if len(outline) == 1:
        return set()
    masks = {label: mask_of(outline, label, box) for label in labels_of(outline)}
    return {(a, b) for a, b in itertools.permutations(masks, 2) if (masks[a] & masks[b]).any()}
