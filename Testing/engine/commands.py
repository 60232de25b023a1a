"""Runs `attgan apply` and `attgan inspect` in this process, and makes the fields that their tests share."""

import numpy as np
import SimpleITK as sitk

from attgan.cli.main import main
from attgan.geometry import Grid
from files.samples import IJK_TO_RAS, LPS
from files.transform_samples import image_on, saved

FOLDED_GRID = Grid.from_ijk((10, 16, 40), IJK_TO_RAS["LAS"])
FOLD = FOLDED_GRID.points()[5, 8, 20]


def attgan(*arguments):
    return main([str(argument) for argument in arguments])


def apply(*arguments, to):
    assert attgan("apply", *arguments, "-o", to) == 0
    return to


def array_of(image):
    return sitk.GetArrayFromImage(image if isinstance(image, sitk.Image) else sitk.ReadImage(str(image)))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refused(capfd, folder, *arguments):
    """The one message of a command that must exit with status 2 and leave the folder as it was."""
    before = contents(folder)
    capfd.readouterr()
    assert attgan(*arguments) == 2
    printed = capfd.readouterr()
    assert contents(folder) == before
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    return printed.err.rpartition("\r")[2].removeprefix("attgan: ")


def folded_field(path):
    """Around FOLD, it turns the R axis round: the Jacobian there is about -1."""
    offsets = FOLDED_GRID.points() - FOLD
    vectors = -2 * offsets * [1, 0, 0] * np.exp(-(offsets**2).sum(-1, keepdims=True) / 32)
    return saved(image_on(vectors * LPS, FOLDED_GRID.ijk_to_ras), path)
