"""Point files give RAS positions, however they were saved."""

import json
import locale

import pytest

from attgan.io import read_points

RAS_LINE = "# CoordinateSystem = RAS\n"
FCSV_COLUMNS = "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
LPS_ROWS = "1,-1.5,2,3,0,0,0,1,1,1,0,apex,,,2,0\n2,4,-5,6.25,0,0,0,1,1,1,0,é b,,,2,0\n"
RAS_ROWS = "1,1.5,-2,3,0,0,0,1,1,1,0,apex,,\n2,-4,5,6.25,0,0,0,1,1,1,0,é b,,\n"
CSV = "label,l,p,s\napex,-1.5,2,3\né b,4,-5,6.25\n"


def markups(first=(-1.5, 2, 3), second=(4, -5, 6.25), status="defined", **fields):
    points = [{"label": "apex", "position": first}, {"label": "é b", "position": second, "positionStatus": status}]
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": points, **fields}]})


GOOD = {
    "lps.mrk.json": markups(coordinateSystem="LPS", coordinateUnits="mm"),
    "ras.MRK.JSON": markups((1.5, -2, 3), (-4, 5, 6.25), coordinateSystem="RAS"),
    "default.mrk.json": markups(coordinateUnits=["mm", "UCUM", "millimeter"]),
    "lps.fcsv": "# CoordinateSystem = LPS\n" + FCSV_COLUMNS + LPS_ROWS,
    "lps-code.fcsv": "# CoordinateSystem = 1\n" + FCSV_COLUMNS + LPS_ROWS,
    "ras.fcsv": "# CoordinateSystem = RAS\n" + FCSV_COLUMNS + RAS_ROWS,
    "ras-code.fcsv": "# CoordinateSystem = 0\n" + FCSV_COLUMNS + RAS_ROWS,
    "slicer-3.fcsv": "# Fiducial List file a.fcsv\n# columns = label,x,y,z,sel,vis\n"
    "apex,1.5,-2,3,1,1\né b,-4,5,6.25,1,1\n",
    "spreadsheet.fcsv": ("# CoordinateSystem = LPS,,,\n" + FCSV_COLUMNS + LPS_ROWS).replace(",", ";"),
    "lps.csv": CSV,
    "ras.csv": "label,r,a,s\napex,1.5,-2,3\né b,-4,5,6.25",
    "slicer.csv": '"label","l","p","s","defined","description"\n"apex",-1.5,2,3,1,""\n"é b",4,-5,6.25,1,"a, b"\n',
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "decimal-commas.csv": CSV.replace(",", ";").replace(".", ","),
    "tabs.tsv": CSV.replace(",", "\t"),
    "from-a-paper.csv": CSV.replace("-", "\N{MINUS SIGN}"),
    "no-last-newline.fcsv": RAS_LINE + FCSV_COLUMNS + RAS_ROWS.rstrip(),
    "typed.csv": "Landmarks\n\nS, Label, L, P\n3, apex, -1.5, 2,\n,,,\n# checked\n6.25, é b, 4, -5\n\n",
}
BAD = {
    "axes.csv": (CSV.replace("l,p,s", "x,y,z"), "l,p,s or r,a,s"),
    "no-header.csv": (CSV.partition("\n")[2], "no header line"),
    "header-only.csv": ("label,l,p,s\n", "no points"),
    "nan.csv": (CSV.replace("-5", "NaN"), "line 3 has 'NaN' in column p"),
    "short.csv": (CSV.replace(",6.25", ""), "line 3 has '' in column s"),
    "decimal-commas.csv": (CSV.replace(".", ","), "line 2 has more cells"),
    "mixed.csv": (CSV.replace("apex,-1.5,2,3", "apex;-1.5;2;3"), "line 2 is not separated by ','"),
    "unplaced.csv": ("label,l,p,s,defined\napex,0,0,0,0\n", "line 2 has not been placed"),
    "unplaced.fcsv": (RAS_LINE + FCSV_COLUMNS + LPS_ROWS.replace("é b,,,2", "é b,,,0"), "line 4 has not been placed"),
    "cut-in-a-number.fcsv": (RAS_LINE + FCSV_COLUMNS + LPS_ROWS.partition("25,")[0], "truncated: line 4"),
    "no-system.fcsv": (
        "# Markups fiducial file version = 4.10\n" + FCSV_COLUMNS + LPS_ROWS,
        "no CoordinateSystem is stated",
    ),
    "open-quote.csv": (
        'l,p,s,label\n1,2,3,"apex\n4,5,6,base\n',
        "line 2 has a quote that takes in the rows down to line 3",
    ),
    "two-quotes.csv": ('l,p,s,label,note\n1,2,3,"apex\n4,5,6,2",ok\n', "line 2 has a quote that takes in the rows"),
    "nested.mrk.json": ("[" * 100_000, "nested more than 64 levels"),
    "nested-less.mrk.json": (markups(more=json.loads("[" * 200 + "]" * 200)), "nested more than 64 levels"),
    "huge.mrk.json": (markups(second=(10**400, 0, 0)), "not three numbers"),
    "cut-in-a-number.csv": ("label,l,p,s,defined\napex,-1.5,2,3,1\nb,4,-5,6.", "truncated: line 3"),
    "voxels.fcsv": ("# CoordinateSystem = IJK\n" + FCSV_COLUMNS + LPS_ROWS, "'IJK', not LPS or RAS"),
    "unplaced.mrk.json": (markups(status="undefined"), "has not been placed"),
    "system.mrk.json": (markups(coordinateSystem="IJK"), "'IJK', not LPS or RAS"),
    "units.mrk.json": (markups(coordinateUnits="um"), "'um', not mm"),
    "position.mrk.json": (markups(second=(1, 2)), "point 2 is [1, 2]"),
    "truncated.mrk.json": (markups()[:-9], "not valid JSON"),
    "other.json": ("[1, 2]", 'no list of "markups"'),
    "points.xlsx": (CSV, "not supported"),
    "empty.csv": ("", "empty"),
}


@pytest.mark.parametrize("name", GOOD)
def test_the_same_points_in_every_form(tmp_path, name):
    (tmp_path / name).write_bytes(GOOD[name].encode())
    points = read_points(tmp_path / name)
    assert points.positions.tolist() == [[1.5, -2, 3], [-4, 5, 6.25]]
    assert points.names == ("apex", "é b")


def test_no_point_is_lost_for_its_label(tmp_path):
    (path := tmp_path / "a.csv").write_text("label,r,a,s\n#1,1,2,3\n,4,5,6\n")
    assert read_points(path).names == ("#1", "P2")


@pytest.mark.parametrize("name", BAD)
def test_a_file_that_is_unclear_is_refused(tmp_path, refusal, name):
    text, cause = BAD[name]
    (tmp_path / name).write_bytes(text.encode())
    assert cause in refusal(read_points, tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encodings_of_spreadsheets(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_text(CSV, encoding)
    points = read_points(path)
    assert (points.names, points.positions.tolist()) == (("apex", "é b"), [[1.5, -2, 3], [-4, 5, 6.25]])


def test_a_plain_csv_is_in_the_machines_own_code_page(tmp_path, monkeypatch):
    monkeypatch.setattr(locale, "getpreferredencoding", lambda _: "cp1250")
    for encoding in ("cp1250", "utf-8"):
        (path := tmp_path / "a.csv").write_text("label,l,p,s\nŁódź,1,2,3\n", encoding)
        assert read_points(path).names == ("Łódź",)
