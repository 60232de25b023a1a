"""One generated pair with a known bend, registered from arrays."""

import functools

import numpy as np

from attgan.job import Inputs
from attgan.pipeline import register
from attgan.settings import Settings
from engine.scenes import bend, make_grid, picture, probes

GRID = make_grid(np.eye(3), (1.5, 1.5, 1.5))
FIXED, MOVING = picture(GRID, bend)[0], picture(GRID)[0]


def run(fixed=FIXED, moving=MOVING, **settings):
    return register(Inputs(fixed, moving), Settings.from_preset(**settings))


def error(result, truth=bend, points=None):
    points = probes() if points is None else points
    return np.linalg.norm(result.transform.forward(points) - truth(points), axis=1).mean()


@functools.cache
def default_result():
    return run()
