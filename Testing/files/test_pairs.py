"""The table of pairs, and the table of label names."""

import pytest

from attgan.errors import InputError
from attgan.io.tables.label_names import read_label_names
from attgan.io.tables.pairs import read_batch_pairs, read_pairs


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
@pytest.mark.parametrize("read", [read_pairs, read_batch_pairs])
def test_a_table_gives_the_same_pairs_however_it_was_saved(saved, text, read):
    table = saved(text)
    a, b, labels = (table.parent / "scans" / f"{name}.nii" for name in "abl")
    assert [(pair.name, pair.files) for pair in read(table)] == [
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
        ("fixed,moving,id\n<a>,<b>,Doe, J\n", "line 2 has more cells than the header"),
        ("id,fixed,moving\nx,<a>,<b>\nX,<b>,<a>\n", "line 3 repeats the ID X of line 2"),
        ("fixed,moving,fixed_maks\n<a>,<b>,<l>\n", "line 2 has a file in the column fixed_maks"),
        (f"fixed,moving\n<a>,{'b' * 300}\n", "line 2: .* cannot be found"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_the_cause(saved, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read_pairs(saved(text))


def test_a_folder_is_left_to_the_reader_of_images(saved):
    (pair,) = read_pairs(saved("fixed,moving\nscans,<b>\n"))
    with pytest.raises(InputError, match="scans: "):
        pair.read()


def test_a_batch_takes_every_input_of_register_and_leaves_missing_files_to_their_pair(saved):
    table = saved("Subject ID;Fixed;Moving;Start transform;Moving points;Start date\n007;<a>;gone.nii;<l>;<b>;1/2/03\n")
    (pair,) = read_batch_pairs(table)
    names = {"fixed": "a.nii", "moving": "gone.nii", "initial": "l.nii", "moving_points": "b.nii"}
    assert (pair.name, {role: path.name for role, path in pair.files.items()}) == ("007", names)


def test_an_id_comes_before_a_subject_who_has_several_pairs(saved):
    table = saved("subject,id,fixed,moving\nx,early,<a>,<b>\nx,late,<a>,<l>\n")
    assert [pair.name for pair in read_batch_pairs(table)] == ["early", "late"]


@pytest.mark.parametrize(
    ("text", "with_atlas", "message"),
    [
        ("fixed,moving,mask\n<a>,<b>,<l>\n", False, "a file in the column mask"),
        ("fixed,moving\n<a>,<b>\n", True, "a file in the column moving"),
        ("id,fixed\n\u00e9,<a>\nE\u0301,<b>\n", True, "line 3 repeats the ID"),
    ],
)
def test_a_batch_refuses_a_table_that_it_could_misread(saved, text, with_atlas, message):
    with pytest.raises(InputError, match=message):
        read_batch_pairs(saved(text), with_atlas)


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


@pytest.mark.parametrize("read", [read_pairs, read_batch_pairs])
@pytest.mark.parametrize(
    "rows",
    [
        '1,<a>,<b>,"poor scan\n2,<a>,<b>,ok\n3,<a>,<b>,ok\n',
        '1,<a>,<b>,"poor scan\n2,<a>,<b>\n',
        '1,<a>,<b>,"poor\n2,<a>,<b>,ok\n3,<a>,<b>,"moved\n',
        '1,<a>,<b>,"poor\n2,<a>,<b>,a gap of 2"\n3,<a>,<b>,ok\n',
        '1,<a>,<b>,"\n2,<a>,<b>,"\n',
        '1,<a>,<b>,"poor\n2,<a>,<b>,ok\n3,<a>,<b>,5",\n',
    ],
    ids=[
        "open",
        "open-before-a-short-row",
        "opened-twice",
        "closed-by-an-inch-mark",
        "ditto-marks",
        "closed-in-a-longer-row",
    ],
)
def test_a_stray_quote_drops_no_row(saved, read, rows):
    with pytest.raises(InputError, match="line 2 has a quote that takes in the rows down to line"):
        read(saved("id,fixed,moving,note\n" + rows))


@pytest.mark.parametrize(
    "text",
    [
        'id,note,fixed,moving,moving_mask\n1,"poor,<a>,<b>\n2,5",<b>,<a>,<l>\n',
        'fixed,moving,"note\n<a>,<b>,5"\n<b>,<a>,\n',
    ],
    ids=["ragged", "in-the-header"],
)
def test_a_stray_quote_gives_no_pair_anothers_files(saved, text):
    with pytest.raises(InputError, match="has a quote that takes in the rows"):
        read_batch_pairs(saved(text))


def test_a_cell_may_hold_line_breaks_and_quotes(saved):
    (pair,) = read_batch_pairs(saved('id,fixed,moving,note\n1,<a>,<b>,"contoured:\nliver, spleen, kidneys, cord"\n'))
    assert pair.name == "1"
    table = saved('"a note,\nif any";id;fixed;moving\n"Moved; twice,\nso ""poor""";1;<a>;<b>\n2" gap;2;<b>;<a>\n')
    assert [pair.name for pair in read_batch_pairs(table)] == ["1", "2"]


@pytest.mark.parametrize("read", [read_pairs, read_batch_pairs])
@pytest.mark.parametrize("cell", ["<l>", "misspelt.nii.gz", "gone.fcsv"])
@pytest.mark.parametrize(
    "heading", ["masks", "seg", "ROI", "Landmarks", "brainmask", "Segmentations", "label map", "gt"]
)
def test_no_input_is_left_out_for_its_heading(saved, read, heading, cell):
    with pytest.raises(InputError, match="line 2 has a file in the column"):
        read(saved(f"fixed,moving,{heading}\n<a>,<b>,{cell}\n"))


def test_other_columns_are_ignored_and_their_files_told_of(saved, caplog):
    table = saved("fixed,moving,fixed masks,t2,tumor,tumor_volume,lesions,timepoint\n<a>,<b>,<l>,<l>,yes,2.5,1,scans\n")
    (table.parent / "1").mkdir()
    (table.parent / "1/IM1").write_bytes(bytes(128) + b"DICM")
    (pair,) = read_batch_pairs(table)
    assert set(pair.files) == {"fixed", "moving", "fixed_mask"}
    assert caplog.messages == [f"{table}: the files under 't2' are not used."]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_excels_encodings(saved, encoding):
    table = saved("id,fixed,moving,Größe\r\nMüller €,<a>,<b>,180\r\n")
    table.write_bytes(table.read_bytes().decode().encode(encoding))
    assert [pair.name for pair in read_batch_pairs(table)] == ["Müller €"]
