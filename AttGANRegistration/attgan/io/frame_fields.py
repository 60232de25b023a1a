"""The field of one frame of a cine, in the format of transform.nrrd."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from attgan.geometry import Grid, Mapping
from attgan.io import lps
from attgan.io.itk_writing import field_notes
from attgan.io.nrrd_headers import header, space_axes

_VECTOR = np.dtype("<f4")


def write_frame_field(mapping: Mapping, grid: Grid, path: Path) -> None:
    """On the whole `grid`, from a `Motion`'s field on a part of it.

    A cine's fields fill hundreds of megabytes, mostly with zeros. Only the rows that move are written: what is
    skipped in a file reads as zeros.
    """
    assert mapping.field
    part = mapping.field.grid
    first_slice, first_row, first_column = np.rint(grid.index_of(part.index_to_world[:3, 3])).astype(int).tolist()
    rows, signs = np.zeros((part.shape[1], grid.shape[2], 3), _VECTOR), np.tile(lps.SIGNS, (part.shape[2], 1))
    axes, notes = [(3, "none", "vector"), *space_axes(grid)], field_notes(mapping, path)
    with path.open("wb") as file:
        start = file.write(header(_VECTOR, grid, axes, {"encoding": "raw"}, notes))
        for number, vectors in enumerate(mapping.field.to_millimetres(), first_slice):
            rows[:, first_column : first_column + part.shape[2]] = vectors * signs
            file.seek(start + (number * grid.shape[1] + first_row) * rows[0].nbytes)
            file.write(rows.data)
        file.truncate(start + grid.shape[0] * grid.shape[1] * rows[0].nbytes)
