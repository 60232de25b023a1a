"""Run the module's tests inside the Slicer application. docs/reference/development.md has the command."""

import os
import sys
import traceback
from pathlib import Path

import slicer

TESTING = Path(__file__).resolve().parent


def main(arguments):
    status = 1
    try:
        import pytest

        os.chdir(TESTING.parent)
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # the terminal, and not Slicer's console
        # One process, since there is one application.
        status = pytest.main(["-o", "addopts=-ra --import-mode=importlib -m 'not thorough'", *arguments])
    except Exception:
        traceback.print_exc()
    slicer.util.exit(int(status))


if __name__ == "__main__":
    main([str(TESTING / "module"), *sys.argv[1:]])
