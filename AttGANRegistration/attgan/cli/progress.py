"""The progress bar."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from attgan.job import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error. Into a log file it is redrawn only when the stage changes, or once a minute."""
    interval = 0.1 if sys.stderr.isatty() else 60
    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, mininterval=interval, maxinterval=60, miniters=0, leave=False) as bar:

        def progress(stage: str, share: float) -> None:
            bar.update(share - bar.n)
            if stage != bar.desc:
                bar.set_description_str(stage)

        yield progress
