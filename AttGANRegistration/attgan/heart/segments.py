"""The American Heart Association's segments of the left ventricle, without the apical cap, which has no cavity."""

from __future__ import annotations

import numpy as np

from attgan.heart.wall import NoStrain, Wall

_RING = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
_NAMES = [
    *(f"{level} {side}" for level in ("Basal", "Mid") for side in _RING),
    *(f"Apical {side}" for side in ("anterior", "septal", "inferior", "lateral")),
]
SEGMENTS = dict(enumerate(_NAMES, 1))
_FRONT_AND_UP = np.array([0, 1, 1]) / np.sqrt(2)  # in RAS, roughly where the anterior wall faces
_LEAST_FACING = 0.15
_INSERTIONS = (2, 98)  # percentiles of the right ventricle's directions from the left one's middle


def segment_numbers(wall: Wall, right: np.ndarray | None) -> np.ndarray:
    """The segment of each of the wall's voxels. `right` is the right ventricle's mask, which marks the septum."""
    if not wall.is_short_axis or len(wall.slices) < 3:
        raise NoStrain("they need three or more short-axis slices")
    slices = wall.slices if wall.base_first else wall.slices[::-1]
    thirds = 3 * (2 * np.arange(len(slices)) + 1) // (2 * len(slices))
    plane = [axis for axis in range(3) if axis != wall.across]
    spacing = wall.grid.spacing[plane]
    places = (wall.voxels[plane].T * spacing) @ (1, 1j)
    levels = np.zeros(len(places), int)
    beside = []
    for number, third in zip(slices, thirds, strict=True):
        own = wall.voxels[wall.across] == number
        middle = places[own].mean()  # of each slice, since breath-holds shift them
        places[own] -= middle
        levels[own] = third
        if right is not None and (voxels := np.argwhere(right.take(number, wall.across))).size:
            beside.append((voxels * spacing) @ (1, 1j) - middle)
    if not beside:
        raise NoStrain("outline and name the right ventricle too, which marks the septum")
    septum = _middle_of_septum(beside)
    quarter_turn = wall.grid.axes[:, plane] / spacing @ (-septum.imag, septum.real)
    facing = quarter_turn @ _FRONT_AND_UP
    if abs(facing) < _LEAST_FACING:
        raise NoStrain("the image's orientation does not tell the anterior wall from the inferior")
    # From the middle of the anterior wall, over the septum to the inferior wall.
    degrees = 90 - np.sign(facing) * np.angle(places / septum, deg=True)
    sixths = np.floor(degrees / 60 + 0.5).astype(int) % 6
    quarters = np.floor(degrees / 90 + 0.5).astype(int) % 4
    return np.where(levels < 2, 1 + 6 * levels + sixths, 13 + quarters)


def _middle_of_septum(beside: list[np.ndarray]) -> complex:
    """Half-way between the right ventricle's insertions. The outflow tract at the base must not turn it."""
    towards = np.concatenate(beside).mean()
    turns = [np.percentile(np.angle(own / towards), _INSERTIONS).mean() for own in beside]
    return complex(np.exp(1j * (np.angle(towards) + np.median(turns))))
