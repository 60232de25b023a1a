"""A small real pair: the brains of two people, T1 at 2 mm, with model-labelled structures. Needs only numpy."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from attgan.geometry import Grid, Volume
from attgan.job import SIDES, Inputs

FILE = Path(__file__).with_name("brains.npz")
LICENCE = FILE.with_name("LICENSE.md")
CREDIT = "Scans: IXI data set, brain-development.org/ixi-dataset (CC BY-SA 3.0). Structures are model-labelled."


def read_example() -> Inputs:
    """Only the moving image has labels. Their network also guides the registration, so they cannot score it."""
    with np.load(FILE) as stored:
        fixed, moving = (Volume(stored[it], Grid(stored[it].shape, stored[f"{it}_index_to_world"])) for it in SIDES)
        labels = Volume(stored["moving_labels"], moving.grid)
        names = {int(label): name for label, name in json.loads(stored["label_names"].item()).items()}
    return Inputs(fixed, moving, labels, label_names=names)
