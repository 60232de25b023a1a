"""Compiled twins of the heaviest functions in numpy.

An inspection must run on numpy alone. But where a registration has loaded Numba, its loops can stand in from then on.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_TWINS: dict[Callable[..., Any], Callable[..., Any]] = {}


def has_a_twin(function: Function) -> Function:
    """The twin takes the same arguments. It returns `NotImplemented` for those that it leaves to the function."""

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        if (twin := _TWINS.get(call)) and (result := twin(*arguments, **named)) is not NotImplemented:
            return result
        return function(*arguments, **named)

    return cast(Function, call)


def use_twins(twins: Mapping[Callable[..., Any], Callable[..., Any]]) -> None:
    """These, by the functions that they stand in for, and no others."""
    _TWINS.clear()
    _TWINS.update(twins)
