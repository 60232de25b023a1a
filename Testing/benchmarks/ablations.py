"""Trains the GAN for equal times with each part left out in turn, and scores each generator without refinement.

    python Testing/benchmarks/ablations.py FOLDER [--minutes 8] [--runs NAME ...] [--bfloat16]

Each run gets one core, so run it on an idle machine. Models that FOLDER holds already are only scored. It needs the
scans and the scorer in ../shared.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import numpy as np
from brains import list_pairs, place_inputs, run_ours
from processes import SHARED, show

from attgan.methods import weights

RUNS = {
    "default": [],
    "second-seed": ["--seed", "1"],
    "no-attention": ["--no-attention"],
    "no-perceptual": ["--perceptual-weight", "0"],
    "no-cycle": ["--cycle-weight", "0"],
    "no-adversarial": ["--adversarial-weight", "0"],
    # At the thesis's rate, and without a warm-up, it would hardly have moved in minutes.
    "published": [
        "--preset",
        "published",
        "--warm-up",
        "0.5",
        "--learning-rate",
        "0.002",
        "--patience",
        "1",
        "--batch",
        "1",
    ],
}
ROLES = ("fixed", "moving")
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def train(model, minutes, shared_options):
    if not model.exists():
        options = ["-o", model, "--minutes", str(minutes), "--cache", model.parent / "cache", *RUNS[model.stem]]
        command = [sys.executable, "-m", "attgan", "train", SHARED / "data/train", *options, *shared_options]
        subprocess.run(command, env=os.environ | ONE_CORE, check=True, stdout=subprocess.DEVNULL)


def score(model, judge):
    options = ["--model", model.resolve(), "--no-refine", *["--recipe", "published"] * (model.stem == "published")]

    def register(case, strip):
        with tempfile.TemporaryDirectory() as scratch:
            place_inputs(case, Path(scratch), strip)
            _, transforms = run_ours(options, Path(scratch), judge)
        return transforms[0]

    def both_ways(case):
        """With the other way's result in place of an inverse, the scorer's inverse error is the symmetry error."""
        swapped = {f"{a}{part}": case[f"{b}{part}"] for a, b in permutations(ROLES) for part in ("", "_labels")}
        return judge["score"](case, register(case, strip=True), register(swapped, strip=True))

    cases = [judge["score"](case, register(case, strip=False)) for case in list_pairs("cases", judge)]
    held_out = [both_ways(case) for case in list_pairs("ixi", judge)]
    history = weights.read_tensors(model)[1]["history"]
    return {
        **{name: history[name] for name in ("warm_up_steps", "adversarial_steps")},
        **{name: np.mean([row[name] for row in cases]) for name in ("dice", "folded_cells")},
        "ixi_dice": np.mean([row["dice"] for row in held_out]),
        "ixi_symmetry_error_mm": np.mean([row["inverse_error_mm"] for row in held_out]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--bfloat16", action="store_true")
    arguments, judge = parser.parse_args(), runpy.run_path(str(SHARED / "score.py"))
    arguments.folder.mkdir(exist_ok=True)
    models = [arguments.folder / f"{name}.safetensors" for name in arguments.runs]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda model: train(model, arguments.minutes, ["--bfloat16"] * arguments.bfloat16), models))
    for model in models:
        show(model.stem, score(model, judge))


if __name__ == "__main__":
    main()
