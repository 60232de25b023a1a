"""Accuracy and time on brain pairs, beside greedy: whole processes, from files in to transforms out.

    pip install ".[benchmark]"
    python Testing/benchmarks/brains.py [--pairs cases|other|ixi|heads] [--runs NAME ...]

Run it on an idle machine. It needs the scans and the scorer in ../shared.
"""

import argparse
import os
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from processes import SHARED, show, timed

from attgan import weights

OPTIONS = {
    "default": [],
    "no-refine": ["--no-refine"],
    "idle-generator": ["--model", "idle.safetensors"],  # leaves the perceptual network's part in the refinement
    "refine": ["--method", "refine"],
    "refine-closer": [
        "--method",
        "refine",
        "--volume-stiffness",
        "0.12",
        "--field-sigma",
        "0.5",
        "--gradient-sigma",
        "2",
    ],
    "published": ["--recipe", "published"],
    "fcnet": ["--method", "fcnet"],
    "affine": ["--method", "affine"],
}
GREEDY = """
from picsl_greedy import Greedy3D
pair = "-i fixed.nii.gz moving.nii.gz -m NCC 2x2x2 -V 0"
Greedy3D().execute(f"{pair} -a -dof 12 -ia-image-centers -n 100x50x0 -o affine.mat")
Greedy3D().execute(f"{pair} -it affine.mat -n 100x50x10 -o warp.nii")
"""
# Settings were chosen on neighbours in this ring, so the "other" pairs lie three apart.
PEOPLE = [1000, 1001, 1002, 1006, 1007, 1008, 1009, 1101, 1119, 1019]
OTHER = list(zip(PEOPLE, PEOPLE[3:] + PEOPLE[:3], strict=True))
HELD_OUT = 10  # the scans that training left out, from another site: stripped (ixi) or as they are (heads)


def list_pairs(kind, judge):
    if kind == "cases":
        return [case for name, case in judge["load_cases"]().items() if name.startswith("brain-")]
    if kind == "other":
        stems = [[SHARED / f"data/brain/{number}" for number in pair] for pair in OTHER]
    else:
        scans = sorted(str(path).removesuffix("_labels.nii.gz") for path in SHARED.glob("data/train/*_labels.nii.gz"))
        stems = zip(scans[-HELD_OUT::2], scans[1 - HELD_OUT :: 2], strict=True)
    return [
        {
            "name": f"{Path(fixed).name}-{Path(moving).name}",
            **{role: f"{stem}.nii.gz" for role, stem in (("fixed", fixed), ("moving", moving))},
            **{f"{role}_labels": f"{stem}_labels.nii.gz" for role, stem in (("fixed", fixed), ("moving", moving))},
        }
        for fixed, moving in stems
    ]


def place_inputs(case, folder, strip):
    for role in ("fixed", "moving"):
        image = sitk.ReadImage(case[role])
        if strip:
            image = sitk.Mask(image, sitk.ReadImage(case[f"{role}_labels"]) > 0)
        sitk.WriteImage(image, folder / f"{role}.nii.gz")


def save_idle_model(folder):
    tensors, description = weights.read_tensors(weights.SHIPPED_MODEL)
    for part in ("weight", "bias"):
        tensors[f"generators.0.head.{part}"].zero_()
    weights.write_tensors(folder / "idle.safetensors", tensors, description)


def run_ours(options, folder, judge):
    command = ["register", "fixed.nii.gz", "moving.nii.gz", "-o", ".", "--overwrite", "--preset", "brain"]
    cost = timed([sys.executable, "-m", "attgan", *command, *options], folder)
    return cost, [judge["read_transform"]([folder / file]) for file in ("transform.nrrd", "inverse.nrrd")]


def run_greedy(folder, judge):
    cost = timed([sys.executable, "-c", GREEDY], folder)
    flip = np.diag([-1, -1, 1, 1])  # greedy's matrix is in RAS, its field in LPS
    matrix = flip @ np.loadtxt(folder / "affine.mat") @ flip
    sitk.WriteTransform(sitk.AffineTransform(matrix[:3, :3].ravel(), matrix[:3, 3]), str(folder / "greedy.tfm"))
    return cost, [judge["read_transform"]([folder / "warp.nii", folder / "greedy.tfm"])]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", choices=("cases", "other", "ixi", "heads"), default="cases")
    parser.add_argument("--runs", nargs="+", choices=(*OPTIONS, "greedy"), default=[*OPTIONS, "greedy"])
    arguments, judge = parser.parse_args(), runpy.run_path(str(SHARED / "score.py"))
    scores = {name: [] for name in arguments.runs}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        timed([sys.executable, "-m", "attgan", "demo"], folder)  # fills the cache of compiled kernels
        save_idle_model(folder)
        for case in list_pairs(arguments.pairs, judge):
            place_inputs(case, folder, strip=arguments.pairs == "ixi")
            for name in arguments.runs:
                cost, transforms = (
                    run_greedy(folder, judge) if name == "greedy" else run_ours(OPTIONS[name], folder, judge)
                )
                scores[name].append({**judge["score"](case, *transforms), **cost})
                show(f"{scores[name][-1].pop('case')} {name}", scores[name][-1])
    print(f"\nMeans, on {os.cpu_count()} cores")
    for name, rows in scores.items():
        show(name, {figure: np.mean([row[figure] for row in rows]) for figure in rows[0]})


if __name__ == "__main__":
    main()
