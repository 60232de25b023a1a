"""Small generated scans, and the networks that train on them."""

import numpy as np
import torch

from attgan import io
from attgan.kernels import kernels_for
from attgan.kernels.bridge import to_tensor
from attgan.training.cache import Source
from attgan.training.distributed import ProcessGroup
from attgan.training.gan import Gan
from attgan.training.recipe import Recipe
from attgan.training.sample import Sample
from attgan.training.views import View
from engine.scenes import bend, make_grid, picture

KERNELS = kernels_for(torch.device("cpu"))
ALONE = ProcessGroup(KERNELS.device)
GRID = make_grid(np.eye(3), (2, 2, 2), width=56)
IMAGES = torch.stack([to_tensor(picture(GRID, bend)[0].array), to_tensor(picture(GRID)[0].array)]) / 1000
SAMPLE = Sample(IMAGES, GRID, tuple(View(image, GRID, KERNELS, None) for image in IMAGES))
SCANS = [picture(GRID, lambda points, n=n: points + np.sin(points[..., [1, 2, 0]] / 7 + n)) for n in range(4)]
SOURCES = [Source(str(number), lambda scan=scan: scan) for number, scan in enumerate(SCANS)]


def make_gan(preset="default", **changes):
    torch.manual_seed(0)
    return Gan(Recipe.from_preset(preset, **changes), KERNELS)


def step(gan, sample=SAMPLE, seed=0, *, warm_up=False):
    return gan.step([sample], np.random.default_rng(seed), warm_up=warm_up)


def save_scans(folder):
    folder.mkdir()
    for number, (image, labels) in enumerate(SCANS):
        io.write_volume(image, folder / f"Doe{number}.nii.gz")
        io.write_volume(labels, folder / f"Doe{number}_labels.nrrd")
    return folder
