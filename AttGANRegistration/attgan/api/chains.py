"""The transforms that a caller names, as one chain."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from attgan.api.arguments import files_among, whole_numbers, wrong
from attgan.api.registration import PlacedTransform, Registration
from attgan.errors import InputError
from attgan.geometry import Mapping, Transform
from attgan.io.images.stacks import Layout
from attgan.io.input_file import as_path
from attgan.io.results.stored_reports import AFFINE, read_report
from attgan.io.transforms.fields import as_stored
from attgan.io.transforms.read import read_direction, read_transform
from attgan.report.schema import was_one_patients
from attgan.transforms.chain import Chain, Warp

Transforms: TypeAlias = Any
"""A result or its `transform`; the path of an ITK transform, a displacement field or a folder of results; or a list."""

_ACCEPTED = "a result of register, a result's transform, the path of a transform or of a folder of results, or a list"


@dataclass(frozen=True, eq=False)
class GivenChain:
    """Checked, but not yet read."""

    parts: list[Path | Chain | Transform | Mapping]  # from the fixed image to the moving one
    inverted_places: list[int]  # counted from 1

    @classmethod
    def of(cls, name: str, given: Transforms, invert: object = ()) -> GivenChain:
        listed = given if isinstance(given, list | tuple) else [given]
        if not listed:
            raise InputError(f"{name} is an empty list; give at least one transform")
        parts = [_part(name, one) for one in listed]
        if isinstance(invert, bool | np.bool_):
            return cls(parts[::-1], list(range(1, len(parts) + 1))) if invert else cls(parts, [])
        places = whole_numbers("invert", invert, "True, or the numbers of transforms, counted from 1")
        for place in places:
            if not 1 <= place <= len(parts):
                raise InputError(f"--invert {place}: the transforms are numbered from 1 to {len(parts)}")
        return cls(parts, places)

    @property
    def files(self) -> list[Path]:
        return files_among(*self.parts)

    @property
    def layouts(self) -> list[Layout | None]:
        """Of the images that results in memory were made from, the one on the fixed side first."""
        found: list[Layout | None] = []
        for place, part in enumerate(self.parts, 1):
            if isinstance(part, PlacedTransform):
                found += part.layouts[::-1] if place in self.inverted_places else part.layouts
        return found

    @property
    def as_one_patient(self) -> bool:
        """Whether each is a result that was registered as one patient's."""
        return all(map(_as_one_patient, self.parts))

    @property
    def title(self) -> str:
        titles = []
        for place, part in enumerate(self.parts, 1):
            title = part.absolute().name if isinstance(part, Path) else "the transform"
            titles.append(f"inverse of {title}" if place in self.inverted_places else title)
        return " + ".join(titles)

    def read(self) -> Chain:
        self._refuse_a_matrix_given_twice()
        chains = enumerate(map(_chain, self.parts), 1)
        return reduce(Chain.then, (it.inverted() if place in self.inverted_places else it for place, it in chains))

    def read_one_way(self) -> Chain:
        """Without stored inverses, which would double the memory. A few points are quickly inverted by search."""
        self._refuse_a_matrix_given_twice()
        chains = (_one_way(part, place in self.inverted_places) for place, part in enumerate(self.parts, 1))
        return reduce(Chain.then, chains)

    def _refuse_a_matrix_given_twice(self) -> None:
        """ANTs lists a warp and its matrix, but a result's field holds its matrix already."""
        ways = [_way_of(part, place in self.inverted_places) for place, part in enumerate(self.parts, 1)]
        for first, second in pairwise(ways):
            if first and second and first[:2] == second[:2] and first.is_matrix != second.is_matrix:
                raise InputError(f"{first.folder}: its field holds {AFFINE} already, so leave that out of the list")


class _Way(NamedTuple):
    """Of a part of one registration's results."""

    folder: Path
    is_backwards: bool
    is_matrix: bool


def _way_of(part: object, inverted: bool) -> _Way | None:
    if not isinstance(part, Path):
        return None
    if os.path.isdir(part):  # noqa: PTH112 (pathlib may raise)
        return _Way(part.resolve(), inverted, False)
    if part.name not in read_report(part.parent).get("files", ()):
        return None
    return _Way(part.parent.resolve(), inverted != part.name.startswith("inverse."), part.name == AFFINE)


def _one_way(part: Path | Chain | Transform | Mapping, inverted: bool) -> Chain:
    if isinstance(part, Path) and part.is_dir():
        return read_direction(part, inverse=inverted)
    chain = _chain(part).inverted() if inverted else _chain(part)
    links = (replace(link, stored_inverse=None) if isinstance(link, Warp) else link for link in chain.links)
    return replace(chain, links=tuple(links))


def _part(name: str, given: object) -> Path | Chain | Transform | Mapping:
    if isinstance(given, Registration):
        return given.transform
    if isinstance(given, Chain | Transform | Mapping):
        return given
    if isinstance(given, str | os.PathLike):
        return as_path(name, given)
    if hasattr(given, "transforms"):
        raise InputError(f"{name}: a cine has a transform for each frame; give one, such as result.transforms[1]")
    raise wrong(name, _ACCEPTED, given)


def _as_one_patient(part: Path | Chain | Transform | Mapping) -> bool:
    if not isinstance(part, Path):
        return isinstance(part, PlacedTransform) and part.as_one_patient
    if part.is_dir():
        return was_one_patients(read_report(part))
    report = read_report(part.parent)
    return part.name in report.get("files", ()) and was_one_patients(report)


def _chain(part: Path | Chain | Transform | Mapping) -> Chain:
    if isinstance(part, PlacedTransform):
        inverse = as_stored(part.inverse, part.moving_grid)
        return Chain((replace(as_stored(part.forward, part.fixed_grid), stored_inverse=inverse),), frames=part.frames)
    if isinstance(part, Transform):
        link = _link(part.forward)
        back = _link(part.inverse)
        if isinstance(link, Warp) and isinstance(back, Warp):
            link = replace(link, stored_inverse=back)
        return Chain((link,))
    if isinstance(part, Mapping):
        return Chain((_link(part),))
    return read_transform(part)


def _link(mapping: Mapping) -> Warp | np.ndarray:
    return Warp(mapping, mapping.field.grid) if mapping.field else mapping.linear
