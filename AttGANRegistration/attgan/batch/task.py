"""What a worker is asked to do for one pair, and how that can fail."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

from attgan import __version__
from attgan.inspection.reporting import Reporting
from attgan.io.input_parts import digest, fingerprint_of
from attgan.io.results.stored_reports import AFFINE, POINTS, REPORT
from attgan.migrations import BATCH_FORMAT
from attgan.settings import Settings
from attgan.workflows import report_names

THUMBNAIL = "thumbnail.jpg"


@dataclass(frozen=True)
class Request:
    """What holds for every pair."""

    settings: Settings
    page: bool = False
    image_format: str = "nrrd"
    transform_format: str = "nrrd"
    log_jacobian_on: str = ""  # the side of the atlas, if the maps are wanted
    reporting: Reporting = field(default_factory=Reporting)
    shown_on: str = ""  # the side of the atlas, if each subject is to be shown in its space

    @property
    def nonlinear_file(self) -> str:
        return f"log_jacobian_nonlinear.{self.image_format}"

    @property
    def normalised_file(self) -> str:
        return f"normalised.{self.image_format}"

    @property
    def log_jacobian_file(self) -> str:
        return f"log_jacobian.{self.image_format}"

    def result_files(self, roles: Collection[str]) -> list[str]:
        """Those whose names are known before the work, for a pair with these inputs."""
        optional = {
            f"labels.{self.image_format}": "moving_labels" in roles,
            POINTS: "moving_points" in roles,
            **dict.fromkeys(report_names(roles), self.page),
            self.log_jacobian_file: self.log_jacobian_on,
            self.nonlinear_file: self.log_jacobian_on,
            self.normalised_file: self.shown_on == "moving",  # Onto a fixed atlas, it is the warped image.
            THUMBNAIL: self.shown_on,
        }
        fields = (f"{stem}.{self.transform_format}" for stem in ("transform", "inverse"))
        images = (f"{stem}.{self.image_format}" for stem in ("warped", "jacobian"))
        return [REPORT, AFFINE, *fields, *images, *(name for name, wanted in optional.items() if wanted)]

    def fingerprint(self, files: dict[str, Path], of_file: Callable[[Path], str] = fingerprint_of) -> str:
        """Of all that the results depend on."""
        asked = asdict(self)
        if not self.page:
            del asked["reporting"]
        if self.settings.model:
            asked["settings"]["model"] = of_file(Path(self.settings.model))
        contents = {role: of_file(path) for role, path in files.items()}
        return digest(json.dumps([__version__, BATCH_FORMAT, asked, contents], sort_keys=True))


@dataclass(frozen=True, eq=False)
class Task:
    files: dict[str, Path]
    request: Request
    fingerprint: str
    staging: Path  # where the results go. A run that ends removes it, which stops the work
    label_names: dict[int, str] = field(default_factory=dict)  # not in the fingerprint: new names redo no pair


@dataclass(frozen=True)
class Failure:
    cause: str
    of_input: bool = False  # if so, another try cannot help
