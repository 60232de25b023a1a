"""The real worker around a pipeline that needs no torch and whose answer is known.

The name of the moving volume, or of the cine, picks a misbehaviour.
"""

import hashlib
import pickle
import runpy
import sys
import time
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
from scipy import ndimage

import attgan
from attgan import tasks
from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, Transform, Volume, transform_points
from attgan.heart.phantom import contracting_heart
from attgan.images.cine import Motion
from attgan.images.resample import warp_volume
from attgan.job import Result
from attgan.report import pictures
from attgan.worker import packing

LINEAR = np.array([[1.05, 0.04, 0, 3], [-0.04, 1, 0.02, -2], [0, -0.02, 0.95, 1.5], [0, 0, 0, 1]])
GATE_CENTRES = {"8 mm": (-14, 0, 0), "4 mm": (0, 14, 0), "1.5 mm": (14, 0, 0)}
WORST_PLACES = [  # their gain is too low for the verdict to mind them
    {"ras": [12.0, 6.0, 0.0], "likely_error_mm": 10.0, "radius_mm": 14.0, "gain": 0.1, "structure": None},
    {"ras": [0.0, -18.0, 2.0], "likely_error_mm": 1.0, "radius_mm": 8.0, "gain": 0.1, "structure": None},
]
UNTOLD_CENTRE = (-14, -6, 0)


def displacement(points):
    """Spreads the tissue around x = 14 and gathers it around x = -14."""
    total = np.zeros(np.shape(points))
    for centre, strength in (((14, 0, 0), 0.3), ((-14, 0, 0), -0.22)):
        offset = points - np.array(centre)
        total += strength * offset * np.exp(-np.sum(offset**2, -1, keepdims=True) / 200)
    return total


def true_mapping(points):
    return (points + displacement(points)) @ LINEAR[:3, :3].T + LINEAR[:3, 3]


def gate(scale, points):
    """From 0.2 far from that scale's centre to 0.8 on it."""
    return (0.2 + 0.6 * np.exp(-np.sum((points - GATE_CENTRES[scale]) ** 2, -1) / 200)).astype("f4")


def likely_error(grid):
    """A hill of 10 mm at the worst place, and a ball in which nothing can be told. Its voxels are twice as wide."""
    coarse = Grid(tuple(size // 2 for size in grid.shape), grid.index_to_world @ np.diag([2, 2, 2, 1]))
    hill = 10 * np.exp(-np.sum((coarse.points() - WORST_PLACES[0]["ras"]) ** 2, -1) / 120)
    untold = np.linalg.norm(coarse.points() - UNTOLD_CENTRE, axis=-1) < 9
    return Volume(np.where(untold, -1, hill).astype("f4"), coarse)


def beating_heart():
    return contracting_heart(6, (3, 64, 64), (10.0, 2.4, 2.4), end_diastole=1, twist_degrees=4)


def register_cine(cine, reference, settings, progress):
    """The true motion of `beating_heart`, or of its first slices, wherever the cine lies."""
    misbehave(cine.name, progress)
    heart, count = beating_heart(), cine.grid.shape[0]
    transforms = heart.motion(reference).transforms
    own = transforms[0].forward.field.grid
    start = np.rint(own.index_to_index(heart.cine.grid)[:3, 3]).astype(int)
    part = cine.grid.part(start, start + np.array([count, *own.shape[1:]]))

    def placed(mapping):
        return Mapping(np.eye(4), Field(mapping.field.steps[:, :count], part))

    report = {"settings": asdict(settings), "device": "cpu", "seconds": {"total": 1.5}, "notices": []}
    quality = {"folded_cells": 0, "inverse_error_mm": 0.012, "correlation_before": 0.5, "correlation_after": 1.0}
    report |= {"quality": quality, "warnings": ["It was only <b>pretended."]}
    if cine.name == "breathing":
        report["decisions"] = [{"name": "heartbeat", "value": False, "evidence": {}, "rule": "It was told so."}]
    return Motion(reference, tuple(Transform(placed(it.forward), placed(it.inverse)) for it in transforms), report)


def register(inputs, settings, progress):
    misbehave(inputs.moving.name, progress)
    return known_result(inputs, settings)


def misbehave(behaviour, progress):
    progress("Pretending", 0.5)
    while behaviour == "endless":
        time.sleep(0.02)
        progress("Pretending", 0.5)
    if behaviour == "stuck":
        time.sleep(120)
    if behaviour == "refused":
        raise InputError("the moving image is constant")
    if behaviour == "faulty":
        raise ZeroDivisionError("on purpose")


def guide_figures(inputs):
    """The guides' error is nought if they arrived as partners under `true_mapping`."""
    if not inputs.fixed_guides:
        return {}
    misses = true_mapping(inputs.fixed_guides.positions) - inputs.moving_guides.positions
    given, scored = (len(it.names) if it else 0 for it in (inputs.fixed_points, inputs.scored_points()[0]))
    return {"guide_error_mm": np.linalg.norm(misses, axis=1).mean(), "landmarks_left_out": given - scored}


def known_result(inputs, settings):
    grid, moving_grid, back = inputs.fixed.grid, inputs.moving.grid, np.linalg.inv(LINEAR)
    transform = Transform(Mapping(LINEAR), Mapping(back))
    if settings.method not in ("rigid", "affine"):
        source = target = transform_points(back, moving_grid.points())
        for _ in range(15):
            source = target - displacement(source)
        transform = Transform(
            Mapping(LINEAR, Field.from_millimetres(displacement(grid.points()), grid)),
            Mapping(back, Field.from_millimetres(transform_points(LINEAR, source) - moving_grid.points(), moving_grid)),
        )
    mapped = transform.forward(grid.points())

    def pull(volume, order):
        indices = np.moveaxis(transform_points(volume.grid.world_to_index, mapped), -1, 0)
        return Volume(ndimage.map_coordinates(volume.array, indices, order=order), grid)

    jacobian = np.linalg.det(np.stack(np.gradient(mapped, axis=(0, 1, 2)), -1)) / np.linalg.det(grid.axes)
    quality = {
        "folded_cells": 0,
        "inverse_folded_cells": 0,
        "jacobian_min": jacobian.min(),
        "jacobian_max": jacobian.max(),
    }
    quality |= {"inverse_error_mm": 0.012, "correlation_before": 0.5, "correlation_after": 0.9}
    quality |= {"anatomy_width_mm": 150.0, "search_voxel_mm": 2.0, "edge_agreement_searched": 0.9}
    quality |= guide_figures(inputs)
    if inputs.region is not None:
        inside = inputs.region.grid.points()[inputs.region.array > 0]
        quality["region"] = {"centre": inside.mean(0).tolist(), "start": inputs.initial(inside.mean(0)).tolist()}
    report = {"settings": asdict(settings), "device": "cpu", "seconds": {"total": 1.5}, "quality": quality}
    report["metric"] = "ncc" if settings.metric == "auto" else settings.metric
    report["decisions"] = [{"name": "metric", "value": "ncc", "evidence": {"correlation": 0.9}, "rule": "A rule."}]
    report["notices"] = []
    report["verdict"] = {"level": "good", "headline": "No problem found", "reasons": []}
    report["worst_places"] = WORST_PLACES
    report["versions"] = {"attgan": attgan.__version__}
    report["warnings"] = [f'"{inputs.moving.name}" was only pretended; 100% <b>fake</b>.']
    labels = inputs.moving_labels and pull(inputs.moving_labels, 0)
    gates = {scale: Volume(gate(scale, grid.points()), grid) for scale in GATE_CENTRES if settings.attention}
    volumes = pull(inputs.moving, 1), Volume(jacobian.astype("f4"), grid), labels
    return Result(transform, *volumes, None, report, gates, likely_error(grid))


def remembering(job):
    """Most tests hand over the same pair. Its progress is told again, so that Cancel still gets through."""
    answers = {}

    def run(*arguments):
        *given, progress = arguments
        key = hashlib.sha256(pickle.dumps(given)).digest()
        if key not in answers:
            steps = []
            answers[key] = job(*given, lambda *step: (steps.append(step), progress(*step))), steps
        else:
            for step in answers[key][1]:
                progress(*step)
        return answers[key][0]

    return run


if __name__ == "__main__":
    pictures._SIDE //= 4  # the report's pictures have tests of their own, and would take most of each job
    for module, name in ((packing, "register"), (packing, "review"), (packing, "repair"), (tasks, "sequence")):
        setattr(module, name, remembering(getattr(module, name)))
    attgan.pipeline = sys.modules["attgan.pipeline"] = SimpleNamespace(register=register, warp=warp_volume)
    sys.modules["attgan.pipeline.cine"] = SimpleNamespace(register_cine=register_cine)
    runpy.run_module("AttGANRegistrationLib.jobs.worker_entry", run_name="__main__")
