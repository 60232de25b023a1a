"""The thesis's test for the layer of the perceptual loss: whose feature distance changes most with registration.

    python Testing/models/choose_layer.py IXI_FOLDER

It takes ten pairs of the ten scans that the perceptual network never saw, stripped. "Unregistered" is after the affine
stage, as in the thesis. The registration is the refinement alone, so no network has a say in it.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from train_perception import HELD_OUT, KERNELS

from attgan import io
from attgan.geometry import Mapping, Volume
from attgan.images.intensity import scale_intensities
from attgan.job import Inputs
from attgan.kernels.bridge import to_tensor
from attgan.methods.grids import working_grid
from attgan.methods.perceptual.network import SPACING, load_perception
from attgan.methods.resampling import resample_image
from attgan.pipeline import register
from attgan.settings import Settings


def read_stripped(labels_path):
    image = io.read_volume(str(labels_path).replace("_labels", ""))
    return scale_intensities(Volume(image.array * (io.read_labels(labels_path).array > 0), image.grid))


def distances(fixed, moving, network):
    """For each layer, the mean squared distance from the fixed image's features, before and after registration."""
    forward = register(Inputs(fixed, moving), Settings.from_preset(method="refine")).transform.forward
    views = ((fixed, Mapping(np.eye(4))), (moving, Mapping(forward.linear)), (moving, forward))
    grid = working_grid(fixed, SPACING)
    images = torch.stack([to_tensor(resample_image(image, grid, KERNELS, mapping).array) for image, mapping in views])
    return {name: (output[1:] - output[0]).square().flatten(1).mean(1) for name, output in network.layers(images)}


def main():
    scans = [read_stripped(path) for path in sorted(Path(sys.argv[1]).glob("*_labels.nii.gz"))[-HELD_OUT:]]
    network, totals = load_perception(3, KERNELS.device), defaultdict(float)
    for fixed, moving in zip(scans, [*scans[1:], scans[0]], strict=True):
        for name, pair in distances(fixed, moving, network).items():
            totals[name] += pair / len(scans)
    for name, (before, after) in totals.items():
        print(f"{name:12} unregistered {before:.4f}  registered {after:.4f}  change {abs(after / before - 1):.1%}")


if __name__ == "__main__":
    main()
