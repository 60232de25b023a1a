"""`attgan fuse` on each brain from the other nine, beside one atlas and a majority vote of the same registrations.

    python Testing/benchmarks/fusion.py [--people ID ...]

It needs the scans in ../shared.
"""

import argparse
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from processes import SHARED

from attgan import fusion, io
from attgan.cli.main import main
from attgan.images.metrics import dice_by_label, mean_dice

PEOPLE = ("1000", "1001", "1002", "1006", "1007", "1008", "1009", "1019", "1101", "1119")
VENTRICLES = (51, 52)


def files_of(person):
    return [str(SHARED / "data/brain" / f"{person}{ending}.nii.gz") for ending in ("", "_labels")]


def majority(label_maps):
    """A tie goes to the lowest label."""
    stack = np.stack(label_maps)
    counts = np.stack([(stack == labels).sum(0, np.uint8) for labels in stack])
    return np.where(counts == counts.max(0), stack, stack.max()).min(0)


def scored(true, found):
    """Dice over every true structure, and the error of the lateral ventricles' volume in percent."""
    error = 100 * (np.isin(found, VENTRICLES).sum() / np.isin(true, VENTRICLES).sum() - 1)
    return mean_dice(dice_by_label(true, found).values()), error


def measure(person):
    scan, labels = files_of(person)
    atlases = [word for other in PEOPLE if other != person for word in ("--atlas", *files_of(other))]
    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.object(fusion, "weighted_vote", wraps=fusion.weighted_vote) as vote,
    ):
        assert main(["fuse", scan, *atlases, "-o", out]) == 0
        fused = io.read_labels(Path(out, "labels.nrrd")).array
    carried = vote.call_args.args[2]
    true = io.read_labels(labels).array
    return [np.mean([scored(true, it) for it in carried], 0), scored(true, majority(carried)), scored(true, fused)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", nargs="+", default=PEOPLE, choices=PEOPLE)
    for person in parser.parse_args().people:
        for name, (dice, error) in zip(("one atlas", "majority", "fused"), measure(person), strict=True):
            print(f"{person} {name}: Dice {dice:.4f}, ventricles {error:+.1f}%", flush=True)
