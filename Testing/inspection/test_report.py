"""Tables, CSV and the HTML page."""

import csv
import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from attgan.inspection.identifiers import Patient
from attgan.inspection.measure import inspect
from attgan.inspection.reporting import Reporting
from attgan.inspection.subject import Known, LabelLayer, Subject
from attgan.inspection.verdict import of_a_run
from attgan.job import Points
from attgan.report.csv_text import csv_text
from attgan.report.page import html_page
from attgan.report.tables import Table, tables
from inspection.subjects import IDENTITY, ball, centred_grid, figures_of, flattened, spiked
from manual import DOCS

GRID = centred_grid()
NAMES = ["<script>alert(1)<\\script>", "a/b <i>", '"><img src=x onerror=y>', "Pintér 数据 &amp; {0}", "=1+1"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def named_subject(name):
    image, points = replace(ball(GRID, 9), name=name), Points(np.zeros((1, 3)), (name,))
    layers = (LabelLayer(image, {1: name}),)
    forward = spiked(GRID, {(12, 12, 12): 3})
    return Subject(forward, None, name, image, image, None, np.eye(4), layers, layers, points, points)


def page_of(subject, run_report=None, **reporting):
    known = Known(findings=of_a_run((run_report or {}).get("warnings", []), []))
    return Page(html_page(subject, inspect(subject, known=known, reporting=Reporting(**reporting)), run_report))


def test_tables_begin_with_the_verdict_and_leave_out_the_empty():
    figures = figures_of(named_subject("x"))
    found = {table.key: table for table in tables(figures)}
    assert list(found) == ["summary", "pass_fail", "volume_change", "structures", "landmarks", "folds", "histogram"]
    assert found["summary"].rows[0] == ("Verdict", figures["verdict"]["headline"])
    assert found["folds"].rows == [(1, 4, 4, -2, "x", 0, -1, -1, "forward")]
    assert sum(share for _, share in found["histogram"].rows) == pytest.approx(1, abs=1e-4)
    assert all(len(row) == len(table.columns) for table in found.values() for row in table.rows)
    assert [table.key for table in tables(figures_of(Subject(IDENTITY, reference=GRID)))] == [
        "summary",
        "pass_fail",
        "histogram",
    ]


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1", '=a,"b"\n=c'])
def test_a_name_cannot_become_a_formula_and_numbers_stay_numbers(name):
    text = csv_text(Table("key", "Title", ("Name", "Value"), [(name, -2.5), ("a, b", "-0.125"), ("数据", None)]))
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert rows == [["Name", "Value"], [f"'{name}", "-2.5"], ["a, b", "-0.125"], ["数据", ""]]


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_in_the_page(name):
    def page(text):
        subject = replace(named_subject(text), fixed_patient=Patient(text, text))
        run = {"settings": {"model": text}, "warnings": [text], "device": text}
        return page_of(subject, run, reviewer=text, comment=text, identifiers=True)

    hostile = page(name)
    assert hostile.tags == page("plain").tags
    # Transform, two images, patient's name and ID, reviewer, comment, Dice plot, a structure in three tables,
    # landmark, fold, model, warning and device.
    assert hostile.texts.count(name) == 16


def test_the_page_is_self_contained_and_begins_with_the_verdict():
    page = page_of(named_subject("x"), {"settings": {"preset": "brain"}, "versions": {"torch": "2.2.2"}})
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a", "iframe", "object"}
    images = {attributes["id"]: attributes["src"] for tag, attributes in page.tags if tag == "img"}
    assert list(images) == ["before", "after", "checkerboard", "likely_error", "outlines", "jacobian", "grid", "fold"]
    assert all(source.startswith("data:image/jpeg;base64,") for source in images.values())
    assert page.texts.index("Do not use this result as it is") < page.texts.index("Pictures")
    assert {"brain", "2.2.2", "2x larger in moving", "folded"} <= set(page.texts)
    assert any("research software, not a medical device" in text for text in page.texts)


def test_a_warning_of_the_run_reaches_the_verdict():
    subject = Subject(IDENTITY, reference=GRID)
    assert {"No problem found", np.__version__} <= set(page_of(subject).texts)
    assert {"Check this result", "Mind this."} <= set(page_of(subject, {"warnings": ["Mind this."]}).texts)


@pytest.mark.parametrize("shape", [(1, 20, 20), (20, 1, 20), (20, 20, 2), (1, 1, 9), (2, 2, 2)], ids=str)
@pytest.mark.parametrize("given", [(), ("fixed",), ("moving",), ("fixed", "moving")], ids=str)
def test_a_page_is_made_of_whatever_is_given(shape, given):
    grid = centred_grid(shape, (3, 1, 1))
    page = page_of(Subject(spiked(grid, {(0, 0, 0): 2}), **dict.fromkeys(given, ball(grid, 3))))
    images = [attributes["id"] for tag, attributes in page.tags if tag == "img"]
    compared = ["before", "after", "checkerboard"] + ["likely_error"] * (sorted(shape)[1] > 2)
    assert images == compared * (len(given) == 2) + ["jacobian", "grid", "fold"]


def test_the_manual_names_every_figure():
    manual = (DOCS / "reference/figures.md").read_text(encoding="utf-8")
    keys = {part for path in flattened(figures_of(named_subject("x"))) for part in re.findall("[a-z]\\w+", path)}
    assert {key for key in keys if f"`{key}`" not in manual and f"`{key.rpartition('_')[0]}`" not in manual} == set()
