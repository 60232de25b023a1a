"""What the tables of a cohort need of one pair's result."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.metrics import label_volumes
from attgan.images.resample import warp_volume
from attgan.inspection.metrics import JACOBIAN_FLOOR, jacobian_map
from attgan.inspection.subject import LabelLayer
from attgan.job import SIDES, Inputs, Result, no_tick
from attgan.report.schema import ImageVolumes, StructureVolume

_MOST_CUT_OFF = 0.05  # of a structure, for its volume to count
_MOST_PROBES = 300_000


def log_jacobian(inputs: Inputs, result: Result, atlas_side: str) -> Volume:
    """On the atlas's grid, of the mapping from atlas to subject: above 0, the subject is larger."""
    inverse = result.transform.inverse
    jacobian = result.jacobian if atlas_side == "fixed" else jacobian_map(inverse, inputs.moving.grid, no_tick)
    return Volume(np.log(_sizes(jacobian.array, inverse)), jacobian.grid, "log Jacobian")


def without_affine(whole: Volume, result: Result, atlas_side: str) -> Volume:
    """A log Jacobian less that of the linear stage, which is mostly the subject's overall size."""
    mapping = result.transform.forward if atlas_side == "fixed" else result.transform.inverse
    return replace(whole, array=whole.array - np.float32(np.linalg.slogdet(mapping.linear)[1]))


def normalised(inputs: Inputs, result: Result, atlas_side: str) -> Volume:
    """The subject on the atlas's grid."""
    if atlas_side == "fixed":
        return result.warped
    return warp_volume(inputs.fixed, inputs.moving.grid, result.transform.inverse)


def volume_change(inputs: Inputs, result: Result) -> dict[str, float]:
    """Over the fixed anatomy: its volume in the moving image relative to its own, and how uneven that is."""
    quality = result.report["quality"]
    return {"moving_to_fixed_volume": quality["moving_to_fixed_volume"], "jacobian_sd_log": quality["jacobian_sd_log"]}


def _sizes(determinants: np.ndarray, mapping: Mapping) -> np.ndarray:
    """A start that mirrors turns the sign of every determinant, and changes no size."""
    return np.maximum(determinants if np.linalg.det(mapping.linear) > 0 else -determinants, np.float32(JACOBIAN_FLOOR))


def structure_volumes(
    inputs: Inputs, result: Result, layers: dict[str, tuple[LabelLayer, ...]]
) -> dict[str, ImageVolumes]:
    """For each image: the volumes in it of the other's labels, or of its own if the other has none.

    `layers` are by the role of a label map. Either image may turn out to be the subject as the table grows.
    """
    ways = (result.transform.forward, result.transform.inverse)
    found: dict[str, ImageVolumes] = {}
    for (side, other), (inward, outward) in zip((SIDES, SIDES[::-1]), (ways, ways[::-1]), strict=True):
        role = next((it for it in (f"{other}_labels", f"{side}_labels") if it in layers), None)
        structures: list[StructureVolume] = []
        for layer in layers.get(role or "", ()):  # each by itself, since segments may overlap
            volumes: dict[int, float | None] = dict(label_volumes(layer.labels))
            if role == f"{other}_labels":
                arrived = warp_volume(layer.labels, getattr(inputs, side).grid, inward, "nearest", 0)
                volumes = _carried(layer.labels, arrived, outward)
            structures += [{"label": it, "name": layer.names.get(it), "ml": ml} for it, ml in volumes.items()]
        if role:
            found[side] = {"labels": role, "structures": structures}
    return found


def _carried(source: Volume, arrived: Volume, outward: Mapping) -> dict[int, float | None]:
    """None for a structure that the edge of the image cuts, since a part would pass for a small whole."""
    volumes = label_volumes(arrived)
    cut = _cut_off(source, outward, arrived.grid)
    return {label: None if label in cut else volumes.get(label, 0.0) for label in label_volumes(source)}


def _cut_off(labels: Volume, outward: Mapping, grid: Grid) -> set[int]:
    labelled = np.flatnonzero(labels.array)
    if not labelled.size:
        return set()
    labelled = labelled[np.argsort(labels.array.flat[labelled], kind="stable")]
    values, starts = np.unique(labels.array.flat[labelled], return_index=True)
    # Each structure gets as many probes, or a small one might get none.
    most = max(_MOST_PROBES // len(values), 100)
    random = np.random.default_rng(0)
    cut = set()
    for value, voxels in zip(values, np.split(labelled, starts[1:]), strict=True):
        probes = np.column_stack(np.unravel_index(random.permutation(voxels)[:most], labels.grid.shape))
        if 1 - grid.contains(outward(transform_points(labels.grid.index_to_world, probes))).mean() > _MOST_CUT_OFF:
            cut.add(int(value))
    return cut
