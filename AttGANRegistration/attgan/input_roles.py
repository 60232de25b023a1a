"""The files that a registration takes, by the fields of `Inputs`: the options of a command, the columns of a table."""

SIDES = ("fixed", "moving")
EXTRA_INPUTS = {
    "moving_labels": "a label map to carry onto the fixed image",
    "fixed_labels": "a label map to score the carried one against; alone, it gives the report its volume changes",
    "moving_points": "points (.mrk.json, .fcsv or CSV) to carry onto the fixed image",
    "fixed_points": "points, paired by row, to score the result against",
    "fixed_mask": "use only the fixed image's voxels that lie on this mask",
    "moving_mask": "use only the moving image's voxels that lie on this mask",
    "fixed_ignore": "do not use the fixed image's voxels that lie on this mask",
    "moving_ignore": "do not use the moving image's voxels that lie on this mask",
    "fixed_guides": "landmarks on the fixed image that start and guide the registration",
    "moving_guides": "their partners on the moving image, paired by row",
    "initial": "a transform to start from; it becomes part of the result",
}
ROLES = (*SIDES, *EXTRA_INPUTS)
