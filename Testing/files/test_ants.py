"""ANTs applies our transforms, and we apply its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from attgan import io
from attgan.geometry import Grid, Volume
from engine.commands import apply, array_of, attgan
from files.samples import IJK_TO_RAS, LPS, placed

PAIRS = [("oblique", "LAS"), ("left-handed", "oblique")]
POINTS = np.random.default_rng(0).uniform(-9, 9, (20, 3))
_BLOBS = np.random.default_rng(1).uniform(-12, 12, (14, 3))


def scan(orientation, shape, bend):
    """Blobs round the origin, on voxels of 2 x 2.2 x 2.5 mm."""
    axes = IJK_TO_RAS[orientation][:3, :3]
    axes = axes / np.linalg.norm(axes, axis=0) * [2, 2.2, 2.5]
    grid = Grid.from_ijk(shape, placed(axes, -axes @ (np.array(shape[::-1]) - 1) / 2))
    points = grid.points()
    points = points + bend * (np.sin(points[..., ::-1] / 5) + 0.05 * np.roll(points, 1, -1) + [1, -0.7, 0.5])
    return Volume(sum(np.exp(-np.square(points - at).sum(-1) / 24) for at in _BLOBS).astype(np.float32), grid)


@pytest.fixture(scope="module", params=PAIRS, ids=" to ".join)
def pair(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    fixed, moving = folder / "fixed.nii.gz", folder / "moving.nii.gz"
    io.write_volume(scan(request.param[0], (22, 24, 26), 0), fixed)
    io.write_volume(scan(request.param[1], (23, 25, 27), 1.5), moving)
    return fixed, moving


def warped_by(ants, reference, image, transforms, inverted=None, interpolator="linear"):
    images = (ants.image_read(str(path)) for path in (reference, image))
    inverted = inverted or [False] * len(transforms)
    return ants.apply_transforms(*images, list(map(str, transforms)), interpolator, whichtoinvert=inverted).numpy().T


def moved_by(ants, points, transforms, inverted=None):
    import pandas

    table, inverted = pandas.DataFrame(points * LPS, columns=[*"xyz"]), inverted or [False] * len(transforms)
    return ants.apply_transforms_to_points(3, table, list(map(str, transforms)), inverted).to_numpy() * LPS


def carried_by_us(folder, points, *transforms):
    np.savetxt(folder / "points.csv", points, delimiter=",", header="r,a,s", comments="")
    return io.read_points(apply(*transforms, folder / "points.csv", to=folder / "carried.csv")).positions


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz", "h5"])
def test_ants_applies_our_fields_and_our_affine(ants, pair, tmp_path, suffix):
    assert attgan("register", *pair, "--method", "refine", "--transform-format", suffix, "-o", tmp_path) == 0
    forward, inverse, affine = (tmp_path / name for name in (f"transform.{suffix}", f"inverse.{suffix}", "affine.tfm"))
    ours = io.read_transform(tmp_path)
    assert np.abs(ours(POINTS) - io.read_transform(affine)(POINTS)).max() > 0.3
    assert_allclose(warped_by(ants, *pair, [forward]), array_of(tmp_path / "warped.nrrd"), atol=1e-3)
    back = apply(tmp_path, pair[0], "--invert", 1, "--fill", 0, to=tmp_path / "back.nrrd")
    assert_allclose(warped_by(ants, *pair[::-1], [inverse]), array_of(back), atol=1e-3)
    linear = apply(affine, pair[1], "--reference", pair[0], "--fill", 0, to=tmp_path / "linear.nrrd")
    assert_allclose(warped_by(ants, *pair, [affine]), array_of(linear), atol=1e-3)
    assert_allclose(moved_by(ants, POINTS, [forward]), ours(POINTS), atol=1e-3)
    assert_allclose(moved_by(ants, POINTS, [inverse]), ours.inverted()(POINTS), atol=1e-3)
    assert_allclose(moved_by(ants, POINTS, [affine]), io.read_transform(affine)(POINTS), atol=1e-3)


@pytest.fixture(scope="module")
def by_ants(ants, pair):
    """The files of a real, short run of SyN after an affine: as a list, and as composites."""
    images, folder = [ants.image_read(str(path)) for path in pair], pair[0].parent
    short = {"aff_iterations": (20,), "aff_shrink_factors": (1,), "aff_smoothing_sigmas": (0,), "reg_iterations": (8,)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTS_RANDOM_SEED", "1")  # or else it samples by the clock
        for composite in (False, True):
            ants.registration(*images, "SyN", outprefix=f"{folder}/", write_composite_transform=composite, **short)
    return folder


@pytest.mark.parametrize(
    ("names", "inverted", "backwards"),
    [
        (["1Warp.nii.gz", "0GenericAffine.mat"], [False, False], False),
        (["0GenericAffine.mat", "1InverseWarp.nii.gz"], [True, False], True),
        (["Composite.h5"], [False], False),
        (["InverseComposite.h5"], [False], True),
    ],
    ids=["warp and matrix", "inverse warp", "composite", "inverse composite"],
)
def test_we_apply_what_ants_wrote(ants, pair, by_ants, tmp_path, names, inverted, backwards):
    files, (reference, image) = [by_ants / name for name in names], pair[::-1] if backwards else pair
    chain = [*(["--invert=1"] if inverted[0] else []), *files]
    apply(*chain, image, "--reference", reference, "--fill", 0, to=tmp_path / "a.nii.gz")
    assert_allclose(array_of(tmp_path / "a.nii.gz"), warped_by(ants, reference, image, files, inverted), atol=1e-3)
    landed = moved_by(ants, POINTS, files, inverted)
    assert np.abs(landed - POINTS).max() > 1
    assert_allclose(carried_by_us(tmp_path, landed, *chain), POINTS, atol=0.01)


@pytest.mark.parametrize("names", [["0GenericAffine.mat"], ["Composite.h5"], ["1Warp.nii.gz", "0GenericAffine.mat"]])
def test_what_ants_wrote_is_a_start_and_part_of_the_result(ants, pair, by_ants, tmp_path, names):
    files = [by_ants / name for name in names]
    fixed, moving = io.read_volume(pair[0]), pair[1]
    theirs = moved_by(ants, POINTS, files)
    assert_allclose(io.read_transform(*files).as_mapping(fixed.grid)(POINTS), theirs, atol=1e-3)
    io.write_volume(Volume(warped_by(ants, *pair, files), fixed.grid), aligned := tmp_path / "aligned.nrrd")
    if len(files) > 1:  # as one field, which ANTs composes
        images = (ants.image_read(str(path)) for path in pair)
        files = [ants.apply_transforms(*images, list(map(str, files)), compose=f"{tmp_path}/joined")]
    # The start leaves nothing to find, and a rigid run could not find its stretch and its bend.
    assert attgan("register", aligned, moving, "--initial", *files, "--method", "rigid", "-o", tmp_path / "out") == 0
    assert_allclose(io.read_transform(tmp_path / "out")(POINTS), theirs, atol=0.1)


def test_a_real_warp_of_the_spinal_cord(ants, shared_data, tmp_path):
    names = ("warp_t22mt1", "mt1", "t2", "t2_seg-manual")
    warp, fixed, moving, cord = (shared_data / f"formats/ants_warp_3d/{name}.nii.gz" for name in names)
    ours = apply(warp, moving, "--reference", fixed, "--fill", 0, to=tmp_path / "a.nrrd")
    # ANTs also blanks voxels next to one where the field is undefined, if rounding gives that one any weight.
    undefined = array_of(warp).max(-1) > 1e30
    compared = undefined | ~ndimage.maximum_filter(undefined, 3)
    assert compared.mean() > 0.9
    assert_allclose(array_of(ours)[compared], warped_by(ants, fixed, moving, [warp])[compared], atol=0.51)
    ours = array_of(apply(warp, cord, to=tmp_path / "cord.nrrd"))
    assert ours.any()
    assert_array_equal(ours, warped_by(ants, fixed, cord, [warp], interpolator="nearestNeighbor"))
