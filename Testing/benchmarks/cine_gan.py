"""Trains the published 2D networks on two Sunnybrook cines, and scores them on the third beside FCNet.

    python Testing/benchmarks/cine_gan.py FOLDER [--minutes 8]

A model that FOLDER holds already is only scored. It needs the scans and the scorer in ../shared.
"""

import argparse
import runpy
import shutil
import sys
from pathlib import Path

import SimpleITK as sitk
from processes import SHARED, show, timed

from attgan import io
from attgan.methods import weights

TRAINING, SCORED = ("scd1", "scd3"), "cine-scd5"
RECIPE = "--preset published --dimensions 2 --spacing 1.4 --warm-up 0.5 --learning-rate 0.002 --patience 1"
RUNS = {
    "published": "--preset published --linear none --model 2d.safetensors",
    "repaired": "--linear none --no-refine --model 2d.safetensors",
    "fcnet": "--preset cardiac",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", default="8")
    arguments, judge = parser.parse_args(), runpy.run_path(str(SHARED / "score.py"))
    folder, case = arguments.folder, judge["load_cases"]()[SCORED]

    def attgan(command):
        return timed([sys.executable, "-m", "attgan", *command.split()], folder)

    (folder / "cines").mkdir(parents=True, exist_ok=True)
    if not (model := folder / "2d.safetensors").exists():
        for name in TRAINING:
            shutil.copyfile(SHARED / f"data/cine/{name}.nii.gz", folder / f"cines/{name}.nii.gz")
        attgan(f"train cines -o {model.name} --minutes {arguments.minutes} {RECIPE}")
    history = weights.read_tensors(model)[1]["history"]
    show("training", {name: history[name] for name in ("warm_up_steps", "adversarial_steps")})
    cine = io.read_cine(case["sequence"])
    for role in ("fixed", "moving"):
        io.write_volume(cine.frame(case[f"{role}_frame"]), folder / f"{role}.nrrd")
    show("unregistered", {"dice": judge["score"](case, sitk.Transform())["dice"]})
    for name, options in RUNS.items():
        cost = attgan(f"register fixed.nrrd moving.nrrd -o {name} --overwrite {options}")
        saved = (judge["read_transform"]([folder / name / file]) for file in ("transform.nrrd", "inverse.nrrd"))
        score = judge["score"](case, *saved)
        show(name, {figure: score[figure] for figure in ("dice", "folded_cells", "inverse_error_mm")} | cost)


if __name__ == "__main__":
    main()
