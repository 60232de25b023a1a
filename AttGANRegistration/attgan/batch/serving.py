"""A worker process, seen from within. Calls arrive on standard input, and answers leave on standard output."""

from __future__ import annotations

import gc
import os
import pickle
import threading
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, BinaryIO

from attgan.batch.task import Failure
from attgan.errors import NO_MEMORY, InputError, is_out_of_memory
from attgan.system.process import give_back_memory, tune_process

_STDIN, _STDOUT, _STDERR = range(3)
_NO_ROOM_FOR_AN_ANSWER = pickle.dumps(Failure(NO_MEMORY))


def serve() -> None:
    tune_process()
    source = os.fdopen(os.dup(_STDIN), "rb")
    answers = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)  # for whatever a library prints
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)  # Windows cannot load a library while a thread reads this
    calls: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(source, calls), daemon=True).start()
    while True:
        try:
            answers.write(pickle.dumps(_answer(*calls.get())))
        except MemoryError:
            answers.write(_NO_ROOM_FOR_AN_ANSWER)
        answers.flush()
        gc.collect(0)
        give_back_memory()


def _listen(source: BinaryIO, calls: SimpleQueue[Any]) -> None:
    """The input closes when the parent ends, however it ends. Then this process ends too, even in mid-call."""
    try:
        while True:
            calls.put(pickle.load(source))
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        return Failure(str(error), of_input=True)
    except Exception as error:
        if is_out_of_memory(error):
            return Failure(NO_MEMORY)
        if isinstance(error, OSError):
            return Failure(str(error))
        traceback.print_exc()
        return Failure(f"{type(error).__name__}: {error}")
