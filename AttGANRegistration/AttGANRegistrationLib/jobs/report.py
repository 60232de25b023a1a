"""Judges and signs a result anew. Its figures, page and tables change together, and nothing is measured."""

from __future__ import annotations

import json

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.figures import Figures
from attgan.inspection.identifiers import Identifiers
from attgan.inspection.reporting import Reporting, reported
from attgan.report.page import rewritten_page
from AttGANRegistrationLib.jobs.tables import fill_table_node
from AttGANRegistrationLib.results import PREFIX, SCENE_FORMAT_VERSION, InspectionResult, RegistrationResult
from AttGANRegistrationLib.scene.dicom_tags import read_patient
from AttGANRegistrationLib.scene.inputs import check_node


def reporting_of(result: InspectionResult) -> Reporting:
    check_node(result.anchor, "result", "vtkMRMLNode")
    if (figures := result.figures) is None:
        raise InputError(_("this result holds no report; inspect its transform to get one"))
    return Reporting.of(figures)


def inherited_reporting(result: InspectionResult) -> Reporting:
    """A result that is made from this one has its tolerances, but has not been reviewed."""
    if (figures := result.figures) is None:
        return Reporting()
    earlier = Reporting.of(figures)
    return Reporting(earlier.tolerances, named=earlier.named)


def current_page(stored: slicer.vtkMRMLTextNode, result: InspectionResult, figures: Figures) -> str:
    """The stored page lends its pictures. In a scene of an earlier format, the rest of it names the volumes."""
    run = result.report if isinstance(result, RegistrationResult) else None
    page = rewritten_page(stored.GetText(), figures, run)
    return page.encode("ascii", "xmlcharrefreplace").decode()


def rewrite_report(result: InspectionResult, reporting: Reporting) -> None:
    figures = reported(result.figures, reporting, _identifiers(result) if reporting.identifiers else None)
    if page := result.node("page"):
        page.SetText(current_page(page, result, figures))
    result.anchor.SetAttribute(PREFIX + "formatVersion", SCENE_FORMAT_VERSION)
    result.anchor.SetAttribute(PREFIX + "figures", json.dumps(figures))
    for table in result.figure_tables:
        if node := result.tables.get(table.key):
            fill_table_node(node, table)


def _identifiers(result: InspectionResult) -> Identifiers:
    """As the scene has them now. No hidden copy is kept, which would outlast the renaming of a volume."""
    transform, fixed, moving = (it.GetName() if it else "" for it in (result.transform, result.fixed, result.moving))
    return Identifiers(transform, fixed, moving, read_patient(result.fixed), read_patient(result.moving))
