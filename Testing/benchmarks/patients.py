"""One patient twice: change over time in a rescan, and a CT against simulated cone-beam scans.

    python Testing/benchmarks/patients.py [--parts rescan planted cone_beam breathing]

Each figure is from a whole process's files. Run it on an idle machine. It needs the scans and the scorer in ../shared.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from bodies import JUDGE, cases, measure
from processes import SHARED, show, timed
from scipy import ndimage

sys.path.insert(0, str(Path(__file__).parents[1]))
from attgan import io
from attgan.geometry import Volume
from engine.one_patient import HIPPOCAMPI, ConeBeam, with_bias, with_loss

SAME_PATIENT = ["--preset", "same-patient"]
BEAMS = {
    "mild": {"seed": 0},
    "narrow and noisy": {"seed": 1, "reach": 14, "radius": 70, "noise": 50},
    "wide, padded with 0": {"seed": 2, "reach": 10, "radius": 95, "padding": 0},
    "fine voxels": {"seed": 3, "reach": 12, "radius": 65, "spacing": (1.0, 1.0, 1.0), "noise": 60},
    "thick slices": {"seed": 4, "reach": 12, "radius": 80, "spacing": (3.0, 1.0, 1.0), "padding": -3024},
}


def register(folder, options, **volumes):
    for name, volume in volumes.items():
        io.write_volume(volume, folder / f"{name}.nrrd")
    command = ["register", "fixed.nrrd", "moving.nrrd", "-o", "out", "--overwrite", *options]
    return timed([sys.executable, "-m", "attgan", *command], folder)


def change(folder, label, fixed, moving, labels, options=SAME_PATIENT):
    options = [*options, "--fixed-labels", "labels.nrrd", "--report"]
    register(folder, options, fixed=fixed, moving=moving, labels=labels)
    figures = json.loads((folder / "out/report.json").read_text())["inspection"]
    large = {row["label"]: row["volume_change_percent"] for row in figures["structures"] if row["fixed_volume_ml"] > 1}
    sizes = np.abs(list(large.values()))
    row = {"whole": figures["all_structures"]["volume_change_percent"], "mean": sizes.mean(), "most": sizes.max()}
    show(label, row | {side: large[value] for side, value in HIPPOCAMPI.items()})


def rescan(_folder):
    for options in (["--method", "rigid"], SAME_PATIENT, []):
        measure(" ".join(options) or "default", cases("rescan-"), options)


def planted(folder):
    (case,) = cases("rescan-")
    names = ("fixed", "moving", "fixed_labels", "moving_labels")
    fixed, moving, labels, moving_labels = (io.read_volume(Path(case[name])) for name in names)
    shrunk = with_loss(moving, moving_labels.array > 0, 0.01, "scaled")
    tighter = ndimage.binary_erosion(ndimage.binary_fill_holes(moving.array > 0))
    scans = {
        "as it is": moving,
        "whole brain -1%": shrunk,
        "bias field": with_bias(moving, 0),
        "tighter mask": Volume(moving.array * tighter, moving.grid),
        "blurred": Volume(ndimage.gaussian_filter(moving.array.astype(np.float32), 0.6), moving.grid),
    }
    for side, value in HIPPOCAMPI.items():
        for shape in ("fading", "confined"):
            scans[f"{side} -3%, {shape}"] = with_loss(moving, moving_labels.array == value, 0.03, shape)
    for label, scan in scans.items():
        change(folder, label, fixed, scan, labels)
    change(folder, "as it is, swapped", moving, fixed, moving_labels)
    change(folder, "whole brain -1%, swapped", shrunk, fixed, moving_labels)
    change(folder, "whole brain -1%, against its own original", moving, shrunk, moving_labels)
    for label in ("as it is", "tighter mask"):
        change(folder, f"{label}, default preset", fixed, scans[label], labels, [])


def cone_beam(folder):
    def saved(name):
        """Read by the scorer's means, so with none of this project's code."""
        transform = JUDGE["read_transform"]([folder / "out" / name])
        steps = JUDGE["displacement"](transform, JUDGE["sitk"].ReadImage(folder / f"{side}.nrrd"))
        return lambda points: points + steps * (-1, -1, 1)

    ct = io.read_volume(SHARED / "data/lung/baseline.mha")
    for label, options in BEAMS.items():
        beam = ConeBeam(ct, **options)
        for side, preset in (("fixed", "same-patient"), ("moving", "same-patient"), ("fixed", "general")):
            scans = {"fixed": ct, "moving": ct} | {side: beam.scan}
            cost = register(folder, ["--preset", preset], **scans)
            jacobian = {"scan" if side == "fixed" else "ct": io.read_volume(folder / "out/jacobian.nrrd").array}
            to_ct = saved("transform.nrrd" if side == "fixed" else "inverse.nrrd")
            found = beam.judge(ct, to_ct, **{f"jacobian_on_{name}": it for name, it in jacobian.items()})
            folds = json.loads((folder / "out/report.json").read_text())["quality"]["folded_cells"]
            show(f"{label}, as {side}, {preset}", found | {"folded_cells": folds} | cost)


def breathing(_folder):
    for prefix in ("liver-", "lung-"):
        measure(f"{prefix}*", cases(prefix), SAME_PATIENT)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rescan, planted, cone_beam, breathing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
