"""Time and memory against the voxel count: one lung CT pair, resampled up to 512 x 512 x 256.

Usage: python Testing/benchmarks/scale.py
"""

import json
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from brains import saved_by_us
from processes import SHARED, show, timed

BRAIN_SIZED, LARGEST = (236, 236, 118), (512, 512, 256)
RUNS = [
    (BRAIN_SIZED, []),
    ((352, 352, 176), []),
    (LARGEST, []),
    (LARGEST, ["--memory", "3"]),
    (LARGEST, ["--memory", "2"]),
]


def resampled(path, size):
    image = sitk.ReadImage(path)
    spacing = np.multiply(image.GetSpacing(), np.subtract(image.GetSize(), 1)) / np.subtract(size, 1)
    place = (image.GetOrigin(), spacing, image.GetDirection())
    return sitk.Resample(image, size, sitk.Transform(), sitk.sitkLinear, *place, -1000, sitk.sitkInt16, True)


def main():
    judge = runpy.run_path(str(SHARED / "score.py"))
    case = judge["load_cases"]()["lung-followup"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = [sys.executable, "-m", "attgan", "register", "fixed.nii", "moving.nii", "-o", ".", "--overwrite"]
        for size, options in RUNS:
            for role in ("fixed", "moving"):
                sitk.WriteImage(resampled(case[role], size), folder / f"{role}.nii")
            if size == BRAIN_SIZED:
                timed(command, folder)  # fills the cache of compiled kernels
            cost, report = timed([*command, *options], folder), json.loads((folder / "report.json").read_text())
            assert sitk.ReadImage(folder / "warped.nrrd").GetSize() == size
            score = judge["score"](
                case | {role: folder / f"{role}.nii" for role in ("fixed", "moving")}, *saved_by_us(folder, judge)
            )
            del score["case"]
            figures = {"megavoxels": np.prod(size) / 1e6, "working_mm": report["working_spacing_mm"], **cost, **score}
            show(" ".join(["x".join(map(str, size)), *options]), figures)
            print("   ", report["seconds"], *report["notices"])


if __name__ == "__main__":
    main()
