"""Labels a scan from several atlases, for the API and for Slicer alike. torch is imported only once all is checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from scipy import ndimage

from attgan import __version__
from attgan.errors import InputError
from attgan.geometry import Mapping, Volume
from attgan.images.intensity import intensity_range, scale_intensities
from attgan.images.label_maps import looks_like_labels, smallest_integers
from attgan.images.metrics import dice_by_label, label_volumes, mean_dice
from attgan.images.resample import warp_volume
from attgan.images.structure_names import structure_name
from attgan.images.voting import weighted_vote
from attgan.inspection.figures import Finding, Verdict
from attgan.inspection.subject import LabelLayer
from attgan.inspection.verdict import BAD, CHECK, GOOD, finding, verdict_of
from attgan.job import Inputs, Progress, in_stages_of, part_of
from attgan.migrations import FUSION_FORMAT
from attgan.report.fusion import AtlasRecord, FusedStructure, FusionReport
from attgan.settings import Settings
from attgan.transforms.apply import share_left_out
from attgan.transforms.chain import Chain

_REGISTRATION_SHARE = 0.9  # of the progress bar
_STRAY = 0.5  # of the median atlas's Dice with the fused labels
_LEAST_DICE = 0.5


@dataclass(frozen=True, eq=False)
class Atlas:
    image: Volume
    structures: tuple[LabelLayer, ...]


@dataclass(frozen=True, eq=False)
class Fused:
    labels: Volume
    agreement: Volume
    report: FusionReport


@dataclass(frozen=True, eq=False)
class _Carried:
    """An atlas on the target's grid."""

    image: np.ndarray  # from 0 to 1, and NaN where the atlas's scan does not reach
    labels: Volume
    verdict: Verdict


def fuse_atlases(
    target: Volume,
    mask: Volume | None,
    atlases: Sequence[Atlas],
    given_names: dict[int, str],
    settings: Settings,
    progress: Progress,
) -> Fused:
    """An atlas whose registration is not to be used has no vote, unless that holds for all."""
    if len(atlases) < 2:
        raise InputError("fusion needs at least two atlases; one atlas's labels are carried by a plain registration")
    label_maps, names = _numbered_alike(atlases)
    pairs = [Inputs(target, it.image, labels, fixed_mask=mask) for it, labels in zip(atlases, label_maps, strict=True)]
    for number, inputs in enumerate(pairs, 1):  # all first, so that the last one's fault does not wait for the others
        _check(inputs, number)
    step = _REGISTRATION_SHARE / len(pairs)
    carried = []
    for number, inputs in enumerate(pairs, 1):
        tell = in_stages_of(f"Atlas {number} of {len(pairs)}", part_of(progress, (number - 1) * step, number * step))
        carried.append(_carry(inputs, settings, tell))
    used = [it for it in carried if it.verdict["level"] != BAD] or carried
    voted, shares = weighted_vote(
        scale_intensities(target),
        [it.image for it in used],
        [it.labels.array for it in used],
        partial(part_of(progress, _REGISTRATION_SHARE, 1), "Fusing"),
    )
    if not voted.any():
        raise InputError("the atlases agree on no labelled voxel; check that they show the target's anatomy")
    labels = Volume(smallest_integers(voted), target.grid, "labels")
    records: list[AtlasRecord] = [
        {"verdict": it.verdict, "used": it in used, "dice": mean_dice(dice_by_label(voted, it.labels.array).values())}
        for it in carried
    ]
    report: FusionReport = {
        "format_version": FUSION_FORMAT,
        "versions": {"attgan": __version__},
        "settings": asdict(replace(settings, model=Path(settings.model).name)),
        "verdict": verdict_of(_findings(records)),
        "agreement": float(shares[voted != 0].mean()),
        "atlases": records,
        "structures": _structures(labels, shares, used, names | given_names),
    }
    return Fused(labels, Volume(shares, target.grid, "agreement"), report)


def _check(inputs: Inputs, number: int) -> None:
    inputs.check()
    image = inputs.moving
    labels = inputs.moving_labels
    assert labels
    intensity_range(image)
    if not labels.array.any():
        raise InputError(f"{labels.name}: the labels of atlas {number} are empty: every voxel is 0")
    if share_left_out(labels, image.grid, Chain((np.eye(4),))) > 0.5:
        raise InputError(f"{labels.name}: the labels of atlas {number} lie outside its image; are they another's?")
    if looks_like_labels(image.array, image.modality) and not looks_like_labels(labels.array):
        raise InputError(f"{labels.name}: this looks like a scan; give each atlas's image first, and then its labels")


def _numbered_alike(atlases: Sequence[Atlas]) -> tuple[list[Volume], dict[int, str]]:
    """A label map for each, and the names. Slicer numbers segments as they are drawn, so those go by name."""
    firsts = [atlas.structures[0] for atlas in atlases]
    if not any(layer.paired_by_name for layer in firsts):
        return [it.labels for it in firsts], {label: name for it in firsts[::-1] for label, name in it.names.items()}
    if not all(layer.paired_by_name for layer in firsts):
        raise InputError("label maps cannot be paired with segmentations; give the labels of all atlases as one kind")
    values: dict[str, int] = {}
    label_maps = [_as_label_map(atlas, values) for atlas in atlases]
    return label_maps, {value: name for name, value in values.items()}


def _as_label_map(atlas: Atlas, values: dict[str, int]) -> Volume:
    """On its image's grid. A new name is added to `values`, and keeps its own unless another has that."""
    grid = atlas.image.grid
    merged = np.zeros(grid.shape, np.int32)
    for layer in atlas.structures:
        placed = warp_volume(layer.labels, grid, Mapping(np.eye(4)), "nearest", 0).array
        for own, name in layer.names.items():
            values.setdefault(name, next(value for value in count(own) if value not in values.values()))
            inside = placed == own
            if under := [other for other, value in values.items() if other != name and value in merged[inside]]:
                raise InputError(f"{layer.labels.name}: {under[0]!r} and {name!r} overlap, and a voxel gets one label")
            merged[inside] = values[name]
    return Volume(smallest_integers(merged), grid, atlas.structures[0].labels.name)


def _carry(inputs: Inputs, settings: Settings, progress: Progress) -> _Carried:
    from attgan import pipeline

    result = pipeline.register(inputs, settings, progress)
    assert result.labels
    image = warp_volume(scale_intensities(inputs.moving), inputs.fixed.grid, result.transform.forward, "linear", np.nan)
    return _Carried(image.array.astype(np.float16), result.labels, result.report["verdict"])


def _findings(records: list[AtlasRecord]) -> Iterator[Finding]:
    usual = float(np.median([record["dice"] for record in records if record["used"]]))
    if usual < _LEAST_DICE:
        yield finding(CHECK, f"The atlases disagree: their labels have a Dice of {usual:.2f} with the fused ones.")
    for number, record in enumerate(records, 1):
        level = record["verdict"]["level"]
        if not record["used"]:
            yield finding(CHECK, f"Atlas {number} was left out. {record['verdict']['reasons'][0]}")
        elif level != GOOD:
            yield finding(level, f"Atlas {number}: {record['verdict']['reasons'][0]}")
        elif record["dice"] < _STRAY * usual:
            yield finding(CHECK, f"Atlas {number} disagrees with the others. Check that it numbers its labels alike.")


def _structures(
    labels: Volume, shares: np.ndarray, used: list[_Carried], names: dict[int, str]
) -> list[FusedStructure]:
    volumes = label_volumes(labels)
    by_atlas = [label_volumes(it.labels) for it in used]
    inside = labels.array != 0
    agreement = dict(
        zip(volumes, ndimage.mean(shares[inside], labels.array[inside], list(volumes)).tolist(), strict=True)
    )
    return [
        {
            "label": label,
            "name": structure_name(label, names.get(label)),
            "volume_ml": volumes.get(label, 0.0),
            "least_ml": min(own.get(label, 0.0) for own in by_atlas),
            "most_ml": max(own.get(label, 0.0) for own in by_atlas),
            "agreement": agreement.get(label),
        }
        for label in sorted(set().union(*by_atlas))
    ]
