"""`attgan reliability`, on label maps whose Dice is known by construction."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

from attgan import cohort
from attgan.errors import InputError
from engine.commands import attgan, refused
from files.samples import placed, save_with_itk

TABLE = "id,computed,true\na,maps/1.nrrd,maps/0.nrrd\nb,maps/2.nrrd,maps/0.nrrd\nc,maps/4.nrrd,maps/0.nrrd\n"
MATRIX = placed(np.eye(3), (0, 0, 0))


def bars(shift):
    """Label 1 is 20 voxels long and label 3 is 10, so their Dice is 1 - shift / 20 and 1 - shift / 10."""
    labels = np.zeros((2, 4, 30), np.uint8)
    labels[0, :, shift : shift + 20], labels[1, :, shift : shift + 10] = 1, 3
    return labels


@pytest.fixture
def table(tmp_path):
    (tmp_path / "maps").mkdir()
    for shift in (0, 1, 2, 4):
        save_with_itk(tmp_path / "maps" / f"{shift}.nrrd", bars(shift), MATRIX)
    (tmp_path / "cases.csv").write_text(TABLE)
    return tmp_path / "cases.csv"


def rows(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def dice_of(*inputs, out):
    assert attgan("reliability", *inputs, "-o", out) == 0
    return {row[0]: row[1:] for row in rows(out / "dice.csv")[1:]}


def test_a_table_gives_dice_and_the_share_of_cases_strictly_above_each_level(table, capfd):
    out = table.parent / "out"
    assert dice_of(table, out=out) == {
        "a": ["0.95", "0.9", "0.925"],
        "b": ["0.9", "0.8", "0.85"],
        "c": ["0.8", "0.6", "0.7"],
    }
    summary = rows(out / "summary.csv")
    assert summary[1] == ["Label 1", "3", "0.8833", "0.0764", "0.6667", "0.6667", "0.3333"]
    assert summary[3] == ["Mean of structures", "3", "0.825", "0.1146", "0.6667", "0.3333", "0.3333"]
    curve = {row[0]: row[2] for row in rows(out / "reliability.csv")}
    assert [curve[d] for d in ("0.0", "0.59", "0.6", "0.8", "0.9", "1.0")] == [
        "1.0",
        "1.0",
        "0.6667",
        "0.3333",
        "0.0",
        "0.0",
    ]
    assert "Label 1 3 0.883 0.076 0.667 0.667 0.333" in " ".join(capfd.readouterr().out.split())
    assert (20, 89, 184) in {colour for _, colour in Image.open(out / "reliability.png").getcolors(2**16)}
    assert str(table.parent) not in (out / "reliability.json").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy cohort;;\r\n\r\n" + TABLE.replace(",", " ; ").replace("/", "\\").replace("\n", "\r\n") + ";;\r\n",
        TABLE.replace("id,computed,true", "Case ID,PredictedLabels,Ground truth,notes").replace(",", "\t"),
        TABLE.replace("true\n", "true,patient name\n") + "id,computed,true,patient name\n# end\n",
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(table, text):
    expected = dice_of(table, out=table.parent / "plain")
    table.write_bytes(text.encode())
    assert dice_of(table, out=table.parent / "out") == expected


def test_a_missed_structure_scores_nothing_and_grids_may_differ(table):
    save_with_itk(table.parent / "maps/1.nrrd", bars(1)[:1, :, :0:-1], placed(np.diag([-1, 1, 1]), (29, 0, 0)))
    table.write_text(TABLE.replace("\na,", "\n=1+1,"))
    assert dice_of(table, out=table.parent / "out")["'=1+1"] == ["0.95", "0.0", "0.475"]


def scored(folder, quality):
    folder.mkdir(parents=True)
    (folder / "report.json").write_text(
        json.dumps({"quality": quality, "files": ["report.json"], "attgan_checksums": {}})
    )
    return folder


def test_folders_of_results_are_named_apart_and_count_for_the_structures_they_have(tmp_path, capfd):
    first = scored(tmp_path / "p1" / "out", {"dice_by_label": {"1": 0.9, "2": 0.7}})
    second = scored(tmp_path / "p2" / "out", {"dice_by_label": {"2": 0.5}})
    assert dice_of(first, second, out=tmp_path / "r") == {"p1/out": ["0.9", "0.7", "0.8"], "p2/out": ["", "0.5", "0.5"]}
    assert rows(tmp_path / "r/summary.csv")[1][:4] == ["Label 1", "1", "0.9", ""]
    for inputs, out, cause in (
        ([first], tmp_path / "r", "already holds results"),
        ([first], second, "holds the results of a registration"),
        ([first, first], tmp_path / "s", "is there twice"),
        ([scored(tmp_path / "p3", {})], tmp_path / "s", "--fixed-labels"),
        ([tmp_path / "p1"], tmp_path / "s", "no readable report.json"),
    ):
        assert cause in refused(capfd, tmp_path, "reliability", *inputs, "-o", out)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("computed", "first", "no header line names"),
        ("b,maps/2.nrrd", "b,", "line 3 has nothing in the column computed"),
        ("\nb,", "\na,", "the case a is there twice"),
        ("\nb,", "\nDoe, J,", "line 3 has more cells than the header"),
        ("\nb,", '\n"b,', "line 3 has"),
        ("maps/2", "maps/9", "9.nrrd: there is no such file"),
        ("maps/2", "maps/0", "both its computed and its true labels"),
    ],
)
def test_a_bad_table_is_refused(table, capfd, old, new, cause):
    table.write_text(TABLE.replace(old, new))
    assert cause in refused(capfd, table.parent, "reliability", table, "-o", table.parent / "out")


@pytest.mark.parametrize("dice", [{}, {"a": {}}, {"a": {"LV": 85}}, {"a": {"LV": float("nan")}}])
def test_values_that_are_no_dice_are_refused(dice):
    with pytest.raises(InputError):
        cohort.summarise(dice)
