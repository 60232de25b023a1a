"""An inspection that an earlier release stored keeps its figures, and gets today's verdict from them."""

import json
from pathlib import Path

from attgan.inspection.versions import upgraded
from attgan.report.csv_text import sheets
from inspection.subjects import flattened


def test_format_2_opens_whole():
    stored = json.loads((Path(__file__).parent / "stored/format-2.json").read_text("utf-8"))
    figures = upgraded(stored)
    assert (stored["format_version"], figures["format_version"], figures["worst_places"]) == (2, 3, [])
    judged_anew = ("/format_version", "/verdict", "/pass_fail/summary")
    kept = {path: value for path, value in flattened(stored).items() if not path.startswith(judged_anew)}
    assert kept.items() <= flattened(figures).items()
    assert figures["verdict"]["level"] == "check"
    assert set(figures["verdict"]["reasons"]) > set(stored["verdict"]["reasons"])
    assert "pass_fail.csv" in sheets(figures)
