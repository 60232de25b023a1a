"""The keys and types of an inspection's figures. They are plain JSON; a key that the subject cannot give is absent."""

from __future__ import annotations

from typing import TypedDict


class Verdict(TypedDict):
    level: str  # "good", "check" or "bad"
    headline: str
    reasons: list[str]


class Finding(TypedDict):
    level: str  # as a verdict's
    sentence: str


class ShapeFigures(TypedDict):
    affine: list[list[float]]
    affine_determinant: float
    overall_stretch: float
    mirrored: bool
    voxel_size_mm: float
    coarsest_voxel_mm: float
    statistics_over: str  # "anatomy" or "grid"


class FoldCluster(TypedDict):
    number: int
    cells: int
    volume_mm3: float
    worst_determinant: float
    position: list[float]
    moving_position: list[float]
    structure: str | None
    field: str  # "forward" or "inverse"


class FoldFigures(TypedDict, total=False):
    folded_cells: int
    folded_cells_in_anatomy: int
    folded_volume_ml: float
    inverse_folded_cells: int
    inverse_folded_cells_in_anatomy: int
    fold_cluster_count: int
    fold_clusters: list[FoldCluster]


class Histogram(TypedDict):
    jacobian: list[float]
    share: list[float]


class JacobianFigures(TypedDict):
    nonpositive_voxels: int
    nonpositive_share: float
    jacobian_min: float
    jacobian_max: float
    jacobian_sd_log: float
    jacobian_extreme_share: float
    moving_to_fixed_volume: float
    jacobian_meaning: str
    jacobian_histogram: Histogram


class MatchFigures(TypedDict, total=False):
    """Before means with the images where they lay, whatever transform the registration started from."""

    overlap: float
    nmse_before: float
    nmse_after: float
    correlation_before: float
    correlation_after: float
    local_correlation_before: float
    local_correlation_after: float
    shared_information_before: float
    shared_information_after: float


class WorstPlace(TypedDict):
    ras: list[float]
    likely_error_mm: float
    radius_mm: float  # of a ball that holds the error
    gain: float  # in edge agreement, if the place were moved
    structure: str | None


class SearchFigures(TypedDict, total=False):
    """Of a fresh local search. An edge agreement is 0 by chance, and near 1 for equal images."""

    likely_error_mm: float
    untold_share: float
    search_gain: float
    search_voxel_mm: float
    anatomy_width_mm: float
    edge_agreement: float
    edge_agreement_searched: float
    edge_agreement_linear: float
    edge_agreement_mirrored: float


class AlignmentFigures(SearchFigures, total=False):
    worst_places: list[WorstPlace]


class PatientFigures(TypedDict, total=False):
    one_patient: bool  # all things considered; it takes both images
    registered_as_one_patient: bool
    same_patient_id: bool  # if DICOM gives both
    moved_within_frame_mm: float  # if they share a frame of reference


class InverseFigures(TypedDict, total=False):
    inverse: str  # "stored" or "computed"
    inverse_error_mm: float
    inverse_error_max_mm: float


class LandmarkRow(TypedDict):
    name: str
    error_before_mm: float
    error_mm: float


class LandmarkFigures(TypedDict, total=False):
    landmarks: list[LandmarkRow]
    landmark_error_before_mm: float
    landmark_error_mm: float
    landmark_error_max_mm: float


class Score(
    ShapeFigures,
    FoldFigures,
    JacobianFigures,
    MatchFigures,
    AlignmentFigures,
    PatientFigures,
    InverseFigures,
    LandmarkFigures,
):
    """The figures of a whole transform, which a registration's report and an inspection share."""


class VolumeChange(TypedDict):
    volume_change_percent: float | None
    volume_change_ml: float | None
    volume_change: str | None  # the direction, in words


class LocalFigures(TypedDict):
    jacobian_min: float | None
    jacobian_mean: float | None
    jacobian_max: float | None
    folded_cells: int | None
    inverse_error_mm: float | None
    inverse_error_max_mm: float | None
    landmark_error_mm: float | None
    landmark_error_max_mm: float | None


class _Outcome(TypedDict, total=False):
    result: str
    checks: dict[str, str]


class JudgedRow(LocalFigures, _Outcome):
    """A row of the pass or fail table."""

    dice: float | None
    hd95_mm: float | None
    mean_surface_distance_mm: float | None
    max_surface_distance_mm: float | None
    flags: list[str]


class StructureRow(JudgedRow, VolumeChange):
    name: str
    label: int
    dice_before: float | None
    fixed_volume_ml: float | None
    moving_volume_ml: float | None
    warped_volume_ml: float | None


class AllStructures(VolumeChange):
    fixed_volume_ml: float | None
    moving_volume_ml: float | None
    flags: list[str]


class StructureFigures(TypedDict, total=False):
    structures: list[StructureRow]
    all_structures: AllStructures
    dice_before: float
    dice: float


class PassFail(TypedDict):
    summary: str
    counts: dict[str, int]


class RepairFigures(TypedDict):
    folded_cells_before: int
    folded_cells_after: int
    moved_voxels: int
    mean_move_mm: float
    max_move_mm: float


class IdentifierFigures(TypedDict, total=False):
    identifiers: bool
    name: str
    fixed_name: str | None
    moving_name: str | None
    fixed_patient_name: str | None
    fixed_patient_id: str | None
    moving_patient_name: str | None
    moving_patient_id: str | None


class Figures(Score, StructureFigures, IdentifierFigures, total=False):
    """What `attgan inspect --json` prints."""

    format_version: int
    verdict: Verdict
    findings: list[Finding]  # the verdict's reasons, but for those of the tolerances
    whole_image: JudgedRow
    direction: str
    reviewer: str
    comment: str
    tolerances: dict[str, float]
    tolerances_set: list[str]  # by the user
    pass_fail: PassFail
    landmarks_left_out: int
    repair: RepairFigures
