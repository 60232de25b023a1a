"""A job that runs out of memory in the real worker."""

import pytest

from AttGANRegistrationLib.jobs.run import Run, Task


class TooLarge:
    """Asks torch for more than any computer has, as the worker reads the job."""

    def __reduce__(self):
        return exec, ("import torch; torch.empty(2**60, dtype=torch.uint8)",)


def test_it_fails_in_one_line_and_is_not_blamed_on_the_input(logic):
    with pytest.raises(RuntimeError, match=r"^there is not enough memory; crop the images or .* larger voxels$"):
        Run(logic.worker, Task(lambda _tick: TooLarge(), lambda result: result)).wait()
    assert not logic.worker.busy
