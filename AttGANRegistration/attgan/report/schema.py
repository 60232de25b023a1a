"""The keys and types of report.json, for a pair and for a cine. A report is a plain JSON dictionary."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from attgan.inspection.figures import Figures, MatchFigures, SearchFigures, Verdict, WorstPlace
from attgan.report.decisions import DecisionRecord
from attgan.settings import ONE_PATIENT_METHODS


class _WithinSlices(TypedDict, total=False):
    inverse_error_in_motion_mm: float  # only where things move, since still surroundings hide a miss in the mean


class FieldQuality(_WithinSlices):
    folded_cells: int
    inverse_folded_cells: int
    least_corner_jacobian: float
    repaired_voxels: int


class LabelQuality(TypedDict, total=False):
    dice: float | None  # None if the label maps share no label
    dice_by_label: dict[str, float]
    missing_labels: list[int]
    label_names: dict[str, str]


class PointQuality(TypedDict, total=False):
    landmark_error_before_mm: float
    landmark_error_mm: float
    guide_error_mm: float
    landmarks_left_out: int
    true_error_before_mm: float  # these two are the demo's
    true_error_mm: float


class _WithInitial(TypedDict, total=False):
    local_correlation_initial: float  # under the user's initial transform


class Quality(MatchFigures, SearchFigures, _WithInitial, FieldQuality, LabelQuality, PointQuality):
    """A key that an inspection has too holds the same value there."""

    inverse_error_mm: float
    jacobian_min: float
    jacobian_max: float
    jacobian_sd_log: float
    moving_to_fixed_volume: float
    jacobian_meaning: str
    registered_as_one_patient: bool


class CineQuality(FieldQuality):
    """Within the region that was registered. Counts are over all frames; the others are those of the worst frame."""

    correlation_before: float
    correlation_after: float
    inverse_error_mm: float


class Run(TypedDict):
    format_version: int
    settings: dict[str, Any]  # the fields of `Settings`
    versions: dict[str, str]
    device: str
    kernels: str
    threads: int
    working_spacing_mm: float
    extra_smoothing_mm: float


class _Outcome(Run):
    verdict: Verdict
    decisions: list[DecisionRecord]
    warnings: list[str]
    notices: list[str]  # those of the warnings that only say how the run departed from what was asked
    seconds: dict[str, float]


class StructureVolume(TypedDict):
    label: int
    name: str | None
    ml: float | None  # None if the edge of the image cuts it


class ImageVolumes(TypedDict):
    labels: str  # the role of the label map that was measured
    structures: list[StructureVolume]


class BatchRecord(TypedDict):
    format_version: int
    fingerprint: str
    moving_to_fixed_volume: float
    jacobian_sd_log: float
    volumes: dict[str, ImageVolumes]  # by side
    bytes: dict[str, int]


class _Saved(TypedDict, total=False):
    files: list[str]
    attgan_checksums: dict[str, str]
    frames_of_reference: dict[str, str]


class _PairExtras(_Saved, total=False):
    inspection: Figures
    batch: BatchRecord


class PairReport(_Outcome, _PairExtras):
    metric: str
    generator: str
    perceptual_features: bool
    quality: Quality
    worst_places: list[WorstPlace]


def was_one_patients(report: Mapping[str, Any]) -> bool:
    """Whether a pair was registered as two scans of one patient. An earlier release tells it only by the method."""
    by_method = report.get("settings", {}).get("method") in ONE_PATIENT_METHODS
    return bool(report.get("quality", {}).get("registered_as_one_patient", by_method))


class _CineExtras(_Saved, total=False):
    heart: dict[str, Any]


class CineReport(_Outcome, _CineExtras):
    reference: int
    frames: int
    by_slice: bool
    quality: CineQuality
