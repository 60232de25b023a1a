"""How fine the matching and the saved field are."""

from __future__ import annotations

from collections.abc import Sequence

from attgan.geometry import Grid, Volume
from attgan.job import Inputs
from attgan.methods.finish import AIM, INVERSE_ERROR_LIMIT, SPLIT_AIM, Finished
from attgan.methods.grids import useful_spacing, voxel_size, working_grid
from attgan.pipeline.budget import Budget
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings


def working_resolution(budget: Budget, settings: Settings, inputs: Inputs, scaled: Volume, working: Grid) -> Decision:
    """Records the working grid that was laid over the `scaled` fixed image, and what a lack of memory changed."""
    spacing = float(working.spacing[0])
    changes = []
    if budget.working_voxels < settings.most_voxels:
        finest = settings.finest_spacing or useful_spacing(scaled, inputs.moving.grid)
        usual = working_grid(scaled, finest, most_voxels=settings.most_voxels).spacing[0]
        if spacing > usual:
            changes.append(f"the working voxels were {spacing:.3g} mm instead of {usual:.3g} mm")
    coarse_fields = not budget.holds_fields_on(inputs.fixed.grid, inputs.moving.grid)
    if coarse_fields:
        changes.append("the transform has a coarser grid than the images")
    return Decision(
        "pyramid_spacing_mm",
        spacing,
        {
            "finest_fixed_voxel_mm": voxel_size(inputs.fixed.grid).min(),
            "most_voxels": budget.working_voxels,
            "transform_on_a_coarser_grid": coarse_fields,
        },
        "The pyramid has cubic voxels, as fine as the images' detail, the settings and the free memory allow.",
        f"With only {budget.gigabytes:.2g} GB of memory, {', and '.join(changes)}." if changes else "",
    )


def resolution_across_contrasts(budget: Budget, working: Grid) -> Decision:
    spacing = float(working.spacing[0])
    return Decision(
        "spacing_across_contrasts_mm",
        spacing,
        {"memory_gb": budget.gigabytes, "most_voxels": int(budget.voxels_across_contrasts)},
        "MIND's descriptors take more memory, so levels that do not fit are left out.",
        f"With only {budget.gigabytes:.2g} GB of memory, the contrasts were matched at {spacing:.3g} mm.",
    )


def halfway_resolution(budget: Budget, halfway: Grid) -> Decision:
    rule = "The half-way grid is a little coarser than the scans, so that its voxels fall out of step with theirs."
    return Decision("halfway_spacing_mm", float(halfway.spacing[0]), {"most_voxels": budget.working_voxels}, rule)


def field_resolution(budget: Budget, field: Grid) -> Decision:
    """Of a field that is coarser than its image."""
    rule = "A large image's field is kept only about as fine as it was found, or as the memory allows."
    return Decision("field_spacing_mm", float(voxel_size(field).min()), {"memory_gb": budget.gigabytes}, rule)


def inverse_resolution(finished: Finished, moving: Grid) -> Decision:
    """Records the grid that `finish` found for the inverse."""
    field = finished.transform.inverse.field
    assert field is not None
    return Decision(
        "inverse_spacing_mm",
        float(voxel_size(field.grid).max()),
        {"longest_moving_voxel_mm": voxel_size(moving).max(), "first_inverse_error_mm": finished.first_inverse_error},
        f"To keep the mean inverse error under {INVERSE_ERROR_LIMIT} mm, the inverse gets smaller voxels than the "
        f"moving image while a sample shows over {SPLIT_AIM:.2g} mm, as far as memory allows.",
    )


def smoothing_within_slices(finished: Sequence[Finished]) -> Decision:
    """Records the most that `finish_slices` had to smooth any of these transforms."""
    sigma = max(it.extra_smoothing for it in finished)
    notice = f"The field was smoothed by up to {sigma:.2g} mm, so that the slices' pixels can hold its inverse."
    return Decision(
        "extra_smoothing_mm",
        sigma,
        {"inverse_error_without_it_mm": max(it.first_inverse_error for it in finished)},
        f"To keep the mean inverse error under {INVERSE_ERROR_LIMIT} mm, a field within slices is smoothed while "
        f"it shows over {AIM:.2g} mm.",
        notice if sigma else "",
    )
