"""The kernels of a refinement step on a 1 mm brain's grid, against the speed of this machine's memory.

Usage: python Testing/benchmarks/bandwidth.py
"""

import math
import time

from attgan.system.process import tune_process

tune_process()
import numpy as np  # noqa: E402
import torch  # noqa: E402

from attgan.kernels import Kernels, kernels_for, taps  # noqa: E402
from attgan.kernels.reference import ForceTerms  # noqa: E402

SHAPE, CPU = (152, 200, 156), torch.device("cpu")
SHEAR = np.array([[1, 0, 0.05, 0], [0, 1, 0.1, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def seconds(work, repeats):
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times[1:]))


def step_of(kernels):
    """Each kernel, and the floats that it must read or write for a voxel, if each array is touched once a pass."""
    torch.manual_seed(0)
    (fixed, moving), weight, moments = torch.rand(2, 3, *SHAPE), torch.ones(SHAPE), torch.zeros(4, *SHAPE)
    field = kernels.smooth(20 * torch.randn(3, *SHAPE), [taps.gaussian(3)] * 3)
    return {
        "sample": (lambda: kernels.sample(moving, field, SHEAR), 9),
        "force": (lambda: kernels.force(fixed, moving, field, weight, ForceTerms(taps.box(5), 0.2), None), 6 + 4 + 15),
        "advance": (lambda: kernels.advance(field, moving, taps.gaussian(1.7), moments, 1, 0.5), 17),
        "smooth": (lambda: kernels.smooth(field, [taps.gaussian(0.6)] * 3), 6),
    }


def main():
    a, b, c = torch.ones(3, 60_000_000)
    limit = 3 * a.nbytes / seconds(lambda: torch.add(a, b, out=c), 9) / 1e9
    print(f"Memory, adding two long arrays into a third on {torch.get_num_threads()} threads: {limit:.0f} GB/s")
    plain = {name: seconds(work, 2) for name, (work, _) in step_of(Kernels(CPU)).items()}
    rows = {name: (seconds(work, 9), floats, plain[name]) for name, (work, floats) in step_of(kernels_for(CPU)).items()}
    for name, (taken, floats, in_torch) in (rows | {"whole step": np.sum(list(rows.values()), 0)}).items():
        rate = 4 * floats * math.prod(SHAPE) / taken / 1e9
        print(f"{name:11} {1000 * taken:5.1f} ms, {rate:.0f} GB/s, {rate / limit:.0%}; torch {1000 * in_torch:.0f} ms")


if __name__ == "__main__":
    main()
