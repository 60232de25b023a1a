"""The table of pairs, and the table of label names."""

import pytest

from attgan.errors import InputError
from attgan.io.label_names import read_label_names
from attgan.io.pairs import read_pairs


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in "abl":
        (tmp_path / "scans" / f"{name}.nii").touch()

    def save(text):
        for name in "abl":
            text = text.replace(f"<{name}>", f"scans/{name}.nii")
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "id,fixed,moving,moving_labels\nPintér,<a>,<b>,<l>\n2,<b>,<a>,\n",
        "\ufeffID;Fixed;MOVING;Moving Labels\r\nPintér;<a>;<b>;<l>\r\n;;;\r\n\r\n2;<b>;<a>\r\n",
        "My pairs\n\nmovingLabel\tFixed image\tfixed_age\tmoving\tPair\n<l>\t<a>\t61\t<b>\tPintér\n\t<b>\t7\t<a>\t\n",
        'id, fixed, moving, moving-labels\n"Pintér", scans\\a.nii ,<b>,<l>,\n# more\n'
        "id,fixed,moving,moving_labels\n2,<b>,<a>",
    ],
    ids=["plain", "spreadsheet", "titled-and-reordered", "typed"],
)
def test_a_table_gives_the_same_pairs_however_it_was_saved(saved, text):
    table = saved(text)
    a, b, labels = (table.parent / "scans" / f"{name}.nii" for name in "abl")
    assert [(pair.name, pair.files) for pair in read_pairs(table)] == [
        ("Pintér", {"fixed": a, "moving": b, "moving_labels": labels}),
        ("2", {"fixed": b, "moving": a}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a>,<b>\n", "no header line names the columns fixed and moving"),
        ("fixed,moving\n\n", "holds no pairs"),
        ("fixed,moving,Fixed image\n<a>,<b>,<l>\n", "line 1 has more than one column for fixed"),
        ("fixed,moving\n\n<a>,\n", "line 3 has nothing in the column moving"),
        ("fixed,moving\n<a>,<b>\n<a>,c.nii\n", "line 3: .*c.nii, in the column moving, cannot be found"),
        ("fixed,moving\nscans,<b>\n", "line 2: .*scans, in the column fixed, is a folder"),
        ("fixed,moving,id\n<a>,<b>,Doe, J\n", "line 2 has more cells than the header"),
        ("id,fixed,moving\nx,<a>,<b>\nX,<b>,<a>\n", "line 3 repeats the ID X of line 2"),
        ("fixed,moving,fixed_maks\n<a>,<b>,<l>\n", "line 2 has a file in the column fixed_maks"),
        (f"fixed,moving\n<a>,{'b' * 300}\n", "line 2: .* cannot be found"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_the_cause(saved, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read_pairs(saved(text))


@pytest.mark.parametrize(
    "text", ["label,name\n4,Pons\n7,=1+1\n", "\ufeffLabel Name;Class;LabelValue\nPons;x;4,0\n;;\n=1+1;y;7\n"]
)
def test_label_names_are_found_by_their_headings(saved, text):
    assert read_label_names(saved(text)) == {4: "Pons", 7: "=1+1"}


@pytest.mark.parametrize(
    ("rows", "message"), [("4.5,Pons", "line 2 .* not a whole number"), ("4,Pons\n4,Vermis", "line 3 .* second name")]
)
def test_label_names_that_are_ambiguous_are_refused(saved, rows, message):
    with pytest.raises(InputError, match=message):
        read_label_names(saved(f"label,name\n{rows}\n"))
