"""A transform in the files of ANTs and of FSL."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import nibabel
import numpy as np

from attgan.geometry import Grid, Mapping, PointMap, Transform, transform_points
from attgan.images.resample import landing_indices, slabs
from attgan.io.images.itk_writing import write_affine, write_field
from attgan.io.images.shear import grid_for_file
from attgan.io.results.pair import Writers
from attgan.transforms.sampling import sample_mapping

ANTS_AFFINE, ANTS_WARP, ANTS_INVERSE = "0GenericAffine.mat", "1Warp.nii.gz", "1InverseWarp.nii.gz"
FSL_MATRIX, FSL_WARP, FSL_INVERSE = "flirt.mat", "warp.nii.gz", "inverse_warp.nii.gz"
_FNIRT_FIELD = 2006  # NIfTI's intent code
_MOST_PARTS = 8


def ants_files(transform: Transform, fixed: Grid | None) -> Writers:
    """A point goes through the warp and then the matrix. Both warps lie in the fixed image's space."""
    linear = transform.forward.linear
    writers: Writers = {ANTS_AFFINE: partial(write_affine, linear)}
    if transform.forward.field and fixed:
        grid = grid_for_file(fixed, Path(ANTS_WARP))
        warp = Mapping(np.eye(4), transform.forward.field)
        writers[ANTS_WARP] = partial(write_field, warp, grid)
        writers[ANTS_INVERSE] = partial(_write_ants_inverse, warp, transform.inverse.between(linear, np.eye(4)), grid)
    return writers


def _write_ants_inverse(warp: Mapping, back: Mapping, fixed: Grid, path: Path) -> None:
    """On voxels as fine as the stored inverse's, since between thick slices it may need them."""
    parts = np.ones(3, int)
    if back.field:
        crossed = np.abs(fixed.index_to_index(back.field.grid)[:3, :3]).max(0)  # its voxels in one of the image's
        parts = np.where(np.array(fixed.shape) > 1, np.rint(crossed).clip(1, _MOST_PARTS), 1).astype(int)
    # ANTs moves nothing beyond a grid, so this one reaches as far as the warp takes any voxel.
    start = np.zeros(3)
    stop = np.array(fixed.shape) - 1.0
    for rows, _ in slabs(fixed):
        landed = landing_indices(warp, fixed, rows, fixed.world_to_index)
        start = np.minimum(start, landed.min((1, 2, 3)))
        stop = np.maximum(stop, landed.max((1, 2, 3)))
    grid = fixed.part(np.rint(start).astype(int), np.rint(stop).astype(int) + 1).split(parts)
    write_field(sample_mapping(back, grid, np.eye(4)), grid, path)


def fsl_files(transform: Transform, fixed: Grid, moving: Grid) -> Writers:
    """A warp holds the whole transform, as FNIRT's does. So there is a matrix only if there is no warp."""
    if not transform.forward.field:
        matrix = _to_fsl(fixed) @ np.linalg.inv(transform.forward.linear) @ np.linalg.inv(_to_fsl(moving))
        return {FSL_MATRIX: lambda path: np.savetxt(path, matrix, "%.10f")}
    return {
        FSL_WARP: partial(_write_fsl_warp, transform.forward, fixed, moving),
        FSL_INVERSE: partial(_write_fsl_warp, transform.inverse, moving, fixed),
    }


def _to_fsl(grid: Grid) -> np.ndarray:
    """From RAS to FSL's coordinates: indices times voxel sizes, with the first reversed if they are right-handed."""
    scaling = np.diag([*grid.spacing[::-1], 1])
    if np.linalg.det(grid.ijk_to_ras) > 0:
        scaling[0] = (-grid.spacing[2], 0, 0, (grid.shape[2] - 1) * grid.spacing[2])
    return scaling @ np.linalg.inv(grid.ijk_to_ras)


def _write_fsl_warp(mapping: PointMap, start: Grid, end: Grid, path: Path) -> None:
    """Relative: from each voxel's own coordinates to those of where it lands."""
    vectors = np.empty((3, *start.shape), np.float32)
    for rows, slab in slabs(start):
        own = np.moveaxis(transform_points(_to_fsl(start), slab.points()), -1, 0)
        vectors[:, rows] = landing_indices(mapping, start, rows, _to_fsl(end)) - own
    image = nibabel.Nifti1Image(vectors.T, start.ijk_to_ras)
    image.set_qform(start.ijk_to_ras, "scanner")
    image.set_sform(start.ijk_to_ras, "scanner")
    image.header.set_intent(_FNIRT_FIELD)
    image.header.set_xyzt_units("mm")
    image.to_filename(path)
