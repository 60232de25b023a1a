"""The GPU's checks and benchmark, from numpy arrays. It exits with 1 if a target is missed.

python Testing/benchmarks/gpu.py --prepare brains.npz     where the scans of ../shared and SimpleITK are
python Testing/benchmarks/gpu.py brains.npz               needs only torch, numpy, scipy and safetensors
"""

import argparse
import json
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "AttGANRegistration"))  # so nothing need be installed

from attgan.geometry import Grid, Volume
from attgan.heart.phantom import contracting_heart
from attgan.job import Inputs, no_progress
from attgan.pipeline import register
from attgan.pipeline.cine import register_cine
from attgan.settings import Settings

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ROLES = ("fixed", "moving", "moving_labels", "fixed_labels")
# At most so much. A stage waits a few times by design: to send its model over, and to judge its result.
TARGETS = {
    "default, seconds": 1,
    "generator alone, seconds": 0.1,
    "Dice apart from the CPU's": 0.003,
    "peak GB on the GPU": 4,
    "folded cells": 0,
    "inverse error, mm": 0.1,
    "steps of a stage that wait": 4,
}
STEPWISE = ("Attentional generator", "Refining", "Fitting FCNet")


def prepare(path):
    from attgan import io
    from attgan.images.intensity import scale_intensities

    arrays = {}
    cases = [case for case in json.loads((DATA / "cases.json").read_text()) if case["name"].startswith("brain-")]
    for case in cases:
        for role in ROLES:
            volume = io.read_volume(DATA / case[role])
            values = volume.array if "labels" in role else np.rint(255 * scale_intensities(volume).array)
            arrays[f"{case['name']}/{role}"] = values.astype(np.uint8)
            arrays[f"{case['name']}/{role}/grid"] = volume.grid.index_to_world
    np.savez_compressed(path, **arrays)


def load(path):
    with np.load(path) as arrays:
        for name in sorted({key.split("/")[0] for key in arrays}):
            parts = ((arrays[f"{name}/{role}"], arrays[f"{name}/{role}/grid"]) for role in ROLES)
            yield Inputs(*(Volume(array, Grid(array.shape, matrix)) for array, matrix in parts))


def on_the_gpu(inputs, progress=no_progress, **settings):
    """The seconds and the report. A run that fell back to the CPU would measure nothing, so it ends the benchmark."""
    started, work = time.perf_counter(), register if isinstance(inputs, Inputs) else register_cine
    report = work(inputs, settings=Settings.from_preset(device="cuda", **settings), progress=progress).report
    if not report["device"].startswith("cuda"):
        sys.exit(report["notices"][0])
    return time.perf_counter() - started, report


def steps_that_wait(inputs, **settings):
    waiting = Counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")

        def progress(stage, _share):
            waiting[stage] += any("synchroniz" in str(warning.message) for warning in caught)
            caught.clear()

        torch.cuda.set_sync_debug_mode("warn")
        on_the_gpu(inputs, progress, **settings)
        torch.cuda.set_sync_debug_mode("default")
    return max(waiting[stage] for stage in STEPWISE)


def measure(pairs, cine):
    bare = [Inputs(pair.fixed, pair.moving) for pair in pairs]
    # These also warm the GPU up, for each shape.
    waits = [steps_that_wait(bare[0]), steps_that_wait(cine, preset="cardiac")]
    qualities = [on_the_gpu(pair, preset="brain")[1]["quality"] for pair in pairs]
    peak = torch.cuda.max_memory_allocated() / 1e9
    for pair in bare:
        on_the_gpu(pair, preset="brain", refine=False)
    runs = [on_the_gpu(pair, preset="brain") for pair in bare]
    alone = [on_the_gpu(pair, preset="brain", refine=False)[1]["seconds"]["generator"] for pair in bare]
    on_cpu = [register(pair, Settings.from_preset("brain", device="cpu")).report["quality"]["dice"] for pair in pairs]
    return {
        **{f"{stage}, seconds": np.mean([run[1]["seconds"][stage] for run in runs]) for stage in runs[0][1]["seconds"]},
        "default, seconds": np.mean([seconds for seconds, _ in runs]),
        "generator alone, seconds": np.mean(alone),
        "fast, seconds": np.mean([on_the_gpu(pair, preset="fast")[0] for pair in bare]),
        "FCNet on a generated cine, seconds": on_the_gpu(cine, preset="cardiac")[0],
        "Dice": np.mean([quality["dice"] for quality in qualities]),
        "Dice apart from the CPU's": max(abs(ours["dice"] - it) for ours, it in zip(qualities, on_cpu, strict=True)),
        "peak GB on the GPU": peak,
        "folded cells": max(quality["folded_cells"] + quality["inverse_folded_cells"] for quality in qualities),
        "inverse error, mm": max(quality["inverse_error_mm"] for quality in qualities),
        "steps of a stage that wait": max(waits),
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--prepare", action="store_true", help="write the arrays, as uint8, and stop")
    arguments = parser.parse_args(arguments)
    if arguments.prepare:
        return prepare(arguments.arrays)
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} finds no CUDA GPU, so nothing was measured"
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    figures = measure(list(load(arguments.arrays)), contracting_heart().cine)
    missed = [name for name, limit in TARGETS.items() if not figures[name] <= limit]
    for name, value in figures.items():
        verdict = f"{'MISSES' if name in missed else 'meets'} {TARGETS[name]}" if name in TARGETS else ""
        print(f"{name:36} {value:<9.4g} {verdict}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
