"""Accuracy and time on hearts, beside the published recipe and greedy: whole processes, from files in to files out.

    pip install ".[benchmark]"
    python Testing/benchmarks/hearts.py [--cases pairs|cines] [--runs NAME ...] [--plot FILE]

Run it on an idle machine. It needs the scans and the scorer in ../shared.
"""

import argparse
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from processes import SHARED, show, timed

from attgan import cohort
from attgan.report.charts import reliability_plot

JUDGE = runpy.run_path(str(SHARED / "score.py"))
PRESETS = {"default": "cardiac", "published": "published"}
STRUCTURES = {1: "Right ventricle", 2: "Myocardium", 3: "Left ventricle"}


def run(name, case, folder):
    """The cost, and the scored frame's transform with its inverse. No labels reach the run."""
    cine, frame = case.get("sequence"), f"{case.get('fixed_frame', 1):03}.nrrd"
    if name == "greedy":
        images = [cine, str(case["moving_frame"])] if cine else [case["fixed"], case["moving"]]
        command, files = [Path(__file__).with_name("greedy_slices.py"), *images], [f"transforms/{frame}"]
    else:
        command = (
            ["sequence", cine, "--reference", str(case["moving_frame"])]
            if cine
            else ["register", case["fixed"], case["moving"], "--method", "fcnet"]
        )
        command = ["-m", "attgan", *command, "--preset", PRESETS[name], "-o", "."]
        files = [f"transforms/{frame}", f"inverses/{frame}"] if cine else ["transform.nrrd", "inverse.nrrd"]
    return timed([sys.executable, *command], folder), [JUDGE["read_transform"]([folder / file]) for file in files]


def ejection_errors(case, transform):
    """Propagated minus expert, in points, for both ventricles; and the right one's Dice in the slices it keeps."""
    diastole, systole = (sitk.ReadImage(case[f"{role}_labels"], sitk.sitkUInt8) for role in ("moving", "fixed"))
    carried = sitk.Resample(diastole, systole, transform, sitk.sitkNearestNeighbor)
    full, true, ours = map(sitk.GetArrayFromImage, (diastole, systole, carried))
    errors = {
        f"{name} EF": 100 * (np.sum(true == label) - np.sum(ours == label)) / np.sum(full == label)
        for name, label in (("LV", 3), ("RV", 1))
    }
    both = (full == 1).any((1, 2)) & (true == 1).any((1, 2))
    return errors | {"RV in its slices": JUDGE["dice_by_label"](true[both], ours[both], [1])[1]}


def summarise(name, rows):
    figures = {key: np.array([row[key] for row in rows.values()]) for key in next(iter(rows.values()))}
    show(f"{name}: mean", {key: values.mean() for key, values in figures.items()})
    show(f"{name}: greatest", {key: values.max() for key, values in figures.items()})
    for key in ("LV EF", "RV EF"):
        if key in figures:
            bias, spread = figures[key].mean(), 1.96 * figures[key].std(ddof=1)
            show(f"{name}: {key}", {"bias": bias, "lower": bias - spread, "upper": bias + spread})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", choices=("pairs", "cines"), default="pairs")
    parser.add_argument("--runs", nargs="+", choices=(*PRESETS, "greedy"), default=[*PRESETS, "greedy"])
    parser.add_argument("--plot", type=Path, help="where to save the default's reliability curve on the pairs")
    arguments = parser.parse_args()
    prefix = {"pairs": "acdc-", "cines": "cine-"}[arguments.cases]
    cases = [case for name, case in JUDGE["load_cases"]().items() if name.startswith(prefix)]
    with tempfile.TemporaryDirectory() as scratch:
        run("default", cases[-1], Path(scratch))  # fills the cache of compiled kernels
    for name in arguments.runs:
        rows = {}
        for case in cases:
            with tempfile.TemporaryDirectory() as scratch:
                cost, transforms = run(name, case, Path(scratch))
            row = rows[case["name"]] = JUDGE["score"](case, *transforms) | cost
            by_label = row.pop("dice_by_label")
            if len(by_label) == len(STRUCTURES):
                row |= {STRUCTURES[label]: dice for label, dice in by_label.items()}
                row |= ejection_errors(case, transforms[0])
            show(f"{row.pop('case')} {name}", row)
        summarise(name, {case: row for case, row in rows.items() if case != "cine-acdc090"})
        if arguments.cases == "pairs":
            figures = cohort.summarise(
                {case: {it: row[it] for it in STRUCTURES.values()} for case, row in rows.items()}
            )
            for structure, values in figures["structures"].items():
                show(f"{name}: R, {structure}", values["reliability"])
            if arguments.plot and name == "default":
                arguments.plot.write_bytes(reliability_plot(figures))


if __name__ == "__main__":
    main()
