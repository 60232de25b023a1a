"""Results appear whole or not at all, and only results are ever replaced."""

import errno
import itertools
import os
import resource
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from attgan.errors import InputError
from attgan.io import check_output_folder, write_results, write_volume
from files.registration import registration
from files.samples import IJK_TO_RAS

ALWAYS = {"transform.nrrd", "inverse.nrrd", "affine.tfm", "warped.nrrd", "jacobian.nrrd", "report.json"}


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@contextmanager
def file_size_limit(size):
    """Writes fail past this size, in ITK as well as in Python, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def earlier(tmp_path):
    """A folder with the results of an earlier run and a file of the user's."""
    write_results(tmp_path, *registration(IJK_TO_RAS["LAS"]), extras={"picture.png": b"earlier"})
    (tmp_path / "notes.txt").write_text("mine")
    return tmp_path


def test_checking_leaves_no_trace_and_writing_makes_the_folder(tmp_path):
    folder = tmp_path / "Pintér 数据" / "a b"
    check_output_folder(folder, False, [])
    assert contents(tmp_path) == {}
    write_results(folder, *registration(labels=False))
    assert set(contents(folder)) == ALWAYS


def test_earlier_results_are_kept_without_overwrite(earlier):
    before = contents(earlier)
    with pytest.raises(InputError, match=r"already holds results.*--overwrite"):
        check_output_folder(earlier, False, [])
    with pytest.raises(InputError, match="already holds results"):
        write_results(earlier, *registration())
    check_output_folder(earlier, True, [earlier / "notes.txt"])
    assert contents(earlier) == before


def test_overwrite_removes_stale_results_and_spares_the_users_files(earlier):
    (earlier / "labels.nii.gz").write_text("edited by the user")
    write_results(earlier, *registration(labels=False), overwrite=True, transform_format="h5")
    expected = ALWAYS - {"transform.nrrd", "inverse.nrrd"} | {"transform.h5", "inverse.h5"}
    assert set(contents(earlier)) == expected | {"notes.txt", "labels.nii.gz"}


def test_an_extra_does_not_replace_a_users_file_without_overwrite(tmp_path):
    (tmp_path / "picture.png").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"picture\.png"):
        write_results(tmp_path, *registration(), extras={"picture.png": b"new"})
    assert contents(tmp_path) == {"picture.png": b"mine"}


@pytest.mark.parametrize("name", ["warped.nrrd", "labels.nrrd", "picture.png"])
def test_an_input_is_never_replaced_or_removed(earlier, name):
    (link := earlier / "link").symlink_to(name)
    before = contents(earlier)
    inputs, result = registration(labels=False)
    for source in (earlier / name, link):
        with pytest.raises(InputError, match="this input could be replaced or removed"):
            check_output_folder(earlier, True, [source])
        named = replace(inputs, moving=replace(inputs.moving, name=str(source)))
        with pytest.raises(InputError, match="this input could be replaced or removed"):
            write_results(earlier, named, result, overwrite=True)
    assert contents(earlier) == before


def test_a_place_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "warped.nrrd").mkdir()
    causes = {"file": "this is a file", "file/out": "cannot write there", ".": "this folder has the name of a result"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            check_output_folder(tmp_path / name, True, [])


def test_a_read_only_folder(tmp_path, monkeypatch):
    def deny(*_, **__):  # Permission bits would not stop a test run as root.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "mkdir", deny)
    with pytest.raises(InputError, match=r"cannot write there \(Permission denied\)"):
        check_output_folder(tmp_path, False, [])


@pytest.mark.parametrize("transform_format", ["nrrd", "nii.gz", "h5"])
def test_a_full_disk_leaves_earlier_results_as_they_were(earlier, transform_format):
    before = contents(earlier)
    job = registration(shape=(20, 20, 20))
    with pytest.raises(OSError, match=os.strerror(errno.EFBIG)), file_size_limit(20_000):
        write_results(earlier, *job, overwrite=True, transform_format=transform_format)
    assert contents(earlier) == before


@pytest.mark.parametrize("suffix", [".nrrd", ".nii", ".nii.gz", ".mha"])
def test_a_volume_that_lacks_room_for_its_last_byte_does_not_appear(tmp_path, suffix):
    volume = registration(shape=(20, 20, 20))[0].fixed
    write_volume(volume, whole := tmp_path / f"whole{suffix}")
    with pytest.raises(OSError, match=os.strerror(errno.EFBIG)), file_size_limit(whole.stat().st_size - 1):
        write_volume(volume, tmp_path / "new" / f"a{suffix}")
    assert list(tmp_path.iterdir()) == [whole]


@pytest.mark.parametrize("after_the_move", [False, True])
def test_ctrl_c_at_any_move_leaves_earlier_results_as_they_were(earlier, monkeypatch, after_the_move):
    before, job, move = contents(earlier), registration(labels=False), Path.replace
    for interrupted in range(9 + len(ALWAYS)):  # Nine earlier files go out, then the new ones come in.

        def interrupt(source, target, count=itertools.count(), interrupted=interrupted):  # noqa: B008
            if next(count) != interrupted:
                return move(source, target)
            if after_the_move:
                move(source, target)
            raise KeyboardInterrupt

        monkeypatch.setattr(Path, "replace", interrupt)
        with pytest.raises(KeyboardInterrupt):
            write_results(earlier, *job, overwrite=True)
        assert contents(earlier) == before


def test_files_get_ordinary_permissions(tmp_path):
    umask = os.umask(0o027)
    try:
        write_results(folder := tmp_path / "out", *registration())
    finally:
        os.umask(umask)
    assert folder.stat().st_mode & 0o777 == 0o750
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o640}


def test_a_page_is_checked_early_and_removed_when_stale(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    check_output_folder(tmp_path, False)
    with pytest.raises(InputError, match=r"report\.html"):
        check_output_folder(tmp_path, False, extras=["report.html"])
    write_results(tmp_path, *registration(), overwrite=True, extras={"report.html": b"<p>"})
    assert contents(tmp_path)["report.html"] == b"<p>"
    write_results(tmp_path, *registration(labels=False), overwrite=True)
    assert set(contents(tmp_path)) == ALWAYS | {"report.kept-1.html"}
    assert contents(tmp_path)["report.kept-1.html"] == b"mine"


def test_a_mask_or_a_start_transform_is_never_replaced(earlier):
    before, (inputs, result) = contents(earlier), registration()
    masked = replace(inputs, fixed_mask=replace(inputs.fixed, name=str(earlier / "labels.nrrd")))
    with pytest.raises(InputError, match="this input could be replaced"):
        write_results(earlier, masked, result, overwrite=True)
    for start in (earlier / "affine.tfm", earlier):
        with pytest.raises(InputError, match="this input could be replaced"):
            check_output_folder(earlier, True, [start])
        with pytest.raises(InputError, match="this input could be replaced"):
            write_results(earlier, inputs, result, overwrite=True, sources=[start])
    assert contents(earlier) == before
