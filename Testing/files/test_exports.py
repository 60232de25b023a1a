"""`attgan export`, read back by ANTs, nitransforms and FSL's own library."""

import ants
import nibabel
import nitransforms
import numpy as np
import pandas
import pytest
from fsl.data.image import Image
from fsl.transform import flirt, fnirt
from numpy.testing import assert_allclose

import attgan
from attgan import io
from attgan.geometry import Field, Mapping, Transform, Volume, transform_points
from attgan.job import Inputs, Result
from attgan.transforms.invert import invert_points
from attgan.transforms.sampling import sample_mapping
from engine.commands import apply, refused
from engine.commands import attgan as command
from engine.scenes import ORIENTATIONS, make_grid, probes
from files.registration import LINEAR
from files.samples import LPS

POINTS = probes(30) / 2


def save_result(folder, fixed, moving, bend=1.0):
    """The true mapping."""
    grids = [make_grid(ORIENTATIONS[name][0], (1.5, 1.75, 2), width) for name, width in ((fixed, 30), (moving, 48))]
    field = Field.from_millimetres(bend * np.sin(grids[0].points()[..., ::-1] / 9), grids[0])
    forward = Mapping(LINEAR, field)
    undone = np.linalg.inv(LINEAR)
    inverse = sample_mapping(lambda it: invert_points(forward, it, transform_points(undone, it)), grids[1], undone)
    images = [Volume(np.zeros(grid.shape, np.float32), grid) for grid in grids]
    result = Result(Transform(forward, inverse), images[0], images[0], None, None, {"format_version": 1})
    io.write_results(folder / "out", Inputs(*images), result)
    for name, image in zip(("fixed", "moving"), images, strict=True):
        io.write_volume(image, folder / f"{name}.nii.gz")
    return forward


def moved_by_ants(points, files, inverted):
    table = pandas.DataFrame(points * LPS, columns=list("xyz"))
    return ants.apply_transforms_to_points(3, table, list(map(str, files)), inverted).to_numpy() * LPS


def test_ants_and_nitransforms_move_points_as_the_result_does(tmp_path):
    forward = save_result(tmp_path, "oblique", "LAS")
    assert command("export", tmp_path / "out", "--to", "ants", "-o", tmp_path / "ants") == 0
    warp, matrix, back = (
        tmp_path / "ants" / it for it in ("1Warp.nii.gz", "0GenericAffine.mat", "1InverseWarp.nii.gz")
    )
    assert_allclose(moved_by_ants(POINTS, [warp, matrix], [False, False]), forward(POINTS), atol=1e-3)
    assert_allclose(moved_by_ants(forward(POINTS), [matrix, back], [True, False]), POINTS, atol=0.02)
    chain = nitransforms.TransformChain(
        [nitransforms.nonlinear.load(warp, "itk"), nitransforms.linear.load(matrix, "itk")]
    )
    assert_allclose(chain.map(POINTS), forward(POINTS), atol=0.02)  # It interpolates cubically.


@pytest.mark.parametrize("orientations", [("RAS", "LAS"), ("left-handed", "oblique")], ids=" to ".join)
def test_fsl_reads_both_warps(tmp_path, orientations):
    forward = save_result(tmp_path, *orientations)
    files = {side: tmp_path / f"{side}.nii.gz" for side in ("fixed", "moving")}
    attgan.export(tmp_path / "out", tmp_path / "fsl", to="fsl", **files)
    assert not list(tmp_path.glob("fsl/*.mat"))
    fixed, moving = (Image(str(path)) for path in files.values())
    for name, start, end, way in (("warp", fixed, moving, 1), ("inverse_warp", moving, fixed, -1)):
        field = fnirt.readFnirt(str(tmp_path / "fsl" / f"{name}.nii.gz"), end, start, "relative")
        world = fnirt.fromFnirt(field, "world", "world")
        moves = Field.from_millimetres(world.data, attgan.Grid(start.shape, start.voxToWorldMat))
        given, wanted = (POINTS, forward(POINTS))[::way]
        assert_allclose(given + moves.at(given), wanted, atol=0.02)


def test_a_linear_result_becomes_a_matrix_alone(tmp_path):
    save_result(tmp_path, "RAS", "left-handed", bend=0)
    files = {side: tmp_path / f"{side}.nii.gz" for side in ("fixed", "moving")}
    for tool in ("ants", "fsl"):
        attgan.export(tmp_path / "out", tmp_path / tool, to=tool, **files)
        assert not list(tmp_path.glob(f"{tool}/*.nii.gz"))
    fixed, moving = map(nibabel.load, files.values())
    matrix = tmp_path / "fsl/flirt.mat"
    assert_allclose(nitransforms.linear.load(matrix, "fsl", fixed, moving).matrix, LINEAR, atol=1e-4)
    pushed = flirt.fromFlirt(np.loadtxt(matrix), Image(moving), Image(fixed), "world", "world")
    assert_allclose(pushed @ LINEAR, np.eye(4), atol=1e-4)


def test_the_matrix_is_never_applied_twice(tmp_path, capfd):
    save_result(tmp_path, "RAS", "LAS")
    out = tmp_path / "out"
    matrix = out / "affine.tfm"
    rest = [tmp_path / "moving.nii.gz", "-o", tmp_path / "a.nrrd"]
    for chain in ([out / "transform.nrrd", matrix], [out, matrix], [matrix, out / "inverse.nrrd", "--invert", 1]):
        assert "holds affine.tfm already" in refused(capfd, tmp_path, "apply", *chain[:2], *rest, *chain[2:])
    apply(out, matrix, tmp_path / "fixed.nii.gz", "--invert", 2, to=tmp_path / "a.nrrd")  # This takes it out.
    assert "--fixed and --moving" in refused(capfd, tmp_path, "export", out, "--to", "fsl", "-o", tmp_path / "fsl")
    assert "a registration" in refused(capfd, tmp_path, "export", out, "--to", "ants", "-o", out)
