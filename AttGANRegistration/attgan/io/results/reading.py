"""Reads back the folder of one registration."""

from __future__ import annotations

import re
from pathlib import Path
from typing import cast

from attgan.errors import InputError
from attgan.geometry import Transform, Volume
from attgan.io.images.stacks import read_stack
from attgan.io.results.folder import IMAGE_FORMATS
from attgan.io.results.pair import PAGE
from attgan.io.results.stored_reports import CHECKSUMS, REPORT, is_as_written, listed_in_report, read_report
from attgan.io.transforms.read import read_transform
from attgan.report.schema import PairReport


class StoredPair:
    """Only the files that the report lists count, since any other may be the user's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._report = read_report(folder)
        if not self._report:
            raise InputError(f"{folder}: this folder holds no {REPORT} of a registration")
        if "frames" in self._report:
            raise InputError(f"{folder}: these are the results of a cine; load their .seq.nrrd files with Add Data")
        self._listed = listed_in_report(folder)

    @property
    def report(self) -> PairReport:
        return cast(PairReport, self._report)

    def transform(self) -> Transform:
        for name in self._listed:
            if name.startswith(("transform.", "inverse.")) and CHECKSUMS in self._report and self._is_changed(name):
                raise InputError(f"{self._folder / name}: this has changed since it was judged; load and inspect it")
        chain = read_transform(self._folder)
        return Transform(chain.as_mapping(), chain.inverted().as_mapping())

    def volume(self, stem: str) -> Volume | None:
        names = [name for suffix in IMAGE_FORMATS if (name := f"{stem}.{suffix}") in self._listed]
        return read_stack(self._folder / names[0]).volume() if names else None

    def attention(self) -> dict[str, Volume]:
        """By scale, coarse to fine."""
        sizes = [found[1] for name in self._listed if (found := re.match(r"attention_([\d.]+)mm\.", name))]
        maps = {f"{size} mm": self.volume(f"attention_{size}mm") for size in sorted(sizes, key=float, reverse=True)}
        return {scale: volume for scale, volume in maps.items() if volume}

    def page(self) -> str:
        """Empty unless the run wrote one, and it is unchanged."""
        return "" if self._is_changed(PAGE) else (self._folder / PAGE).read_text("utf-8")

    def _is_changed(self, name: str) -> bool:
        return not is_as_written(self._folder, name, self._report, REPORT)
