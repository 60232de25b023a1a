"""Results that look right at a glance and are not. None may be green, and a sound one must be."""

from dataclasses import replace

import numpy as np

import attgan
from attgan import io
from attgan.example import read_example
from attgan.geometry import Grid, Volume
from attgan.images.blocks import block_grid, block_means
from attgan.inspection.measure import inspect
from attgan.inspection.subject import Subject
from benchmarks.spoiling import Bump, with_bump
from engine.scenes import smooth_field


def halved(image):
    sizes = np.full(3, 2)
    return Volume(block_means(image.array.astype(np.float32), sizes), block_grid(image.grid, sizes))


def first_reason(report):
    return report["verdict"]["level"], report["verdict"]["reasons"][0]


def test_a_head_against_its_mirror_image():
    head = halved(read_example().fixed)
    backwards = np.flip(head.array, np.abs(head.grid.axes[1]).argmax())
    level, reason = first_reason(attgan.register(head, replace(head, array=backwards.copy()), preset="fast").report)
    assert (level, "mirrored" in reason) == ("bad", True)


def test_two_people_taken_for_one_patient_stay_so_when_inspected_or_mended(shared_data, tmp_path):
    people = {side: shared_data / f"wide/hippocampus/{it}.nii.gz" for side, it in (("fixed", "001"), ("moving", "065"))}
    result = attgan.register(**people, preset="same-patient", metric="ncc", output=tmp_path)
    inspected = (attgan.inspect(it, **people) for it in (result, tmp_path, tmp_path / "transform.nrrd"))
    for figures in (result.report, *inspected, attgan.register(**people, initial=tmp_path, region=1).report):
        level, reason = first_reason(figures)
        assert (level, "as two people's do" in reason) == ("check", True)


def test_two_unrelated_textures():
    grid = Grid((40, 48, 44), np.diag([3.0, 3, 3, 1]))
    textures = (Volume(smooth_field(grid.shape, seed, 1, 2)[0], grid) for seed in (0, 1))
    level, reason = first_reason(attgan.register(*textures, preset="fast").report)
    assert (level, "no better than by chance" in reason) == ("bad", True)


def test_an_affine_alone_between_two_phases_of_breathing(shared_data):
    phases = (shared_data / f"wide/lung4d/{phase}.nii.gz" for phase in (10, 60))
    assert attgan.register(*phases, method="affine").report["verdict"]["level"] == "check"


def test_an_error_that_is_planted_in_a_lung_is_its_worst_place(shared_data):
    files = {
        f"{side}{role}": shared_data / f"lung/{scan}{role}.mha"
        for side, scan in (("fixed", "baseline"), ("moving", "followup"))
        for role in ("", "_mask")
    }
    result = attgan.register(**files, preset="fast")
    assert result.report["verdict"]["level"] == "good"
    subject = Subject.of(result.inputs, result.volumes.transform)
    bump = Bump(io.read_points(shared_data / "lung/baseline.csv").positions[0], np.array([0, 12, 16]), 22)
    figures = inspect(replace(subject, forward=with_bump(subject.forward, subject.grid, bump))).figures
    place = figures["worst_places"][0]
    assert (figures["verdict"]["level"], "probably off" in figures["verdict"]["reasons"][0]) == ("check", True)
    assert np.linalg.norm(place["ras"] - bump.centre) < bump.sigma
    assert 10 < place["likely_error_mm"] < 30
