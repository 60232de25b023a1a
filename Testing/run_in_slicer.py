"""Run a script on the headless harness, as `Slicer --python-script` would, with the module loaded.

Usage: python Testing/run_in_slicer.py SCRIPT [ARGUMENT ...]
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path


def main():
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_file():
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    import_module("harness.application").start()  # only now, so that a usage error comes at once
    # Slicer's console has these without an import.
    names = {name: import_module(name) for name in ("ctk", "qt", "slicer", "vtk")}
    names |= {name: value for name, value in vars(names["slicer"].util).items() if not name.startswith("_")}
    sys.argv = sys.argv[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    runpy.run_path(sys.argv[0], names, "__main__")


if __name__ == "__main__":
    main()
