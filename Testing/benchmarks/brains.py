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
import peers
import SimpleITK as sitk
from processes import SHARED, show, timed

OPTIONS = {
    "default": [],
    "fast": ["--preset", "fast"],
    "no-refine": ["--no-refine"],
    "no-generator": ["--method", "refine", "--perceptual", "on"],
    "no-perceptual": ["--perceptual", "off"],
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


def run_ours(options, folder, judge):
    command = ["register", "fixed.nii.gz", "moving.nii.gz", "-o", ".", "--overwrite", "--preset", "brain"]
    return timed([sys.executable, "-m", "attgan", *command, *options], folder), saved_by_us(folder, judge)


def saved_by_us(folder, judge):
    return [judge["read_transform"]([folder / file]) for file in ("transform.nrrd", "inverse.nrrd")]


def run_peer(name, folder, judge, python=sys.executable):
    cost, files = timed([python, peers.__file__, name], folder), [folder / file for file in peers.PEERS[name][1]]
    if name.startswith("greedy"):  # its matrix is plain text in RAS, its field in LPS
        flip = np.diag([-1, -1, 1, 1])
        matrix, files[1] = flip @ np.loadtxt(files[1]) @ flip, folder / "greedy.tfm"
        sitk.WriteTransform(sitk.AffineTransform(matrix[:3, :3].ravel(), matrix[:3, 3]), str(files[1]))
    return cost, [judge["read_transform"](files)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", choices=("cases", "other", "ixi", "heads"), default="cases")
    parser.add_argument("--runs", nargs="+", choices=(*OPTIONS, "greedy"), default=[*OPTIONS, "greedy"])
    arguments, judge = parser.parse_args(), runpy.run_path(str(SHARED / "score.py"))
    scores = {name: [] for name in arguments.runs}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number, case in enumerate(list_pairs(arguments.pairs, judge)):
            place_inputs(case, folder, strip=arguments.pairs == "ixi")
            if not number:
                run_ours([], folder, judge)  # fills the cache of compiled kernels
            for name in arguments.runs:
                cost, transforms = (
                    run_peer(name, folder, judge) if name == "greedy" else run_ours(OPTIONS[name], folder, judge)
                )
                scores[name].append({**judge["score"](case, *transforms), **cost})
                show(f"{scores[name][-1].pop('case')} {name}", scores[name][-1])
    print(f"\nMeans, on {os.cpu_count()} cores")
    for name, rows in scores.items():
        show(name, {figure: np.mean([row[figure] for row in rows]) for figure in rows[0]})


if __name__ == "__main__":
    main()
