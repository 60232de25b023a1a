"""`attgan apply` moves points with the image that they were drawn on."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose
from scipy import ndimage

from attgan import io
from attgan.geometry import Grid, transform_points
from attgan.io.points.fcsv import write_table
from attgan.job import Points
from engine.commands import FOLD, apply, folded_field, refused
from files.registration import BEND, LINEAR, registration
from files.samples import IJK_TO_RAS, LPS, placed
from files.transform_samples import affine_transform, by_itk, field_transform, image_on, probes, saved, smooth_field

SHIFT = sitk.TranslationTransform(3, (3, 5, 7))


def point_file(path, positions, names=None):
    write_table(Points(np.array(positions, float), names or tuple(f"P{n}" for n in range(len(positions)))), path)
    return path


@pytest.mark.parametrize("options", [(), ("--invert", 1), ("--invert", 2)])
def test_the_same_command_line_keeps_a_point_on_its_blob(tmp_path, options):
    middle = Grid.from_ijk((12, 30, 30), IJK_TO_RAS["oblique"]).centre
    grid = Grid.from_ijk((41, 41, 41), placed(0.3 * np.eye(3), middle - 6))
    blob = saved(image_on(np.exp(-2 * ((grid.points() - middle) ** 2).sum(-1)), grid.ijk_to_ras), tmp_path / "b.nrrd")
    chain = saved(smooth_field(shape=(12, 30, 30)), tmp_path / "w.nrrd"), saved(affine_transform(), tmp_path / "a.tfm")
    options = (*options, "--reference", blob)
    image = io.read_volume(apply(*chain, blob, *options, to=tmp_path / "o.nrrd"))
    point = io.read_points(apply(*chain, point_file(tmp_path / "p.csv", [middle]), *options, to=tmp_path / "o.csv"))
    centre = transform_points(image.grid.index_to_world, ndimage.center_of_mass(image.array))
    assert np.linalg.norm(centre - grid.centre) > 1
    assert_allclose(point.positions[0], centre, atol=0.05)


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv", ".csv", ".tsv"])
def test_simpleitk_takes_the_points_back_and_their_names_stay_text(tmp_path, suffix):
    fixed, names = probes(margin=0)[:4], ("=1+1", 'a, "b"', "Pintér 数据", "#4")
    moving = point_file(tmp_path / "p.csv", by_itk(field_transform(), fixed), names)
    out = apply(saved(smooth_field(), tmp_path / "w.nrrd"), moving, to=tmp_path / f"o{suffix}")
    assert_allclose(io.read_points(out).positions, fixed, atol=3e-3)
    assert io.read_points(out).names == names
    assert "\n=" not in out.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "p.csv",
            'Case 1\nID,R,A,S,note,z\n7,1,2,3,"a, b",-1.5\n',
            'Case 1\nID,R,A,S,note,z\n7,4.0,7.0,-4.0,"a, b",-1.5\n',
        ),
        ("p.csv", "\ufeffl;p;s;note\n1,5;2;3;=1+1\n", "\ufeffl;p;s;note\n-1,5;-3,0;-4,0;'=1+1\n"),
        (
            "p.fcsv",
            "# CoordinateSystem = RAS\n# columns = id,x,y,z,desc\nF,1,2,3,数据\n",
            "# CoordinateSystem = RAS\n# columns = id,x,y,z,desc\nF,4.0,7.0,-4.0,数据\n",
        ),
    ],
)
def test_a_table_keeps_its_other_columns_and_its_own_coordinates(tmp_path, name, before, after):
    (tmp_path / name).write_text(before, encoding="utf-8")
    out = apply(saved(SHIFT, tmp_path / "t.tfm"), tmp_path / name, to=tmp_path / f"moved {name}")
    assert out.read_text(encoding="utf-8") == after


def test_a_curve_stays_a_curve_in_its_own_coordinates(tmp_path):
    point = {"label": "a", "description": "kept", "position": [1, 2, 3]}
    curve = {"type": "Curve", "coordinateSystem": "RAS", "controlPoints": [point], "display": {"color": [1, 0, 0]}}
    (tmp_path / "c.mrk.json").write_text(json.dumps({"markups": [curve | {"measurements": [{"value": 5}]}]}))
    out = apply(saved(SHIFT, tmp_path / "t.tfm"), tmp_path / "c.mrk.json", to=tmp_path / "o.mrk.json")
    point["position"] = [4, 7, -4]
    assert json.loads(out.read_text()) == {"markups": [curve | {"measurements": [{}]}]}


def test_far_from_the_grid_our_transform_still_moves_a_point_and_another_says_that_it_does_not(tmp_path, capsys):
    io.write_results(tmp_path, *registration())
    far = np.array([[80.0, -90, 110]])
    moving = point_file(tmp_path / "p.csv", transform_points(LINEAR, far + BEND))
    assert_allclose(
        io.read_points(apply(tmp_path / "transform.nrrd", moving, to=tmp_path / "a.csv")).positions, far, atol=0.01
    )
    assert "Warning" not in capsys.readouterr().err
    out = apply(saved(smooth_field(), tmp_path / "w.nrrd"), moving, to=tmp_path / "b.csv")
    assert out.read_text() == moving.read_text()
    assert "beyond the transform's grid" in capsys.readouterr().err


def test_a_point_in_a_fold_is_refused_by_name(tmp_path, capfd):
    field, clear = folded_field(tmp_path / "w.nrrd"), FOLD + np.array([15, 0, 0])
    points = point_file(tmp_path / "p.csv", [clear, FOLD, FOLD + np.array([1, 0, 0])], ("clear", "in", "near"))
    message = refused(capfd, tmp_path, "apply", field, points, "-o", tmp_path / "o.csv")
    assert message.startswith("cannot carry 'in', 'near': ")
    assert "folds there" in message
    out = apply(field, point_file(tmp_path / "q.csv", [clear]), to=tmp_path / "o.csv")
    assert_allclose(io.read_points(out).positions, [clear], atol=0.1)


def test_a_point_that_nothing_leads_to_is_refused(tmp_path, capfd):
    field = saved(image_on(np.tile([5.0, 0, 0] * LPS, (4, 4, 9, 1)), IJK_TO_RAS["RAS"]), tmp_path / "w.nrrd")
    points = point_file(tmp_path / "p.csv", [IJK_TO_RAS["RAS"][:3, 3]])
    assert "no place on the grid" in refused(capfd, tmp_path, "apply", field, points, "-o", tmp_path / "o.csv")


@pytest.mark.parametrize(("output", "cause"), [("o.mrk.json", "the ROI in it"), ("o.nrrd", "a point list to write")])
def test_what_points_cannot_become(tmp_path, capfd, output, cause):
    (roi := tmp_path / "r.mrk.json").write_text(
        '{"markups": [{"type": "ROI", "controlPoints": [{"position": [1,2,3]}]}]}'
    )
    assert cause in refused(capfd, tmp_path, "apply", saved(SHIFT, tmp_path / "t.tfm"), roi, "-o", tmp_path / output)


def test_a_table_from_excel_gets_the_mark_by_which_excel_knows_utf_8(tmp_path):
    (tmp_path / "p.csv").write_text("label,l,p,s\nGröße,1,2,3\n", "cp1252")
    out = apply(saved(SHIFT, tmp_path / "t.tfm"), tmp_path / "p.csv", to=tmp_path / "moved.csv")
    assert out.read_text("utf-8").startswith("\ufefflabel,l,p,s\nGröße,")
