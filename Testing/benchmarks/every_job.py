"""Each command as a whole process, on a pair of 1 mm brains and on the same pair at 512 x 512 x 256 voxels.

    python Testing/benchmarks/every_job.py [--sizes brain large]

Run it on an idle Linux machine. It needs the scans in ../shared.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from processes import SHARED, show, timed

from attgan import io
from attgan.io.points.point_lists import write_points
from attgan.job import Points

SCANS = {"fixed": "1002", "moving": "1006", "fixed_labels": "1002_labels", "moving_labels": "1006_labels"}
SIZES = {"brain": None, "large": (512, 512, 256)}
ATTGAN = [sys.executable, "-m", "attgan"]
WITHOUT_NUMBA = "import sys; sys.modules['numba'] = None; from attgan.cli.main import main; sys.exit(main())"
LABELS = "--fixed-labels fixed_labels.nii --moving-labels moving_labels.nii"
REGISTER = f"register fixed.nii moving.nii {LABELS} -o out"
JOBS = {
    "register": REGISTER,
    "register --report": f"{REGISTER} --report",
    "inspect": f"inspect out --fixed fixed.nii --moving moving.nii {LABELS} -o inspected",
    "apply to an image": "apply out moving.nii -o carried.nii",
    "apply to labels": "apply out moving_labels.nii -o carried.nii",
    "apply to 50,000 points": "apply out points.fcsv -o carried.fcsv",
}


def place_inputs(folder, size):
    for role, name in SCANS.items():
        image = sitk.ReadImage(SHARED / f"data/brain/{name}.nii.gz")
        if size:
            spacing = np.multiply(image.GetSpacing(), np.subtract(image.GetSize(), 1)) / np.subtract(size, 1)
            kind = sitk.sitkNearestNeighbor if "labels" in role else sitk.sitkLinear
            image = sitk.Resample(image, size, sitk.Transform(), kind, image.GetOrigin(), spacing, image.GetDirection())
        sitk.WriteImage(image if "labels" in role else sitk.Cast(image, sitk.sitkInt16), folder / f"{role}.nii")
    positions = io.read_grid(folder / "moving.nii").centre + np.random.default_rng(0).uniform(-45, 45, (50_000, 3))
    write_points(Points(positions, tuple(map(str, range(len(positions))))), folder / "points.fcsv", None)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with_new_cache = ["env", f"NUMBA_CACHE_DIR={folder / 'kernels'}", *ATTGAN]

        def run(label, command, job):
            show(label, timed([*command, *job.split(), "--overwrite"], folder))

        place_inputs(folder, None)
        run("brain: first run", with_new_cache, REGISTER)
        for size in sizes:
            place_inputs(folder, SIZES[size])
            if size == "brain":
                run("brain: without Numba", [sys.executable, "-c", WITHOUT_NUMBA], REGISTER)
            for name, job in JOBS.items():
                run(f"{size}: {name}", with_new_cache, job)


if __name__ == "__main__":
    main()
