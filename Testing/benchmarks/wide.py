"""Us and the peers on many kinds of scan, with default settings: whole processes, from files to transforms.

    python Testing/benchmarks/wide.py scores.jsonl --peers-python peers/bin/python [--runs NAME ...] [--first N]

The run "warm" is the default's second in one process.
Each score is added to the file as it comes, and a second call goes on from there. Times need an idle machine.
It needs the peers of speed.py, and the scans and the scorer in ../shared.
"""

import argparse
import json
import os
import runpy
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from brains import place_inputs, run_peer, saved_by_us
from processes import SHARED, show, timed

RUNS = ("default", "warm", "affine", "greedy", "ants", "ants-cc", "elastix")
OURS = ("register", "fixed.nii.gz", "moving.nii.gz", "-o", ".", "--overwrite")
TWO_CONTRASTS = ("abdomen_ctmr", "head_contrasts", "brain_flair")
FIGURES = ("dice", "tre_mm", "folded_cells", "inverse_error_mm", "seconds")
OF_TWO_PEOPLE = ("abdomen_mr", "abdomen_ctmr", "headneck_ct", "hippocampus", "brain_t1", "brain_flair")


def kind_of(name):
    return "brain_t1" if "-control" in name else name.split("-")[0]


def paired_anew(cases):
    """Each fixed image with the next case's moving one."""
    return [
        one | {"moving": other["moving"], "moving_labels": other["moving_labels"], "name": f"{one['name']}+"}
        for one, other in zip(cases, cases[1:] + cases[:1], strict=True)
    ]


def split_thick_slices(path):
    """To about 2.5 mm. greedy's pyramid halves every axis alike, so it would leave too few of them."""
    image = sitk.ReadImage(path)
    spacing = np.array(image.GetSpacing())
    if spacing.max() > 2 * spacing.min():
        sitk.WriteImage(sitk.Expand(image, np.maximum(np.rint(spacing / 2.5), 1).astype(int).tolist()), path)


def run(name, case, folder, judge, peers_python):
    if name == "affine":
        cost = timed([sys.executable, "-m", "attgan", *OURS, "--method", "affine"], folder)
        return cost, [judge["read_transform"]([folder / "affine.tfm"])]
    if name == "warm":
        cost = timed([sys.executable, Path(__file__).with_name("warm.py").resolve(), "general"], folder)
        return cost | json.loads((folder / "cost.json").read_text()), saved_by_us(folder, judge)
    if name == "default":
        return timed([sys.executable, "-m", "attgan", *OURS], folder), saved_by_us(folder, judge)
    for image in ("fixed.nii.gz", "moving.nii.gz") if name == "greedy" else ():
        split_thick_slices(folder / image)
    if name == "greedy" and kind_of(case["name"]) in TWO_CONTRASTS:
        name = "greedy-nmi"
    return run_peer(name, folder, judge, peers_python)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scores", type=Path)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS)
    parser.add_argument("--first", type=int, metavar="N", help="only so many pairs of each kind, to run and to show")
    parser.add_argument("--kinds", nargs="+", help="only these; ants-cc takes minutes for each pair")
    parser.add_argument("--anew", action="store_true", help="the same people in pairs that no setting was chosen on")
    parser.add_argument("--peers-python", type=os.path.abspath, default=sys.executable)
    arguments, judge = parser.parse_args(), runpy.run_path(str(SHARED / "score.py"))
    arguments.scores.touch()
    rows = [json.loads(line) for line in arguments.scores.read_text().splitlines()]
    done = {(row["case"], row["run"]) for row in rows}
    by_kind = defaultdict(list)
    for case in judge["load_cases"](SHARED / "data/wide").values():
        by_kind[kind_of(case["name"])].append(case)
    if arguments.anew:
        by_kind = {kind: paired_anew(by_kind[kind]) for kind in OF_TWO_PEOPLE}
    cases = [case for kind in arguments.kinds or by_kind for case in by_kind[kind][: arguments.first]]
    with tempfile.TemporaryDirectory() as scratch, arguments.scores.open("a") as file:
        for name in arguments.runs:
            for case in (it for it in cases if (it["name"], name) not in done):
                if name not in ("default", "warm", "affine") and kind_of(case["name"]) == "histology":
                    continue  # the peers are set up for volumes
                place_inputs(case, Path(scratch), strip=False)
                cost, transforms = run(name, case, Path(scratch), judge, arguments.peers_python)
                rows.append({"run": name, **judge["score"](case, *transforms), **cost})
                print(json.dumps(rows[-1]), file=file, flush=True)
    groups = defaultdict(list)
    for row in (it for it in rows if it["case"] in {case["name"] for case in cases}):
        groups[kind_of(row["case"]), row["run"]].append(row)
    for (kind, name), group in sorted(groups.items()):
        means = {figure: np.mean([row[figure] for row in group]) for figure in FIGURES if figure in group[0]}
        show(f"{kind} ({len(group)}) {name}", means)


if __name__ == "__main__":
    main()
