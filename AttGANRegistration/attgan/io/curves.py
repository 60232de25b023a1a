"""A training run's curves, for TensorBoard."""

from __future__ import annotations

from pathlib import Path

from tensorboardX import SummaryWriter

_OURS = ".attgan"


class Curves:
    """Nothing on disk changes before the first `write`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._written = folder, 0
        self._writer: SummaryWriter | None = None

    def write(self, log: list[dict[str, float]]) -> None:
        """The new rows. The first call writes all, in place of what an earlier or a killed run left."""
        if self._writer is None:
            for earlier in self._folder.glob(f"events.out.tfevents.*{_OURS}"):
                earlier.unlink()
            self._writer = SummaryWriter(str(self._folder), flush_secs=1, filename_suffix=_OURS)
        for number, row in enumerate(log[self._written :], self._written):
            for name, value in row.items():
                self._writer.add_scalar(name, value, int(row.get("steps", number)))  # format 1 counted no steps
        self._written = len(log)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
