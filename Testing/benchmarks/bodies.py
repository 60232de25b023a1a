"""Other anatomy, other contrasts, and the default beside each fitting preset: whole processes, judged by the scorer.

    python Testing/benchmarks/bodies.py [--parts breathing contrasts stripped default]

Run it on an idle machine. It needs the scans and the scorer in ../shared.
"""

import argparse
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from brains import list_pairs, saved_by_us
from processes import SHARED, show, timed

CURVES = {  # of the moving brain's intensities, from 0 to 1
    "like T2": lambda x: np.interp(x, [0, 0.02, 0.25, 0.6, 0.85, 1], [0, 0.9, 1, 0.55, 0.3, 0.35]),
    "|x - 0.5|": lambda x: np.abs(x - 0.5) * (x > 0),
    "sin(pi x)": lambda x: np.sin(np.pi * x),
    "|sin(1.5 pi x)|": lambda x: np.abs(np.sin(1.5 * np.pi * x)),
    "cos(3 pi x)": lambda x: np.cos(3 * np.pi * x),
}
JUDGE = runpy.run_path(str(SHARED / "score.py"))


def cases(prefix):
    return [case for name, case in JUDGE["load_cases"]().items() if name.startswith(prefix)]


def measure(label, chosen, options=(), change=lambda case, folder: case):
    rows = []
    for case in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            files = change(case, folder)
            masks = [f"--{it}-mask={files[f'{it}_mask']}" for it in ("fixed", "moving") if f"{it}_mask" in files]
            command = ["register", files["fixed"], files["moving"], "-o", "out", *masks, *options]
            cost = timed([sys.executable, "-m", "attgan", *map(str, command)], folder)
            score = JUDGE["score"](case, *saved_by_us(folder / "out", JUDGE))
        rows.append({name: value for name, value in score.items() if name not in ("case", "dice_by_label")} | cost)
        show(f"  {case['name']}", rows[-1])
    show(label, {figure: np.mean([row[figure] for row in rows]) for figure in rows[0]})


def in_contrast(curve):
    def change(case, folder):
        image = sitk.ReadImage(case["moving"], sitk.sitkFloat32)
        values = sitk.GetArrayFromImage(image)
        changed = sitk.GetImageFromArray(curve((values / np.percentile(values[values > 0], 99.5)).clip(0, 1)))
        changed.CopyInformation(image)
        sitk.WriteImage(sitk.Cast(changed, sitk.sitkFloat32), folder / "moving.nrrd")
        return case | {"moving": folder / "moving.nrrd"}

    return change


def stripping(side):
    def change(case, folder):
        image = sitk.Mask(sitk.ReadImage(case[side]), sitk.ReadImage(case[f"{side}_labels"]) > 0)
        sitk.WriteImage(image, folder / "stripped.nrrd")
        return case | {side: folder / "stripped.nrrd"}

    return change


def breathing():
    for prefix in ("liver-", "lung-"):
        for preset in ("body", "general"):
            measure(f"{prefix}* {preset}", cases(prefix), ["--preset", preset])
    measure(
        "lung-* general, no masks", cases("lung-"), change=lambda case, _: {it: case[it] for it in ("fixed", "moving")}
    )


def contrasts():
    for name, curve in CURVES.items():
        measure(name, cases("brain-"), change=in_contrast(curve))


def stripped():
    for side in ("fixed", "moving"):
        measure(f"{side} stripped", list_pairs("heads", JUDGE), change=stripping(side))


def default():
    for prefix, preset in (("brain-", "brain"), ("rescan-", "brain"), ("acdc-", "cardiac")):
        for name in (preset, "general"):
            measure(f"{prefix}* {name}", cases(prefix), ["--preset", name])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (breathing, contrasts, stripped, default)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for part in parser.parse_args().parts:
        parts[part]()
