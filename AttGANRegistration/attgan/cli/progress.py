"""The progress bar, and the warnings that are logged while it shows."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm

from attgan.job import Progress


def warn(sentence: str) -> None:
    tqdm.write(f"Warning: {sentence}", sys.stderr)  # above the progress bar, if there is one


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "in_report", False):  # The summary lists those.
            return
        if record.name == "attgan":
            warn(record.getMessage())
        else:
            tqdm.write(record.getMessage(), sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error. Into a log file it is redrawn only when the stage changes, or once a minute.

    There it begins only once some work is done, so that a refused input leaves nothing but its message.
    """
    watched = sys.stderr.isatty()
    bars = list[tqdm]()
    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    pace = {"mininterval": 0.1 if watched else 60, "maxinterval": 60, "miniters": 0}
    with ExitStack() as stack:
        log = logging.getLogger("attgan")
        handler = _AboveTheBar(logging.WARNING)
        log.addHandler(handler)
        stack.callback(log.removeHandler, handler)

        def progress(stage: str, share: float) -> None:
            if not bars and (watched or share):
                bars.append(stack.enter_context(tqdm(total=1.0, bar_format=layout, leave=False, **pace)))
            for bar in bars:
                bar.update(share - bar.n)
                if stage != bar.desc:
                    bar.set_description_str(stage)

        yield progress
