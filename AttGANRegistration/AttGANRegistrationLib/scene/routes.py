"""The way that points take from one frame to another. A frame is a transform node, or None for the world."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from attgan.errors import InputError
from AttGANRegistrationLib.scene.vtk_transforms import Link, copy_links, is_iterative, is_linear, linear_link, matrix_of

Frame: TypeAlias = slicer.vtkMRMLTransformNode
_MISS_MM = 0.1  # VTK's search stops at 0.01 mm


@dataclass(frozen=True, eq=False)
class Route:
    """Copies of links, in the order a point passes them. Called with points shaped [..., 3], it moves them."""

    links: tuple[Link, ...] = ()

    @classmethod
    def between(cls, source: Frame | None, target: Frame | None, *, share: bool = False) -> Route:
        """Parents that both frames have are left out, so they cost no accuracy. For `share`, see `copy_links`."""
        up = lineage(source)
        down = lineage(target)
        steps = [(node.GetTransformToParent(), node) for node in up if node not in down]
        steps += [(node.GetTransformFromParent(), node) for node in reversed(down) if node not in up]
        return cls(tuple(link for step, node in steps for link in copy_links(step, node.GetName(), share=share)))

    def __add__(self, later: Route) -> Route:
        return Route(self.links + later.links)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        source = vtk.vtkPoints()
        landed = vtk.vtkPoints()
        source.SetData(numpy_to_vtk(np.asarray(points, float).reshape(-1, 3)))
        landed.SetDataTypeToDouble()
        landed.Allocate(source.GetNumberOfPoints())
        with no_vtk_warnings():
            self.as_vtk().TransformPoints(source, landed)
        return vtk_to_numpy(landed.GetData()).reshape(np.shape(points))

    @property
    def is_linear(self) -> bool:
        return all(map(is_linear, self.links))

    @property
    def searches(self) -> int:
        """The number of links that VTK has to invert point by point."""
        return sum(map(is_iterative, self.links))

    @property
    def matrix(self) -> np.ndarray:
        """The linear links alone."""
        product = np.eye(4)
        for link in filter(is_linear, self.links):
            product = matrix_of(link) @ product
        return product

    def inverse(self) -> Route:
        return Route(tuple(link.GetInverse() for link in reversed(self.links)))

    def as_vtk(self) -> Link:
        if self.is_linear:
            return linear_link(self.matrix)
        chain = vtk.vtkGeneralTransform()
        chain.PostMultiply()
        for link in self.links:
            chain.Concatenate(link)
        return chain

    def trace(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the points land, and by how many mm VTK's search missed each one."""
        misses = np.zeros(np.shape(points)[:-1])
        for link in self.links:
            step = Route((link,))
            start = points
            points = step(points)
            if step.searches:
                misses = np.maximum(misses, np.linalg.norm(step.inverse()(points) - start, axis=-1))
        return points, misses

    def reach(self, points: np.ndarray) -> np.ndarray:
        """Where the points land, without those that VTK's search lost, which can end up anywhere."""
        landed, misses = self.trace(points)
        return landed[misses <= max(_MISS_MM, misses.min())]

    def place(self, points: np.ndarray, name: str) -> np.ndarray:
        """Where the points of the node `name` land; an `InputError` if any would be misplaced."""
        landed, misses = self.trace(points)
        refuse_misses(misses, name)
        return landed


def refuse_misses(misses: np.ndarray, name: str, allowed: float = _MISS_MM) -> None:
    if (misses > allowed).any():
        message = _(
            '"{name}" would be misplaced by up to {miss:.1f} mm: the transform cannot be inverted; repair its folds'
        )
        raise InputError(message.format(name=name, miss=np.nanmax(misses)))


def lineage(frame: Frame | None) -> list[Frame]:
    """The frame, its parent, and so on up to the world."""
    return [] if frame is None else [frame, *lineage(frame.GetParentTransformNode())]


def route_to(node: slicer.vtkMRMLTransformableNode, frame: Frame | None) -> Route:
    """From the node's own coordinates into the frame."""
    return Route.between(node.GetParentTransformNode(), frame)


@contextmanager
def no_vtk_warnings() -> Iterator[None]:
    """VTK logs a line for each point that its search misses. An observer could not catch them in VTK's threads."""
    shown = vtk.vtkObject.GetGlobalWarningDisplay()
    vtk.vtkObject.GlobalWarningDisplayOff()
    try:
        yield
    finally:
        vtk.vtkObject.SetGlobalWarningDisplay(shown)
