"""However a library says that memory ran out, the user reads the same line."""

import errno
import functools
import resource

import pytest
import torch

from attgan.batch.processes import Worker
from attgan.batch.serving import _answer
from attgan.batch.task import Failure
from attgan.cli import demo
from attgan.errors import InputError, is_out_of_memory
from attgan.methods import weights
from attgan.methods.gan import loading
from attgan.worker import protocol, server
from engine.commands import attgan

LINE = "there is not enough memory; crop the images or resample them to larger voxels"


def windows_error(code):
    error = OSError(errno.EINVAL, "Die Auslagerungsdatei ist zu klein")
    error.winerror = code
    return error


def caused_by(cause):
    error = ImportError("a library could not be loaded")
    error.__cause__ = cause
    return error


ERRORS = {
    "Python": MemoryError(),
    "torch on Windows": RuntimeError("[enforce fail] data. DefaultCPUAllocator: not enough memory: you tried to"),
    "C++": RuntimeError("std::bad_alloc"),
    "C++ on Windows": RuntimeError("bad allocation"),
    "oneDNN's kernel": RuntimeError("could not create a primitive"),
    "oneDNN's array": RuntimeError("could not create a memory object"),
    "GPU": torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    "mapping": OSError(errno.ENOMEM, "Cannot allocate memory"),
    "library on Windows": windows_error(1455),
    "wrapped": caused_by(MemoryError()),
}


def run_out(kind, *_):
    if kind == "torch":
        torch.empty(2**60, dtype=torch.uint8)
    raise ERRORS[kind]


@pytest.mark.parametrize("kind", ["torch", *ERRORS])
def test_each_way_in_gives_the_one_line(kind, monkeypatch, capfd, tmp_path):
    monkeypatch.setattr(demo, "run", functools.partial(run_out, kind))
    protocol.write_request(tmp_path, demo.run)
    assert attgan("demo") == 1
    assert _answer(run_out, (kind,)) == Failure(LINE)
    assert server.run_job(tmp_path, lambda event: None) == {"event": "error", "message": LINE, "out_of_memory": True}
    assert capfd.readouterr().err == f"attgan: {LINE}\n"


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("The size of tensor a (3) must match the size of tensor b (4)"),
        RuntimeError("could not create a primitive descriptor for a convolution forward propagation primitive"),
        FileNotFoundError(errno.ENOENT, "No such file or directory", "out of memory.nrrd"),
        InputError("out of memory.nrrd: the file is empty"),
        windows_error(5),
    ],
    ids=lambda error: type(error).__name__,
)
def test_other_errors_keep_their_own_words(error):
    assert not is_out_of_memory(error)


@pytest.mark.parametrize("limit", [resource.RLIM_INFINITY, 10**9])
def test_a_library_that_cannot_be_mapped_lacks_memory_only_under_a_limit(monkeypatch, limit):
    monkeypatch.setattr(resource, "getrlimit", lambda _kind: (limit, limit))
    error = ImportError("libtorch_cpu.so: failed to map segment from shared object")
    assert is_out_of_memory(error) == (limit == 10**9)


def test_an_error_in_tidying_up_does_not_hide_the_lack_of_memory():
    error = AttributeError("type object 'tqdm' has no attribute '_lock'")
    error.__context__ = MemoryError()
    assert is_out_of_memory(error)


def test_a_batch_worker_with_no_room_for_its_answer_still_says_why(capfd):
    process = Worker(1)
    assert process.call(eval, "type('TooLarge', (), {'__reduce__': lambda _: bytes(2**60)})()") == Failure(LINE)
    assert (process.alive, capfd.readouterr().err) == (False, "")


def test_a_model_that_does_not_fit_is_not_called_a_foreign_one(monkeypatch):
    monkeypatch.setattr(loading, "fill", functools.partial(run_out, "torch"))
    with pytest.raises(RuntimeError, match="DefaultCPUAllocator"):
        loading.load_model(weights.SHIPPED_MODEL, "cpu")
