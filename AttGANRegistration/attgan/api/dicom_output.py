"""When `apply` writes DICOM, and which kind."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from attgan.errors import InputError
from attgan.images.label_maps import looks_like_labels, whole_numbers
from attgan.io.formats import format_of
from attgan.io.images.segments import dicom_kind
from attgan.io.images.stacks import InMemory, Stack
from attgan.io.input_file import suffix_among

_KINDS = {".seg.dcm": "SEG", ".rtstruct.dcm": "RTSTRUCT", ".dcm": ""}


def dicom_writer(
    source: Path | InMemory,
    stack: Stack,
    is_dose: bool,
    reference: Path | InMemory | None,
    output: Path | None,
    overwrite: bool,
) -> Callable[[Stack], None] | None:
    """What will write the carried `stack`, or None if the output is not DICOM. It refuses before the work starts."""
    suffix = suffix_among(output, _KINDS) if output else None
    if not output or not suffix:
        return None
    is_labels = stack.is_segmentation or looks_like_labels(whole_numbers(stack.frames[0]), stack.modality)
    if is_dose or stack.axis or not is_labels:
        raise InputError(f"{output}: only labels and structures are written as DICOM; write .nrrd or .nii.gz")
    if not isinstance(reference, Path) or format_of(reference) != "dicom":
        raise InputError(f"{output}: DICOM structures refer to a series, so give its folder as --reference")
    from attgan.io.dicom.structures import from_layers, require_highdicom

    require_highdicom()
    from attgan.io.dicom.structure_writing import TargetSeries, write_structures

    series = TargetSeries.read(reference)
    if output.exists() and any(output.samefile(image.file) for image in series.images):
        raise InputError(f"{output}: this is one of the inputs, which are never replaced; choose another name")
    kind = _KINDS[suffix] or dicom_kind(source) or "SEG"
    return lambda it: write_structures(list(from_layers(it.frames, it.notes)), series, kind, output, overwrite)
