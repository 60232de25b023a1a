"""Make the shipped example: two IXI scans that no model was trained on, cut down to their brains.

The shipped perceptual network finds the brains and labels the moving one, so the example is under IXI's licence alone.

Usage: python Testing/make_example.py FOLDER_OF_IXI_SCANS
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

from attgan import io
from attgan.example import FILE
from attgan.geometry import Mapping
from attgan.images.intensity import scale_intensities
from attgan.images.resample import warp_volume
from attgan.methods.grids import cubic_grid
from attgan.methods.perceptual.network import CLASSES, SPACING, load_perception

PEOPLE = {"fixed": "IXI329", "moving": "IXI334"}
MARGIN = 4  # voxels


def main(folder):
    network = load_perception(3, torch.device("cpu"))
    arrays = {"label_names": json.dumps(dict(enumerate(CLASSES[1:], 1)))}
    for side, name in PEOPLE.items():
        scan = scale_intensities(io.read_volume(folder / f"{name}.nii.gz"))
        scan = warp_volume(scan, cubic_grid(scan.grid, SPACING), Mapping(np.eye(4)))
        labels = network.shares(torch.from_numpy(scan.array)).argmax(0).numpy()
        pieces = ndimage.label(labels > 0)[0]
        brain = pieces == np.bincount(pieces[pieces > 0]).argmax()
        brain |= ndimage.binary_fill_holes(ndimage.binary_closing(brain, iterations=2))
        shown = np.argwhere(brain)
        start = np.maximum(shown.min(0) - MARGIN, 0)
        stop = np.minimum(shown.max(0) + MARGIN + 1, brain.shape)
        box = tuple(map(slice, start, stop))
        values = scan.array * brain * (255 / np.percentile(scan.array[brain], 99.9))
        arrays[side] = np.rint(values[box]).clip(0, 255).astype(np.uint8)
        grid = scan.grid.part(start, stop)
        arrays[f"{side}_index_to_world"] = grid.index_to_world - np.outer([*grid.centre, 0], [0, 0, 0, 1])
        if side == "moving":
            arrays["moving_labels"] = (labels * brain)[box].astype(np.uint8)
    np.savez_compressed(FILE, **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
