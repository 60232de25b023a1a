"""The processes of a run that `torchrun` started. Each draws pairs of its own, and all take the same steps."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from attgan.errors import InputError, NumbaFailure
from attgan.kernels.devices import choose_device

Value = TypeVar("Value")
_LONGEST_WAIT = timedelta(hours=6)  # one machine may have the scans cached while another still aligns them


class _FailedElsewhere(NumbaFailure):
    """Numba failed in another process."""


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    def from_leader(self, work: Callable[[], Value]) -> Value:
        """What the first process finds, or refuses. So the others need no access to its files."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [work()]
            except InputError as error:
                outcome = [error]
        distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], InputError):
            raise outcome[0]
        return outcome[0]

    def agrees_on(self, value: object) -> bool:
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return all(other == value for other in values)

    def mean(self, figures: dict[str, float]) -> dict[str, float]:
        """Equal in all processes, to the last bit, so that all decide alike."""
        if self.size == 1:
            return figures
        self._call_the_roll()
        totals = torch.tensor(list(figures.values()), device=self.device)
        distributed.all_reduce(totals)
        return dict(zip(figures, (totals / self.size).tolist(), strict=True))

    def average_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        if self.size == 1:
            return
        self._call_the_roll()
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        totals = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(totals)
        for gradient, total in zip(gradients, totals.split([it.numel() for it in gradients]), strict=True):
            gradient.copy_(total.view(gradient.shape) / self.size)

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """A `NumbaFailure` in one process is raised in all, so that all start again and none waits for ever."""
        try:
            yield
        except NumbaFailure as failure:
            if self.size > 1 and not isinstance(failure, _FailedElsewhere):
                distributed.all_reduce(torch.ones(1))
            raise

    def _call_the_roll(self) -> None:
        """Before each exchange that follows work with the kernels. A process that failed answers with a 1."""
        if self.device.type == "cpu":
            distributed.all_reduce(failures := torch.zeros(1))
            if failures.item():
                raise _FailedElsewhere


@contextmanager
def joined(device_name: str) -> Iterator[ProcessGroup]:
    """The group that the environment names, or one of this process alone."""
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup(device)
        return
    backend = "gloo"
    if device.type == "cuda":
        count = torch.cuda.device_count()
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % count))
        # One process cannot keep a GPU busy with such small networks, so several may share it. NCCL forbids that.
        if int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= count and distributed.is_nccl_available():
            backend = "nccl"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
