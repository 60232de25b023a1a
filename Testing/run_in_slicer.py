"""Run a script on the headless harness, as `Slicer --python-script` would, with the module loaded.

Usage: python Testing/run_in_slicer.py [--no-main-window] SCRIPT [ARGUMENT ...]
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path


def main():
    main_window = sys.argv[1:2] != ["--no-main-window"]
    if not main_window:
        del sys.argv[1]
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_file():
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    # Imported only now, so that a usage error comes at once.
    import_module("harness.application").start(main_window=main_window)
    # Slicer's console has these without an import.
    names = {name: import_module(name) for name in ("ctk", "qt", "slicer", "vtk")}
    names |= {name: value for name, value in vars(names["slicer"].util).items() if not name.startswith("_")}
    sys.argv = sys.argv[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    runpy.run_path(sys.argv[0], names, "__main__")


if __name__ == "__main__":
    main()
