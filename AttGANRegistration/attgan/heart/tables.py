"""A cine's figures as tables: the one source of Slicer's table nodes and the CSV files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attgan.images.structure_names import distinct_names
from attgan.report.tables import Cell, Table

_VENTRICLES = {"cavity": "LV", "right_ventricle": "RV"}
_STRAINS = ("circumferential", "radial")


def tables(figures: dict[str, Any]) -> list[Table]:
    return [Table("summary", "Summary", ("Figure", "Value"), list(_summary(figures))), _curves(figures)]


def _summary(figures: dict[str, Any]) -> Iterator[tuple[Cell, ...]]:
    yield "End-diastole", f"frame {figures['end_diastole']} ({figures['end_diastole_from']})"
    for role, side in _VENTRICLES.items():
        if ventricle := figures[role]:
            yield f"{side} end-diastolic volume", f"{ventricle['edv_ml']:.1f} mL (frame {ventricle['end_diastole']})"
            yield f"{side} end-systolic volume", f"{ventricle['esv_ml']:.1f} mL (frame {ventricle['end_systole']})"
            yield f"{side} stroke volume", f"{ventricle['stroke_volume_ml']:.1f} mL"
            fraction = ventricle["ejection_fraction_percent"]
            yield f"{side} ejection fraction", "none: empty at end-diastole" if fraction is None else f"{fraction:.1f}%"
            if ventricle["agreement"]:
                yield f"{side} agreement with experts", ventricle["agreement"]
    if figures["single_slice"]:
        yield "Single slice", "The volumes are those of one slice, not of the whole heart."
    if strain := figures["strain"]:
        for name in _STRAINS:
            yield f"Peak {name} strain", f"{strain[name]['peak_percent']:.1f}% (frame {strain[name]['peak_frame']})"
        yield "Slices in the strain", _listed(strain["slices"])
    elif figures["no_strain_reason"]:
        yield "Strain", f"not measured: {figures['no_strain_reason']}"
    yield "Reference frame", str(figures["reference"])
    for key, title in (("drawn_frames", "Drawn frames"), ("excluded_slices", "Excluded slices")):
        if figures[key]:
            yield title, _listed(figures[key])


def _curves(figures: dict[str, Any]) -> Table:
    """Frame and time come first, then the volumes in the order of `figures["structures"]`, then the strains."""
    times = figures["times"]
    unit = figures["time_unit"]
    structures = figures["structures"]
    columns = {"Frame": list(range(len(times))), f"Time ({unit})" if unit else "Time": times}
    names = {structure["label"]: structure["name"] for structure in structures}
    for title, structure in zip(distinct_names(names, names).values(), structures, strict=True):
        columns[f"{title} (mL)"] = [float(f"{volume:.5g}") for volume in structure["volumes_ml"]]
    for name in _STRAINS if figures["strain"] else ():
        columns[f"{name.capitalize()} strain (%)"] = [round(value, 2) for value in figures["strain"][name]["percent"]]
    return Table("curves", "Curves", tuple(columns), list(zip(*columns.values(), strict=True)))


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))
