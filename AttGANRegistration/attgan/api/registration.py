"""What `attgan.register` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from attgan.api.arguments import Image, PathLike, check_choice, check_flags
from attgan.geometry import Grid, Transform, Volume
from attgan.io.images.segments import Segmentation, as_label_map
from attgan.io.images.stacks import Layout, Stack
from attgan.io.in_memory.conversion import as_foreign
from attgan.io.input_file import as_path
from attgan.io.results.folder import IMAGE_FORMATS, TRANSFORM_FORMATS
from attgan.io.results.pair import carried_segments, frames_of, write_results
from attgan.job import Inputs, Result
from attgan.report.schema import PairReport, was_one_patients
from attgan.system.process import give_back_memory
from attgan.transforms.frames_of_reference import Frames


@dataclass(frozen=True, eq=False)
class PlacedTransform(Transform):
    """A transform that knows the images at its ends, so that what it carries lands on their grids."""

    fixed_grid: Grid
    moving_grid: Grid
    frames: Frames = field(default_factory=Frames)
    layouts: tuple[Layout | None, ...] = ()
    as_one_patient: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """The result of `attgan.register`. Its images lie on the fixed image's grid.

    Each has the type of `moving`, and `labels` that of `moving_labels`. A path gives a `Volume`.
    """

    inputs: Inputs
    """All that was registered, as `Volume`s in RAS millimetres."""
    volumes: Result
    """The results as `Volume`s, whatever went in."""
    _layouts: Mapping[str, Layout | None]  # by role
    _documents: Mapping[str, bytes]
    _sources: list[Path]
    _formats: tuple[str, str]
    _points_were_an_array: bool

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.inputs.fixed.grid.shape[::-1]))
        method = self.report["settings"]["method"]
        return f"<Registration by {method} onto {size} voxels: {self.report['verdict']['headline']}>"

    @cached_property
    def transform(self) -> Transform:
        """`forward` takes fixed points to the moving image and `inverse` back, in RAS millimetres shaped [..., 3]."""
        found = self.volumes.transform
        grids = self.inputs.fixed.grid, self.inputs.moving.grid
        layouts = self._layouts["fixed"], self._layouts["moving"]
        frames = frames_of(self.inputs)
        return PlacedTransform(found.forward, found.inverse, *grids, frames, layouts, was_one_patients(self.report))

    @cached_property
    def warped(self) -> Image:
        """The moving image, resampled linearly, in its own units and voxel type."""
        return self._as_type_of("moving", self.volumes.warped)

    @cached_property
    def labels(self) -> Image:
        """The moving labels as integers, by nearest neighbour, with any segment names. None if none were given."""
        labels = self.volumes.labels
        if labels is None:
            return None
        given = self.inputs.moving_labels
        if not (isinstance(given, Segmentation) and given.stack):
            return self._as_type_of("moving_labels", labels)
        segments = carried_segments(given.stack, self.volumes.transform.forward, labels.grid)
        if like := self._layouts["moving_labels"]:
            return as_foreign(segments, like, [self._layouts["fixed"]])
        return as_label_map(segments, allow_overlap=True)

    @cached_property
    def jacobian(self) -> Image:
        """The determinant of the whole transform: above 1, the anatomy is larger in the moving image."""
        return self._as_type_of("moving", self.volumes.jacobian)

    @cached_property
    def likely_error(self) -> Image:
        """In mm, on a coarser grid over the anatomy; -1 where the images hold too little to tell."""
        volume = self.volumes.likely_error
        return volume and self._as_type_of("moving", volume)

    @cached_property
    def attention(self) -> dict[str, Image]:
        """With `attention=True`, the generator's maps, from 0 to 1, by their scale: "4 mm"."""
        return {scale: self._as_type_of("moving", volume) for scale, volume in self.volumes.attention.items()}

    @cached_property
    def points(self) -> Any:
        """The moving points on the fixed image, in RAS millimetres. None if none were given.

        An array gives an array, and a path gives `Points`, which has `positions` and `names`.
        """
        points = self.volumes.points
        return points.positions.copy() if points and self._points_were_an_array else points

    @property
    def report(self) -> PairReport:
        """What report.json holds: the verdict, worst places, settings, decisions, quality and any inspection."""
        return self.volumes.report

    def save(
        self,
        folder: PathLike,
        *,
        overwrite: bool = False,
        image_format: str | None = None,
        transform_format: str | None = None,
    ) -> None:
        """Write the folder that `attgan register` writes, whole or not at all.

        Args:
            folder: Made if it is not there. Inputs, and files that attgan did not write, are never lost.
            overwrite: Replace earlier results. One that was changed since is kept under another name.
            image_format: "nrrd" or "nii.gz". The default is what `register` was given.
            transform_format: "nrrd", "nii.gz" or "h5", with the same default. The fields are ITK's: LPS
                millimetres, from the fixed image to the moving one.

        Raises:
            InputError: If the folder could not or should not take the results.
        """
        image_format = self._formats[0] if image_format is None else image_format
        transform_format = self._formats[1] if transform_format is None else transform_format
        check_flags(overwrite=overwrite)
        check_formats(image_format, transform_format)
        give_back_memory()  # for the system to write the files with
        write_results(
            as_path("folder", folder),
            self.inputs,
            self.volumes,
            overwrite=overwrite,
            image_format=image_format,
            transform_format=transform_format,
            extras=self._documents,
            sources=self._sources,
        )

    def _as_type_of(self, role: str, volume: Volume) -> Image:
        """A copy, so that no edit of the caller's changes what is saved."""
        like = self._layouts[role]
        if like:
            return as_foreign(Stack.of(volume), like, [self._layouts["fixed"]])
        return replace(volume, array=volume.array.copy())


def check_formats(image_format: object, transform_format: object) -> None:
    check_choice("image_format", image_format, IMAGE_FORMATS)
    check_choice("transform_format", transform_format, TRANSFORM_FORMATS)
