"""`attgan train` for a machine without the libraries that read scans. They travel as one small file of uint8 arrays.

python Testing/models/train_from_arrays.py --prepare DATA_DIR scans.npz
python Testing/models/train_from_arrays.py scans.npz MODEL [the options of attgan train]
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "AttGANRegistration"))  # so nothing need be installed

from attgan.cli.options import add_settings, given_settings
from attgan.geometry import Grid, Volume
from attgan.images.intensity import intensity_range, scale_intensities
from attgan.training.cache import Source, digest
from attgan.training.distributed import joined
from attgan.training.loop import train
from attgan.training.recipe import Recipe

MARGIN = 5  # voxels around the mask


def prepare(folder, path):
    from attgan import io
    from attgan.io.training_files import find_scans

    arrays = {}
    for number, (image_file, labels_file) in enumerate(find_scans(folder, 2)):
        image, labels = io.read_volume(image_file), io.read_labels(labels_file).array
        inside = labels != 0
        stripped = Volume(np.where(inside, image.array, intensity_range(image)[0]), image.grid)
        values = scale_intensities(image, intensity_range(stripped)).array
        voxels = np.argwhere(inside)
        start, stop = np.maximum(voxels.min(0) - MARGIN, 0), np.minimum(voxels.max(0) + MARGIN + 1, inside.shape)
        box = tuple(map(slice, start, stop))
        # Seven bits are finer than the scans' noise, and pack far smaller than eight.
        arrays[f"{number:04}/image"] = np.rint(127 * values[box]).astype(np.uint8)
        arrays[f"{number:04}/labels"] = labels[box].astype(np.min_scalar_type(labels.max()))
        arrays[f"{number:04}/grid"] = image.grid.part(start, stop).index_to_world
    np.savez_compressed(path, **arrays)


def read(path, name):
    with np.load(path) as arrays:
        grid = Grid(arrays[f"{name}/image"].shape, arrays[f"{name}/grid"])
        return Volume(arrays[f"{name}/image"], grid), Volume(arrays[f"{name}/labels"], grid)


def log(history):
    print("  ".join(f"{name} {value:.4g}" for name, value in history.log[-1].items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--cache", type=Path)
    add_settings(parser, Recipe)
    arguments = parser.parse_args()
    if arguments.prepare:
        return prepare(arguments.source, arguments.target)
    with np.load(arguments.source) as arrays:
        names = sorted({key.split("/")[0] for key in arrays})
        keys = [digest(arrays[f"{name}/image"].tobytes()) for name in names]
    sources = [Source(key, partial(read, arguments.source, name)) for key, name in zip(keys, names, strict=True)]
    recipe = Recipe.from_preset(**given_settings(arguments, Recipe))
    with joined(recipe.device) as group:
        train(sources, arguments.target, recipe, group, cache=arguments.cache, log=log)
    return None


if __name__ == "__main__":
    main()
