"""greedy, slice by slice, as the peer on hearts. Each core takes slices of its own, which is its fastest way here.

Usage: python greedy_slices.py CINE REFERENCE, or FIXED MOVING. It writes transforms/NNN.nrrd.
"""

import multiprocessing
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from picsl_greedy import Greedy2D


def register(images):
    """The field in pixels, along i and j."""
    greedy, (fixed, moving) = Greedy2D(), map(sitk.GetImageFromArray, images)
    command = "-i fixed moving -m NCC 4x4 -n 100x50x30 -s 3vox 0.7vox -threads 1 -V 0 -o warp"
    greedy.execute(command, fixed=fixed, moving=moving, warp=None)
    return sitk.GetArrayFromImage(greedy["warp"])


def main(first, second):
    if second.isdigit():
        cine, reference = sitk.ReadImage(first, sitk.sitkFloat32), int(second)
        frames = [cine[:, :, :, number] for number in range(cine.GetSize()[3])]
    else:
        frames, reference = [sitk.ReadImage(path, sitk.sitkFloat32) for path in (second, first)], 0
    moving, grid = sitk.GetArrayFromImage(frames[reference]), frames[reference]
    in_plane = (np.reshape(grid.GetDirection(), (3, 3)) * grid.GetSpacing())[:, :2]
    Path("transforms").mkdir(exist_ok=True)
    with multiprocessing.get_context("spawn").Pool() as pool:
        for number, frame in enumerate(frames):
            if number != reference:
                steps = np.array(pool.map(register, zip(sitk.GetArrayFromImage(frame), moving, strict=True), 1))
                field = sitk.GetImageFromArray((steps @ in_plane.T).astype(np.float32), isVector=True)
                field.CopyInformation(grid)
                sitk.WriteImage(field, f"transforms/{number:03}.nrrd")


if __name__ == "__main__":
    main(*sys.argv[1:])
