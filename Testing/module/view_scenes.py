"""Results whose views are known by construction, and ways to read the views."""

import json

import numpy as np
import slicer

from attgan.geometry import Grid, Volume, transform_points
from attgan.inspection.measure import inspect
from attgan.inspection.subject import Subject
from AttGANRegistrationLib.results import FIXED, MOVING, PREFIX, SCENE_FORMAT_VERSION, InspectionResult
from AttGANRegistrationLib.scene.transforms import TransformCopy
from AttGANRegistrationLib.views import folds, heatmap, layers
from AttGANRegistrationLib.views.choices import OVERLAYS
from module.helpers import pixels, rendered_pixels
from module.scene_samples import add_grid_transform, add_volume, affine, ball

GRID = Grid.from_ijk((41, 41, 41), np.array([[2.0, 0, 0, -40], [0, 2, 0, -40], [0, 0, 2, -40], [0, 0, 0, 1]]))
FAR_AWAY = affine((0, 0, 25), (300, -200, 100), 1.2)
WIDE_FOLD, KICKED_VOXEL, SINGLE_CELL = np.array([(-14.0, 10, 0), (20, -16, 8), (21, -15, 9)])
SLICE_VIEWS = ("Red", "Green", "Yellow")


def textured_ball(grid=GRID):
    points = grid.points()
    return np.where(ball(grid, 0, 34), 100 + 40 * np.sin(points[..., 0] / 5) * np.cos(points[..., 1] / 7), 0)


def folding(points):
    """Turns a lens of tissue over along R, and pushes one voxel far enough to fold the one cell ahead of it."""
    offset = points - WIDE_FOLD
    kicked = (abs(points - KICKED_VOXEL) < 0.1).all(-1, keepdims=True)
    return points - 1.8 * offset * (1, 0, 0) * np.exp(-np.sum(offset**2, -1, keepdims=True) / 72) + 0.9 * kicked


def add_result(transform, fixed=None, moving=None, **nodes):
    anchor = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode")
    anchor.SetAttribute(PREFIX + "formatVersion", SCENE_FORMAT_VERSION)
    anchor.SetAttribute(PREFIX + "figures", "{}")
    for role, node in ((FIXED, fixed), (MOVING, moving)):
        anchor.SetNodeReferenceID(role, node and node.GetID())
    result = InspectionResult(anchor)
    for role, node in {"transform": transform, **nodes}.items():
        result.refer(role, node)
    return result


def add_inspected(transform, grid=GRID):
    """With the engine's figures and maps, over a ball that stands for both images."""
    found = inspect(Subject(TransformCopy(transform).forward(grid), fixed=Volume(textured_ball(grid), grid)))
    result = add_result(transform, *(add_volume(textured_ball(grid), grid, name) for name in ("fixed", "moving")))
    result.anchor.SetAttribute(PREFIX + "figures", json.dumps(found.figures))
    result.refer("warped", add_volume(textured_ball(grid), grid, "warped"))
    for role, volume, style in (
        ("jacobian", found.jacobian, heatmap.style_as_heatmap),
        ("folds", found.folds, folds.style_folds),
        ("inverseError", found.inverse_error, heatmap.style_inverse_error),
    ):
        if volume is not None:
            style(result.keep(role, add_volume(volume.array, volume.grid, role, labels=role == "folds")))
    return result


def add_folded():
    """One grid, with an affine baked in that leads far off screen."""
    return add_inspected(add_grid_transform(lambda points: transform_points(FAR_AWAY, folding(points)), GRID))


def show_only(result, **chosen):
    off = dict.fromkeys((*OVERLAYS, "folds"), False)
    layers.show(result, layers.Layers(**{**off, "everywhere": True, **chosen}))


def slice_node(view="Red"):
    return slicer.app.layoutManager().sliceWidget(view).mrmlSliceNode()


def look_at(centre=(0, 0, 0), span=96, view="Red"):
    slice_node(view).SetFieldOfView(1.25 * span, span, 2)
    slice_node(view).JumpSliceByCentering(*centre)


def world_under_pixels(view="Red"):
    width, height, _ = slice_node(view).GetDimensions()
    rows, columns = np.indices((height, width))
    on_screen = np.stack([columns, height - 1 - rows, 0 * rows], -1)
    return transform_points(slicer.util.arrayFromVTKMatrix(slice_node(view).GetXYToRAS()), on_screen)


def color_at(point, view="Red"):
    distances = np.linalg.norm(world_under_pixels(view) - point, axis=-1)
    return pixels(view)[np.unravel_index(distances.argmin(), distances.shape)]


def has_color(picture, color):
    return (abs(picture - 255 * np.array(color[:3])) < 3).all(-1)


def drawn_in(color, view="Red"):
    """The world positions of the pixels that have this colour."""
    return world_under_pixels(view)[has_color(pixels(view), color)]


def three_d_pixels():
    return rendered_pixels(slicer.app.layoutManager().threeDWidget(0).threeDView())


def names_on_screen():
    """In the scene's order. That of `sliceViewNames` differs from one start of Slicer to the next."""
    return [node.GetLayoutName() for node in slicer.util.getNodesByClass("vtkMRMLSliceNode") if node.IsMappedInLayout()]
