"""Shrinks a saved `.mrb`. It is a zip file, in which Slicer stores a field as doubles and compresses nothing."""

from __future__ import annotations

import logging
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import slicer

from attgan.system.atomic import real_path, staging_folder
from AttGANRegistrationLib.scene.transform_nodes import LINEAR_INTERPOLATION

_EFFORT = 4  # of zlib; more takes much longer and gains little
_UTF_8 = 0x800  # the flag of a name in that encoding
_CHUNK = 1 << 22  # bytes

logger = logging.getLogger(__name__)


def watch_saves() -> None:
    slicer.app.coreIOManager().connect("fileSaved(qSlicerIO::IOProperties)", _after_saving)


def _after_saving(properties: Mapping[str, Any]) -> None:
    """A scene without a field of ours is none of our business."""
    path = Path(str(properties.get("fileName", "")))
    transforms = slicer.util.getNodesByClass("vtkMRMLTransformNode")
    if path.suffix.lower() == ".mrb" and any(node.GetAttribute(LINEAR_INTERPOLATION) for node in transforms):
        try:
            _compress_transforms(real_path(path))
        except (OSError, zipfile.BadZipFile) as error:
            logger.warning("The scene is saved, but its transforms could not be compressed: %s", error)


def _compress_transforms(path: Path) -> None:
    """The file stays as Slicer wrote it until its smaller twin is whole."""
    with staging_folder(path.parent) as staging:
        smaller = staging / "scene.mrb"
        with (
            zipfile.ZipFile(path) as source,
            zipfile.ZipFile(smaller, "w", zipfile.ZIP_DEFLATED, True, _EFFORT) as target,
        ):
            if not all(it.filename.isascii() or it.flag_bits & _UTF_8 for it in source.infolist()):
                return  # zipfile would spell such a name differently, and the scene would lose the file
            for member in source.infolist():
                entry = member.filename if member.filename.endswith(".h5") else member  # a name alone gets deflated
                is_huge = member.file_size > zipfile.ZIP64_LIMIT / 2
                with source.open(member) as stored, target.open(entry, "w", force_zip64=is_huge) as copied:
                    shutil.copyfileobj(stored, copied, _CHUNK)
        shutil.copymode(path, smaller)
        smaller.replace(path)
