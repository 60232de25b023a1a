"""Process-wide thread settings, for the entry points to make before torch is imported."""

import os


def let_idle_threads_sleep() -> None:
    """Torch's threads spin after each operation, on the cores that the Numba kernels need next."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
