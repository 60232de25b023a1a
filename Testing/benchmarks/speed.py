"""Us and the peers on the same five brain pairs, in one run: accuracy, time ratio and peak memory.

    python -m venv peers && peers/bin/pip install -r Testing/benchmarks/peers.txt
    python Testing/benchmarks/speed.py --peers-python peers/bin/python [--runs NAME ...] [--plot FILE.png]

Run it on an idle Linux machine. It needs `pip install ".[test,benchmark]"`, and the scans and the scorer in ../shared.
"""

import argparse
import json
import os
import runpy
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from brains import list_pairs, place_inputs, run_ours, run_peer, saved_by_us
from peers import PEERS
from processes import SHARED, show, timed
from speed_plot import plot

HERE = Path(__file__).resolve().parent
PRESETS = {"default": "brain", "fast": "fast"}
# Without one of these, a run is a whole process.
WAYS = {"warm": [HERE / "warm.py"], "apply": [HERE.parent / "run_in_slicer.py", HERE / "apply.py"]}
RUNS = [*(f"{name}{way}" for name in PRESETS for way in ("", "-warm", "-apply")), "default-first", *PEERS]


def run(name, folder, judge, peers_python):
    """The cost, the seconds of our stages, and the saved transforms."""
    if name in PEERS:
        cost, transforms = run_peer(name, folder, judge, peers_python)
        return cost, {}, transforms
    preset, _, way = name.partition("-")
    if way == "first":
        with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
            cost = run_ours(["--preset", PRESETS[preset]], folder, judge)[0]
    elif way:
        cost = timed([sys.executable, *WAYS[way], PRESETS[preset]], folder)
        cost |= json.loads((folder / "cost.json").read_text())
    else:
        cost = run_ours(["--preset", PRESETS[preset]], folder, judge)[0]
    stages = cost.pop("stages", None) or json.loads((folder / "report.json").read_text())["seconds"]
    stages["the rest"] = cost["seconds"] - stages.pop("total")
    return cost, stages, saved_by_us(folder, judge)


def means(rows):
    return {figure: float(np.mean([row[figure] for row in rows])) for figure in rows[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual = [it for it in RUNS if it not in ("ants-cc", "greedy-nmi")]
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=usual)
    parser.add_argument("--first", type=int, metavar="N", help="only so many pairs; ants-cc takes minutes for each")
    parser.add_argument("--peers-python", type=os.path.abspath, default=sys.executable)
    parser.add_argument("--plot", type=Path, help="a picture of accuracy against time")
    arguments, judge = parser.parse_args(), runpy.run_path(str(SHARED / "score.py"))
    scores, stages = ({name: [] for name in arguments.runs} for _ in range(2))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number, case in enumerate(list_pairs("cases", judge)[: arguments.first]):
            place_inputs(case, folder, strip=False)
            for preset in PRESETS.values() if not number else ():
                run_ours(["--preset", preset], folder, judge)  # fills the cache of compiled kernels
            for name in arguments.runs:
                cost, seconds, transforms = run(name, folder, judge, arguments.peers_python)
                scores[name].append({**judge["score"](case, *transforms), **cost})
                stages[name].append(seconds)
                show(f"{scores[name][-1].pop('case')} {name}", scores[name][-1])
    table = {name: means(rows) for name, rows in scores.items()}
    print(f"\nMeans, on {os.cpu_count()} cores")
    for name, row in table.items():
        show(name, row | ({"greedy/this": table["greedy"]["seconds"] / row["seconds"]} if "greedy" in table else {}))
    print("\nSeconds by stage")
    for name in (name for name in arguments.runs if name not in PEERS):
        show(name, means(stages[name]))
    if arguments.plot:
        plot(table, arguments.plot)


if __name__ == "__main__":
    main()
