"""The generator's attention maps, as volumes."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Grid, Mapping, Volume
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array
from attgan.methods.gan.layers import cropped, enlarged
from attgan.methods.gan.propose import Gate
from attgan.methods.resampling import resample_image


def attention_maps(gates: dict[float, Gate], dimensions: int, grid: Grid, kernels: Kernels) -> dict[str, Volume]:
    """From 0, where a gate stops its skip connection, to 1. Where the generator did not look, they are 0."""
    maps = {}
    for scale, gate in gates.items():
        passed = to_array(cropped(enlarged(gate.passed.float(), dimensions, gate.factor), gate.grid.shape)[0, 0])
        framed = gate.grid.part(np.full(3, -1), np.array(gate.grid.shape) + 1)
        volume = Volume(np.pad(passed, 1), framed, "Attention")
        maps[f"{scale:.3g} mm"] = resample_image(volume, grid, kernels, Mapping(np.eye(4)))
    return maps
