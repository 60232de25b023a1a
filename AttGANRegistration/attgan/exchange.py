"""The files through which Slicer and the worker pass one job. They live only as long as the job does."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from attgan.geometry import Field, Grid, Mapping, Transform, Volume
from attgan.job import Inputs, Result
from attgan.settings import Settings

_INPUT_VOLUMES = ("fixed", "moving", "moving_labels", "fixed_labels")
_RESULT_VOLUMES = ("warped", "jacobian", "labels")


def write_request(folder: Path, inputs: Inputs, settings: Settings) -> None:
    """Store the volumes and settings. Points stay behind: the caller can move them with the transform."""
    volumes = {role: _store_volume(folder, role, getattr(inputs, role)) for role in _INPUT_VOLUMES}
    (folder / "request.json").write_text(json.dumps({"volumes": volumes, "settings": asdict(settings)}))


def read_request(folder: Path) -> tuple[Inputs, Settings]:
    request = json.loads((folder / "request.json").read_text())
    volumes: dict[str, Any] = {role: _load_volume(folder, role, entry) for role, entry in request["volumes"].items()}
    return Inputs(**volumes), Settings(**request["settings"])


def write_result(folder: Path, result: Result) -> None:
    index = {
        "volumes": {role: _store_volume(folder, role, getattr(result, role)) for role in _RESULT_VOLUMES},
        "forward": _store_mapping(folder, "forward", result.transform.forward),
        "inverse": _store_mapping(folder, "inverse", result.transform.inverse),
        "report": result.report,
    }
    (folder / "result.json").write_text(json.dumps(index))


def read_result(folder: Path) -> Result:
    index = json.loads((folder / "result.json").read_text())
    volumes: dict[str, Any] = {role: _load_volume(folder, role, entry) for role, entry in index["volumes"].items()}
    transform = Transform(*(_load_mapping(folder, way, index[way]) for way in ("forward", "inverse")))
    return Result(transform=transform, points=None, report=index["report"], **volumes)


def request_cancel(folder: Path) -> None:
    """Ask the worker to drop this job at its next progress step."""
    (folder / "cancel").touch()


def cancel_requested(folder: Path) -> bool:
    """A job whose folder is gone has nobody waiting for it either."""
    return (folder / "cancel").exists() or not folder.exists()


def _store(folder: Path, role: str, array: np.ndarray, grid: Grid) -> list[list[float]]:
    np.save(folder / f"{role}.npy", array)
    return grid.index_to_world.tolist()


def _load(folder: Path, role: str, index_to_world: list[list[float]]) -> tuple[np.ndarray, Grid]:
    array = np.load(folder / f"{role}.npy")
    return array, Grid(array.shape[-3:], np.array(index_to_world))


def _store_volume(folder: Path, role: str, volume: Volume | None) -> dict[str, Any] | None:
    return None if volume is None else {"name": volume.name, "grid": _store(folder, role, volume.array, volume.grid)}


def _load_volume(folder: Path, role: str, entry: dict[str, Any] | None) -> Volume | None:
    return None if entry is None else Volume(*_load(folder, role, entry["grid"]), entry["name"])


def _store_mapping(folder: Path, role: str, mapping: Mapping) -> dict[str, Any]:
    field = mapping.field
    return {"linear": mapping.linear.tolist(), "grid": field and _store(folder, role, field.steps, field.grid)}


def _load_mapping(folder: Path, role: str, entry: dict[str, Any]) -> Mapping:
    return Mapping(np.array(entry["linear"]), entry["grid"] and Field(*_load(folder, role, entry["grid"])))
