"""The process that registers for Slicer: `python -m attgan.worker.server`.

Each line on standard input is `{"folder": PATH}`, a job stored by `protocol.write_request`. Each line on standard
output is an object whose "event" is one of:

    progress   with "stage" (words for the user) and "share" (0 to 1); within a stage, a few in a second
    done       `protocol.read_result` can read the folder
    cancelled  after `protocol.request_cancel`
    error      with "message", and "out_of_memory" or "traceback" unless the input was at fault

The worker stays warm between jobs and exits when its input closes.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attgan.errors import NO_MEMORY, Cancelled, InputError, is_out_of_memory
from attgan.system.process import give_back_memory, tune_process
from attgan.worker import protocol

Event = dict[str, Any]
_KEPT_WARM = 1.5e9  # bytes
_QUIET = 0.25  # seconds; Slicer redraws for each event, on a core that the job's threads then wait for


def run_job(folder: Path, send: Callable[[Event], None]) -> Event:
    """Run one job, sending its progress, and return the event that ends it."""
    last_stage = ""
    last_sent = 0.0

    def progress(stage: str, share: float) -> None:
        nonlocal last_stage, last_sent
        if protocol.cancel_requested(folder):
            raise Cancelled
        if stage != last_stage or share >= 1 or time.monotonic() - last_sent > _QUIET:
            last_stage = stage
            last_sent = time.monotonic()
            send({"event": "progress", "stage": stage, "share": share})

    try:
        progress("Starting", 0.0)
        result = protocol.read_request(folder)(progress)
        give_back_memory(_KEPT_WARM)  # Slicer needs room for its copy
        protocol.write_result(folder, result)
    except Cancelled:
        return {"event": "cancelled"}
    except InputError as error:
        return {"event": "error", "message": str(error)}
    except Exception as error:
        if is_out_of_memory(error):
            return {"event": "error", "message": NO_MEMORY, "out_of_memory": True}
        return {"event": "error", "message": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    return {"event": "done"}


def main() -> None:
    tune_process()
    # Events keep the real standard output; whatever a library prints goes to standard error.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(event: Event) -> None:
        print(json.dumps(event), file=events, flush=True)

    for line in sys.stdin.buffer:
        send(run_job(Path(json.loads(line)["folder"]), send))
        gc.collect(0)
        give_back_memory(_KEPT_WARM)


if __name__ == "__main__":
    main()
